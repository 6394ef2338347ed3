// Gathers launches and copies into batches, so that one that repeats can replay as a graph.
#pragma once

#include <cstdint>

#include "core/base/hash_table.h"
#include "core/runtime/device.h"
#include "core/runtime/gpu/batch.h"
#include "core/runtime/gpu/gpu_code.h"
#include "core/runtime/gpu/peers.h"
#include "core/runtime/gpu/staged_stream.h"

namespace tenon::gpu {

class GpuStream final : public Stream {
 public:
  // `frees` is the device's count of freed blocks, read after this stream's memory was allocated.
  GpuStream(Context& context, StagedStream& stream, Peers& peers, int64_t frees)
      : context_(context), stream_(stream), peers_(peers), frees_(frees) {}

  absl::Status Launch(const Code& code, int kernel, absl::Span<void* const> arguments,
                      void* scratch) override;
  absl::Status Copy(void* to, const void* from, int64_t bytes) override;
  absl::Status CopyFromPeer(void* to, const void* from, int64_t bytes) override;
  absl::Status Upload(void* to, const HostArray& from) override;
  absl::Status Download(const HostArray& to, const void* from) override;
  absl::Status Await() override;
  absl::Status Flush() override;
  absl::Status EndIteration() override;
  std::unique_ptr<StreamTimer> NewTimer() override;
  absl::Status CopyFromPinned(void* to, const void* from, int64_t bytes) override;
  absl::Status CopyToPinned(void* to, const void* from, int64_t bytes) override;
  absl::StatusOr<intptr_t> NativeHandle() override;
  absl::Status Follow(intptr_t other) override;
  absl::Status Precede(intptr_t other) override;

  // The driver's stream, for a library to put work on after the operations so far.
  absl::StatusOr<StreamHandle> Lend();

  // As Await, but keeps calling `pause`, whose error ends the wait.
  absl::Status Poll(absl::FunctionRef<absl::Status()> pause);

  // These must be kept until the work is done.
  const HashSet<CommandGraph>& launched_graphs() const { return launched_graphs_; }

 private:
  absl::Status Order(StreamHandle first, StreamHandle second);
  absl::Status Add(Command command, absl::Span<void* const> addresses);
  absl::Status Submit();
  absl::Status Issue(const Command& command, StreamHandle stream);
  Result Move(const Command& command, GraphExecHandle graph, NodeHandle node);
  absl::Status IssueCopy(void* to, const void* from, int64_t bytes, StreamHandle stream);

  Context& context_;
  StagedStream& stream_;
  Peers& peers_;
  const int64_t frees_;

  const GpuCode* code_ = nullptr;  // Of the batch's launches.
  Batch batch_;
  int64_t commands_since_flush_ = 0;
  HashSet<CommandGraph> launched_graphs_;
};

}  // namespace tenon::gpu
