// The threads that share out a kernel's tasks.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "os/os.h"

namespace tenon {

// A job's tasks are cut into one contiguous share per thread, and each share into a few chunks. A
// thread takes the chunks of its own share, so that successive kernels find their data in the same
// core's cache, and then whatever is left of the others. Nobody waits for a thread that is late.
class ThreadPool {
 public:
  // Runs the tasks from `begin` up to `end`. `thread` is 0 for the caller, and below `threads`.
  using Body = absl::FunctionRef<void(int thread, int64_t begin, int64_t end)>;

  // The pieces that idle threads can take from a late one.
  static constexpr int64_t kMaxChunksPerShare = 8;

  // `threads` counts the caller. The others start with the first job. If they fill several `nodes`,
  // neighbouring shares stay on one node, and so near the pages that they were the first to write.
  explicit ThreadPool(int threads, const os::MemoryNodes& nodes = {});
  ~ThreadPool();

  int threads() const { return threads_; }

  // Returns when every task has run. The workers serve one caller at a time; any other, `body`
  // included, works alone until they are free.
  void ParallelFor(int64_t tasks, Body body);

 private:
  // Apple's cache lines, and the pairs of lines that x86 fetches together.
  static constexpr size_t kLineBytes = 128;

  // All that a thread needs to claim a chunk, in one word: a late thread cannot mix two jobs.
  struct Job {
    uint64_t number : 44;
    uint64_t shares : 16;
    uint64_t chunks_per_share : 4;
  };

  // The first ticket that is not taken. Each job's tickets are higher than all earlier ones, so
  // nothing is reset between jobs.
  struct alignas(kLineBytes) Share {
    std::atomic<uint64_t> next_ticket = 0;
  };

  void RunWithWorkers(int64_t first, int64_t tasks, Body body);
  void StartWorkers();
  void KeepWorkersOff(int cpu);
  void Serve(int thread);
  void WakeWorkers(Job job);
  void Help(Job job, int thread);
  int RunChunksOfShare(Job job, int share, int thread);

  const int threads_;
  std::vector<std::vector<int>> cpus_of_thread_;  // Empty if threads may run anywhere.
  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  int avoided_cpu_ = -1;

  alignas(kLineBytes) std::atomic<bool> busy_ = false;

  alignas(kLineBytes) std::atomic<Job> job_ = Job{};
  // Read only by a thread that has claimed a chunk, and so keeps the job from ending.
  const Body* body_ = nullptr;
  int64_t first_task_ = 0;
  int64_t tasks_ = 0;

  alignas(kLineBytes) std::atomic<int> unfinished_chunks_ = 0;

  alignas(kLineBytes) std::atomic<int> sleeping_workers_ = 0;
  std::atomic<bool> caller_sleeping_ = false;
  std::mutex mutex_;
  std::condition_variable job_posted_;
  std::condition_variable job_finished_;
  bool closing_ = false;
};

}  // namespace tenon
