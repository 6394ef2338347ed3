#include "plugins/cpu/thread_pool.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "core/base/shape.h"
#include "core/runtime/float_modes.h"
#include "core/runtime/spin.h"
#include "os/os.h"

namespace tenon {

ThreadPool::ThreadPool(int threads, const os::MemoryNodes& nodes)
    : threads_(threads), shares_(threads) {
  for (const std::vector<int>& cpus : nodes) {
    cpus_of_thread_.insert(cpus_of_thread_.end(), cpus.size(), cpus);
  }
  // A smaller pool shares the machine, and the system knows best where there is room.
  if (nodes.size() < 2 || std::ssize(cpus_of_thread_) != threads) cpus_of_thread_.clear();
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  job_posted_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::ParallelFor(int64_t tasks, Body body) {
  if (threads_ == 1) return body(0, 0, tasks);
  for (int64_t next = 0; next < tasks;) {
    if (!busy_.exchange(true, std::memory_order_acquire)) {
      RunWithWorkers(next, tasks - next, body);
      busy_.store(false, std::memory_order_release);
      return;
    }
    const int64_t end = std::min(tasks, next + CeilDiv(tasks, threads_ * kMaxChunksPerShare));
    body(0, next, end);
    next = end;
  }
}

void ThreadPool::RunWithWorkers(int64_t first, int64_t tasks, Body body) {
  if (workers_.empty()) StartWorkers();
  KeepWorkersOff(os::CurrentCpu());
  Job job = job_.load(std::memory_order_relaxed);
  ++job.number;
  job.shares = std::min<int64_t>(threads_, tasks);
  job.chunks_per_share = std::min(kMaxChunksPerShare, CeilDiv(tasks, job.shares));
  body_ = &body;
  first_task_ = first;
  tasks_ = tasks;
  unfinished_chunks_.store(job.shares * job.chunks_per_share, std::memory_order_relaxed);
  job_ = job;

  WakeWorkers(job);
  Help(job, 0);

  const auto finished = [&] { return unfinished_chunks_ == 0; };
  if (SpinUntil(Spin::kHolding, finished)) return;
  std::unique_lock lock(mutex_);
  caller_sleeping_ = true;
  // A worker that is this late has lost its CPU to another process.
  if (!job_finished_.wait_for(lock, std::chrono::milliseconds(1), finished)) {
    lock.unlock();
    KeepWorkersOff(-1);
    lock.lock();
    job_finished_.wait(lock, finished);
  }
  caller_sleeping_ = false;
}

void ThreadPool::StartWorkers() {
  try {
    for (int thread = 1; thread < threads_; ++thread) {
      workers_.emplace_back([this, thread] { Serve(thread); });
      if (!cpus_of_thread_.empty()) os::KeepOnCpus(cpus_of_thread_[thread], workers_.back());
    }
  } catch (const std::exception&) {
    return;  // The threads that did start take the shares of those that did not.
  }
}

// Linux likes to wake a thread on its waker's CPU. In a virtual machine it does so even beside an
// idle one, and the two then share a core for many milliseconds. Among many threads
// that loses little, and the remedy, a system call for each worker, would cost more.
void ThreadPool::KeepWorkersOff(int cpu) {
  constexpr int kMaxSteeredThreads = 8;
  if (threads_ > kMaxSteeredThreads || !cpus_of_thread_.empty()) return;
  if (std::exchange(avoided_cpu_, cpu) != cpu) os::KeepOffCpu(cpu, workers_);
}

void ThreadPool::Serve(int thread) {
  const DefaultFloatModes modes;
  Job job{};
  const auto posted = [&] { return job_.load().number != job.number; };
  while (true) {
    const bool was_awake = SpinUntil(Spin::kYielding, posted);
    if (!was_awake) {
      std::unique_lock lock(mutex_);
      ++sleeping_workers_;
      job_posted_.wait(lock, [&] { return closing_ || posted(); });
      --sleeping_workers_;
      if (closing_) return;
    }
    job = job_;
    if (!was_awake) WakeWorkers(job);
    Help(job, thread);
  }
}

// Each thread wakes two more, so that the caller does not pay for them all.
void ThreadPool::WakeWorkers(Job job) {
  const int sleeping = sleeping_workers_;
  const int wanted = std::min(2, static_cast<int>(job.shares) - (threads_ - sleeping));
  if (wanted <= 0) return;
  // A worker that has counted itself as sleeping holds the lock until it really waits.
  mutex_.lock();
  mutex_.unlock();
  for (int i = 0; i < wanted; ++i) job_posted_.notify_one();
}

void ThreadPool::Help(Job job, int thread) {
  const int shares = job.shares;
  for (int i = 0; i < shares; ++i) {
    const int ran = RunChunksOfShare(job, (thread + i) % shares, thread);
    if (ran == 0 || unfinished_chunks_.fetch_sub(ran) != ran) continue;
    if (caller_sleeping_) {
      const std::lock_guard lock(mutex_);
      job_finished_.notify_one();
    }
    return;
  }
}

int ThreadPool::RunChunksOfShare(Job job, int share, int thread) {
  const uint64_t first_ticket = static_cast<uint64_t>(job.number) * kMaxChunksPerShare;
  const int64_t chunks = job.shares * job.chunks_per_share;
  std::atomic<uint64_t>& next_ticket = shares_[share].next_ticket;
  int ran = 0;
  while (true) {
    uint64_t seen = next_ticket.load(std::memory_order_relaxed);
    const uint64_t ticket = std::max(seen, first_ticket);
    if (ticket >= first_ticket + job.chunks_per_share) return ran;
    if (!next_ticket.compare_exchange_weak(seen, ticket + 1, std::memory_order_relaxed)) continue;

    const int64_t chunk = share * job.chunks_per_share + (ticket - first_ticket);
    const int64_t begin = first_task_ + tasks_ * chunk / chunks;
    const int64_t end = first_task_ + tasks_ * (chunk + 1) / chunks;
    if (begin < end) (*body_)(thread, begin, end);
    ++ran;
  }
}

}  // namespace tenon
