#include "plugins/cpu/thread_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <latch>
#include <random>

namespace tenon {
namespace {

// Runs jobs of random sizes. Each task must run once, and no two at once under one thread number.
void RunJobs(ThreadPool& pool, int threads, int jobs, unsigned seed) {
  std::mt19937 random(seed);
  for (int job = 0; job < jobs; ++job) {
    std::vector<int> runs(random() % (job % 2 == 0 ? 8 : 1000));
    std::vector<std::atomic<bool>> running(threads);
    pool.ParallelFor(runs.size(), [&](int thread, int64_t begin, int64_t end) {
      EXPECT_FALSE(running.at(thread).exchange(true));
      for (int64_t task = begin; task < end; ++task) ++runs[task];
      running[thread] = false;
    });
    ASSERT_EQ(std::ranges::count(runs, 1), runs.size()) << "job " << job;
  }
}

TEST(ThreadPool, RunsEachTaskOnce) {
  for (const int threads : {1, 2, 3, 64}) {
    ThreadPool pool(threads);
    RunJobs(pool, threads, 5000, threads);
  }
}

TEST(ThreadPool, ServesSeveralCallersAtOnce) {
  ThreadPool pool(4);
  std::array<std::jthread, 6> callers;
  for (unsigned i = 0; i < callers.size(); ++i) {
    callers[i] = std::jthread([&pool, i] { RunJobs(pool, 4, 2000, i); });
  }
}

TEST(ThreadPool, ATaskMayStartAJob) {
  ThreadPool pool(3);
  pool.ParallelFor(9, [&](int, int64_t begin, int64_t) { RunJobs(pool, 3, 20, begin); });
}

TEST(ThreadPool, WakesEveryWorkerForItsOwnShare) {
  constexpr int kThreads = 16;
  ThreadPool pool(kThreads);
  for (int round = 0; round < 20; ++round) {
    std::latch all_running(kThreads);
    pool.ParallelFor(kThreads, [&](int thread, int64_t begin, int64_t) {
      EXPECT_EQ(begin, thread);
      all_running.arrive_and_wait();
    });
    std::this_thread::sleep_for(std::chrono::milliseconds(round % 3));
  }
}

// Each CPU is made out to be a node.
TEST(ThreadPool, KeepsWorkersOnTheirMemoryNodesIfItFillsThem) {
  os::MemoryNodes nodes;
  for (const std::vector<int>& cpus : os::CpusByMemoryNode()) {
    for (const int cpu : cpus) nodes.push_back({cpu});
  }
  if (nodes.empty()) GTEST_SKIP() << "this system places threads by itself";
  const auto nodes_of_threads = [&](int threads) {
    std::vector<os::MemoryNodes> allowed(threads);
    std::latch all_running(threads);
    ThreadPool(threads, nodes).ParallelFor(threads, [&](int thread, int64_t, int64_t) {
      allowed[thread] = os::CpusByMemoryNode();
      all_running.arrive_and_wait();
    });
    return allowed;
  };
  const std::vector<os::MemoryNodes> allowed = nodes_of_threads(nodes.size());
  EXPECT_EQ(allowed[0], os::CpusByMemoryNode());
  for (size_t worker = 1; worker < nodes.size(); ++worker) {
    EXPECT_EQ(allowed[worker], os::MemoryNodes{nodes[worker]});
  }
  EXPECT_EQ(nodes_of_threads(nodes.size() + 1).back(), os::CpusByMemoryNode());
}

}  // namespace
}  // namespace tenon
