// Gathers launches and copies into batches, so that one that repeats can replay as a graph.
#pragma once

#include <cstdint>

#include "core/base/hash_table.h"
#include "core/runtime/device.h"
#include "core/runtime/gpu/batch.h"
#include "core/runtime/gpu/gpu_code.h"
#include "core/runtime/gpu/lane.h"

namespace tenon::gpu {

// It must outlive the work that it puts on the lane.
class GpuStream final : public Stream {
 public:
  // `frees` is the device's count of freed blocks, read after this stream's memory was allocated.
  GpuStream(Context& context, Lane& lane, int64_t frees)
      : context_(context), lane_(lane), frees_(frees) {}

  absl::Status Launch(const Code& code, int kernel, absl::Span<void* const> arguments,
                      void* scratch) override;
  absl::Status Copy(void* to, const void* from, int64_t bytes) override;
  absl::Status Upload(void* to, const HostArray& from) override;
  absl::Status Download(const HostArray& to, const void* from) override;
  absl::Status Await() override;
  absl::Status EndIteration() override;

  // The driver's stream, for a library to put work on after the operations so far.
  absl::StatusOr<StreamHandle> Lend();

  // Hands the driver what has been gathered.
  absl::Status Flush();

 private:
  absl::Status Add(int kernel, absl::Span<void* const> addresses, int64_t bytes);
  absl::Status Submit();
  absl::Status IssueBatch(StreamHandle stream);

  Context& context_;
  Lane& lane_;
  const int64_t frees_;

  const GpuCode* code_ = nullptr;  // Of the batch's launches.
  Batch batch_;
  int64_t commands_since_flush_ = 0;
  HashSet<Graph> launched_graphs_;
};

}  // namespace tenon::gpu
