#include "tests/simulator/common/program.h"

#include <algorithm>
#include <bit>
#include <span>

#include "tests/simulator/common/matrix.h"

namespace tenon::sim {
namespace {

std::string Format(const Dim3& index) {
  return Text("(", index[0], ", ", index[1], ", ", index[2], ")");
}

// Takes the threads of a block from stop to stop.
class Scheduler {
 public:
  Scheduler(Block& block, int warp_size)
      : block_(block),
        warp_size_(warp_size),
        count_(block.launch().threads_per_block()),
        threads_(block.launch().program->MakeThreads(block)),
        stops_(count_),
        received_(warp_size) {}

  void Run(const Dim3& index) {
    block_.Begin(index);
    for (int thread = 0; thread < count_; ++thread) {
      Select(thread);
      Note(thread, threads_->Start(thread));
    }
    while (true) {
      for (int first = 0; stopped_[Stop::kShuffle] > 0; first += warp_size_) FinishShuffles(first);
      if (block_.traffic() != nullptr) block_.traffic()->Settle();
      if (stopped_[Stop::kBarrier] == 0) return;
      CheckAllAtOneBarrier();
      block_.PassBarrier();
      for (int thread = 0; thread < count_; ++thread) Resume(thread, 0);
    }
  }

  int64_t matrix_steps() const { return matrix_steps_; }

  std::string Where() const {
    return Text("kernel ", block_.launch().program->name, ", block ", Format(block_.index()),
                ", thread ", Format(block_.ThreadIndex(current_)), ", at ",
                threads_->Position(current_));
  }

 private:
  void Select(int thread) {
    current_ = thread;
    block_.Select(thread);
  }

  void Note(int thread, const Stop& stop) {
    stops_[thread] = &stop;
    ++stopped_[stop.kind];
  }

  void Resume(int thread, uint64_t received) {
    Select(thread);
    --stopped_[stops_[thread]->kind];
    Note(thread, threads_->Resume(thread, received));
  }

  // Runs the warp that starts at thread `first` until each lane has exited or reached a barrier.
  void FinishShuffles(int first) {
    const int end = std::min(first + warp_size_, count_);
    while (true) {
      int waiting = -1;
      bool progressed = false;
      for (int thread = first; thread < end; ++thread) {
        if (stops_[thread]->kind != Stop::kShuffle) continue;
        waiting = thread;
        progressed |= TryShuffle(first, end, thread);
      }
      if (waiting < 0) return;
      current_ = waiting;
      if (!progressed) Bug(kLaunchFailed, "divergent shuffle: not all of its lanes arrive");
    }
  }

  // Completes the shuffle at which `leader` waits, if its lanes have all arrived or exited.
  bool TryShuffle(int first, int end, int leader) {
    const Stop shuffle = *stops_[leader];
    current_ = leader;
    if ((shuffle.lanes >> (leader - first) & 1) == 0) {
      Bug(kLaunchFailed, "a shuffle's mask leaves out the lane that runs it");
    }
    uint64_t arrived = 0;
    for (int lane = 0; lane < end - first; ++lane) {
      const Stop& stop = *stops_[first + lane];
      if ((shuffle.lanes >> lane & 1) == 0 || stop.kind == Stop::kExit) continue;
      if (stop.kind != Stop::kShuffle || stop.site != shuffle.site) return false;
      arrived |= uint64_t{1} << lane;
    }
    const bool needs_all = shuffle.matrix != nullptr || shuffle.exchange != nullptr;
    if (needs_all && std::popcount(arrived) != warp_size_) {
      Bug(kLaunchFailed, "a matrix instruction needs a whole warp");
    }
    if (shuffle.exchange != nullptr) shuffle.exchange(std::span(stops_).subspan(first, warp_size_));
    if (shuffle.matrix != nullptr) {
      ++matrix_steps_;
      Multiply(*shuffle.matrix, std::span(stops_).subspan(first, warp_size_));
    }
    for (uint64_t rest = arrived; rest != 0; rest &= rest - 1) {
      const int lane = std::countr_zero(rest);
      const int source = stops_[first + lane]->source_lane;
      current_ = first + lane;
      if (source < 0 || source >= warp_size_ || (arrived >> source & 1) == 0) {
        Bug(kLaunchFailed, "divergent shuffle: lane ", source, ", which it reads, takes no part");
      }
      received_[lane] = stops_[first + source]->value;
    }
    for (uint64_t rest = arrived; rest != 0; rest &= rest - 1) {
      const int lane = std::countr_zero(rest);
      Resume(first + lane, received_[lane]);
    }
    return true;
  }

  void CheckAllAtOneBarrier() {
    const auto waiting = std::ranges::find(stops_, Stop::kBarrier, &Stop::kind);
    current_ = waiting - stops_.begin();
    for (int thread = 0; thread < count_; ++thread) {
      if (stops_[thread]->kind == Stop::kExit) {
        Bug(kLaunchFailed, "divergent barrier: thread ", thread, " has exited");
      }
      if (stops_[thread]->site != (*waiting)->site) {
        Bug(kLaunchFailed, "divergent barrier: thread ", thread, " waits at ",
            threads_->Position(thread));
      }
    }
  }

  Block& block_;
  int warp_size_;
  int count_;
  std::unique_ptr<Threads> threads_;
  std::vector<const Stop*> stops_;
  int64_t stopped_[3] = {};  // How many threads there are, by their kind of stop.
  std::vector<uint64_t> received_;
  int64_t matrix_steps_ = 0;
  int current_ = 0;  // The thread that an error is about.
};

}  // namespace

Block::Block(const Launch& launch, int device, Memory& memory, Clock& clock, Traffic* traffic)
    : launch_(launch),
      device_(device),
      memory_(memory),
      clock_(clock),
      traffic_(traffic),
      shared_(launch.program->static_shared_bytes + launch.dynamic_shared_bytes),
      shared_shadow_(shared_.size()) {
  // No block has more threads, so this passes every stamp of the launch before.
  constexpr int kMaxThreads = 1024;
  clock_.phase += kMaxThreads * kStampStep;
  clock_.launch = clock_.phase;
}

Dim3 Block::ThreadIndex(int thread) const {
  const Dim3& size = launch_.block;
  const uint32_t row = thread / size[0];
  return {thread % size[0], row % size[1], row / size[1]};
}

void Block::Begin(const Dim3& index) {
  index_ = index;
  PassBarrier();
  clock_.block = clock_.phase;
}

void Block::PassBarrier() { clock_.phase += launch_.threads_per_block() * kStampStep; }

int64_t RunKernel(const Launch& launch, int device, int warp_size, Memory& memory, Clock& clock,
                  Traffic* traffic) {
  Block block(launch, device, memory, clock, traffic);
  Scheduler scheduler(block, warp_size);
  try {
    for (uint32_t z = 0; z < launch.grid[2]; ++z) {
      for (uint32_t y = 0; y < launch.grid[1]; ++y) {
        for (uint32_t x = 0; x < launch.grid[0]; ++x) scheduler.Run({x, y, z});
      }
    }
  } catch (const Error& error) {
    Bug(error.code, error.message, " [", scheduler.Where(), "]");
  }
  return scheduler.matrix_steps();
}

}  // namespace tenon::sim
