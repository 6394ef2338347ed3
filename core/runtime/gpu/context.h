// One GPU as a thread sees it through the driver.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/runtime/gpu/driver.h"

namespace tenon::gpu {

class Context;

template <typename Handle>
struct Releaser {
  void operator()(Handle handle) const;

  Context* context = nullptr;
  Result (*destroy)(Handle) = nullptr;
};

// Something of the driver's, which any thread may destroy while its context lives.
template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Handle>>;

// Takes nothing from the driver before its first use. Thread-safe.
class Context {
 public:
  Context(Driver driver, Gpu gpu) : driver_(std::move(driver)), gpu_(std::move(gpu)) {}
  virtual ~Context() = default;

  const DriverCalls& calls() const { return driver_.calls; }
  const Gpu& gpu() const { return gpu_; }

  // Calls `work` with this GPU current on the calling thread, unless a kernel has faulted.
  absl::Status Use(absl::FunctionRef<absl::Status()> work);

  // The same for giving things back, which is tried after a fault too and reports nothing. Once the
  // process is exiting it does nothing, since the driver may have gone.
  void Release(absl::FunctionRef<void()> work);

  // As Driver::Check, and remembers a fault.
  absl::Status Check(Result result, absl::string_view action);

  // The same for the result of a wait. After any failure there, work may still be using its memory,
  // so the GPU takes no more.
  absl::Status CheckWait(Result result, absl::string_view action);

  // Calls `record` and returns true, unless some thread is giving something back. A free waits for
  // the whole GPU, and HIP's ends a recording without an error.
  static bool WhileNoneReleases(absl::FunctionRef<void()> record);

  template <typename Handle>
  Owned<Handle> Own(Handle handle, Result (*destroy)(Handle)) {
    return {handle, {this, destroy}};
  }

  // These need this GPU current.
  absl::StatusOr<Owned<StreamHandle>> CreateStream();
  absl::StatusOr<Owned<EventHandle>> CreateEvent(unsigned flags = kEventDisableTiming);
  absl::Status Record(EventHandle event, StreamHandle stream);
  // `peer` is of the same client, and has been used.
  virtual Result EnablePeerAccess(const Context& peer) = 0;
  // These change a node of a graph, for the graph's later launches.
  virtual Result ChangeNode(GraphExecHandle graph, NodeHandle node, const KernelLaunch& launch) = 0;
  virtual Result ChangeCopy(GraphExecHandle graph, NodeHandle node, void* to, const void* from,
                            size_t bytes) = 0;
  // The machine code that the driver makes of `object`, if it compiles objects and that is kept.
  virtual std::optional<std::string> Assemble(const std::string& /*object*/) {
    return std::nullopt;
  }

 private:
  Result Enter(absl::FunctionRef<void()> work);
  // Makes this GPU current, calls `work`, which does not throw, and restores what the host had.
  virtual Result WhileCurrent(absl::FunctionRef<void()> work) = 0;

  const Driver driver_;
  const Gpu gpu_;
  std::atomic<Result> fault_ = kSuccess;
};

template <typename Handle>
void Releaser<Handle>::operator()(Handle handle) const {
  context->Release([&] { destroy(handle); });
}

}  // namespace tenon::gpu
