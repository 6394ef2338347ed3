// A Plan loaded on one device.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/plan/plan.h"
#include "core/runtime/buffer.h"
#include "core/runtime/external/callee.h"

namespace tenon {

using Holds = absl::InlinedVector<Hold, 8>;
using Blocks = absl::InlinedVector<std::shared_ptr<MemoryBlock>, 4>;

// Where an execution runs.
enum class Route {
  kQueue,          // In the device's queue, unless it is too short to be worth handing over.
  kCallbackQueue,  // Beside that queue, so that it can wait for its host.
  kCaller,         // On the thread that starts it.
};

// Arguments that have been checked, and not yet consumed.
struct Arguments {
  Holds holds;
  absl::InlinedVector<Buffer*, 8> donated;  // Per parameter, or null. Empty if the plan has none.
  std::shared_ptr<const CallContext> context;  // Needed if the plan has external calls.
  Route route = Route::kQueue;
};

struct Execution {
  Blocks results;
  Event done;
};

// Starting takes two calls, so that a program on several devices starts on all of them or on none.
// Thread-safe.
class Executable : public std::enable_shared_from_this<Executable> {
 public:
  static absl::StatusOr<std::shared_ptr<Executable>> Load(std::shared_ptr<const Plan> plan,
                                                          std::shared_ptr<LocalDevice> device);

  // The parameters listed in `not_donated` keep their arguments whatever the plan says.
  absl::StatusOr<Arguments> Check(absl::Span<Buffer* const> buffers,
                                  absl::Span<const int64_t> not_donated, Route route) const;

  // Whether it sends to its host or receives from it.
  bool has_callbacks() const { return has_callbacks_; }

  // Whether its executions wait for those on other devices. Then all devices must be given them in
  // the same order, and the caller, not Start, waits for room in the queue.
  bool has_exchanges() const { return has_exchanges_; }
  void WaitForRoom(Route route) const;

  // Deletes the donated buffers. A failure, of an argument too, is the outcome of `done`. If the
  // host has no memory to start with, this throws and the buffers are as they were.
  Execution Start(Arguments arguments) const;

 private:
  Executable(std::shared_ptr<const Plan> plan, std::shared_ptr<LocalDevice> device,
             std::unique_ptr<Code> code);

  absl::StatusOr<Hold> CheckArgument(int index, const Buffer* buffer) const;
  bool NeedsDenseCopy(int index, const Hold& hold) const;
  absl::Status UseDenseCopies(const Holds& arguments, Holds& holds) const;
  WorkQueue& QueueOf(Route route) const;
  bool IsNested(Route route) const;
  bool IsShort(const Holds& holds) const;
  void AwaitUploadsIfItOnlyCopies(const Holds& holds) const;
  Execution Dispatch(Arguments& arguments) const;
  Event RunHere(const Arguments& arguments, const Blocks& results) const;
  Event Enqueue(Arguments& arguments, const Blocks& results, bool overwrites) const;
  // On an asynchronous device, success means that the work is submitted and `done` will be set.
  absl::Status Run(const Holds& given, const Blocks& results, MemoryBlock& temporary,
                   const CallContext* context, const Event& done) const;
  absl::StatusOr<Fence> SubmitSteps(const Holds& arguments, const Blocks& results,
                                    MemoryBlock& temporary, const CallContext* context) const;
  absl::Status Retire(Fence fence, const Holds& arguments, const Event& done) const;

  std::shared_ptr<const Plan> plan_;
  std::shared_ptr<LocalDevice> device_;
  std::unique_ptr<Code> code_;
  std::vector<std::unique_ptr<Callee>> callees_;

  std::vector<int64_t> result_bytes_;
  int64_t arena_bytes_;      // Rounded up, since the scratch follows it.
  int64_t temporary_bytes_;  // Both together.
  bool has_donation_;
  bool has_exchanges_;
  bool has_callbacks_;
  bool has_dense_parameters_;
  bool is_asynchronous_;
  bool waits_for_stream_;  // A step may wait for all the work that is ahead of it on the device.
};

}  // namespace tenon
