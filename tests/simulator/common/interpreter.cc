#include "tests/simulator/common/interpreter.h"

#include <deque>

namespace tenon::sim {
namespace {

// A thread that exits hands its state to the next, so a kernel without barriers needs only one.
class Interpreter final : public Threads {
 public:
  Interpreter(const DecodedKernel& kernel, Block& block)
      : kernel_(kernel),
        block_(block),
        arguments_(block.launch().arguments),
        threads_(block.launch().threads_per_block()) {}

  const Stop& Start(int number) override {
    if (idle_.empty()) AddState();
    Thread& thread = *idle_.back();
    idle_.pop_back();
    threads_[number] = &thread;
    thread.number = number;
    thread.copies.clear();
    return Run(thread, kernel_.ops.data());
  }

  const Stop& Resume(int number, uint64_t received) override {
    Thread& thread = *threads_[number];
    if (thread.stop.kind == Stop::kShuffle) thread.frame[thread.at->fields[0]] = received;
    return Run(thread, thread.at + 1);
  }

  std::string Position(int number) const override {
    return kernel_.describe(threads_[number]->at - kernel_.ops.data());
  }

 private:
  void AddState() {
    states_.push_back({.block = &block_, .arguments = arguments_, .frame = kernel_.frame});
    idle_.push_back(&states_.back());
  }

  const Stop& Run(Thread& thread, const Op* op) {
    Slot* frame = thread.frame.data();
    while (op != nullptr) op = op->run(op, frame, thread);
    if (thread.stop.kind != Stop::kExit) return thread.stop;
    idle_.push_back(&thread);
    static constexpr Stop kExited;
    return kExited;
  }

  const DecodedKernel& kernel_;
  Block& block_;
  std::vector<std::byte> arguments_;
  std::deque<Thread> states_;
  std::vector<Thread*> idle_;
  std::vector<Thread*> threads_;  // By number.
};

}  // namespace

std::unique_ptr<Threads> DecodedKernel::MakeThreads(Block& block) const {
  return std::make_unique<Interpreter>(*this, block);
}

}  // namespace tenon::sim
