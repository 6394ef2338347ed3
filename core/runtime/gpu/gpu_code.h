// A Plan's kernels and constants, on a GPU.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/runtime/device.h"
#include "core/runtime/gpu/context.h"
#include "core/runtime/gpu/graph_cache.h"
#include "core/runtime/gpu/matrix_library.h"

namespace tenon::gpu {

// The context must be current for every call but the destructor's.
class GpuCode final : public Code {
 public:
  // `library` may be null. The driver compiles the modules on up to `threads` threads.
  static absl::StatusOr<std::unique_ptr<GpuCode>> Load(const Plan& plan, Device& device,
                                                       Context& context, MatrixLibrary* library,
                                                       int threads);

  absl::Span<void* const> constants() const override { return constants_; }
  int64_t scratch_bytes() const override {
    return library_ != nullptr ? library_->workspace_bytes() : 0;
  }

  // These are thread-safe.
  absl::Status Launch(int kernel, absl::Span<void* const> arguments, void* scratch,
                      StreamHandle stream) const;
  // Whether Launch makes exactly one launch, and no call of a library.
  bool IsOwnLaunch(int kernel) const;
  // Gives such a launch, in a graph, other arguments.
  Result ChangeNode(GraphExecHandle graph, NodeHandle node, int kernel,
                    absl::Span<void* const> arguments) const;

  GraphCache& graphs() const { return graphs_; }

 private:
  // A product keeps to whoever computed it first, so that its results repeat.
  enum class Runner : uint8_t { kOwn, kUndecided, kLibrary };

  struct Kernel {
    FunctionHandle function = nullptr;
    mutable std::atomic<Runner> runner = Runner::kOwn;
  };

  GpuCode(const Plan& plan, Context& context)
      : plan_(plan),
        context_(context),
        modules_(plan.objects.size()),
        kernels_(plan.kernels.size()),
        graphs_(context) {}

  absl::Status LoadModules(int threads);
  absl::Status LoadModule(size_t index);
  absl::StatusOr<Owned<ModuleHandle>> LoadImage(const std::string& image);
  absl::Status FindFunctions();
  absl::Status UploadConstants(Device& device);
  void OfferProducts(MatrixLibrary& library);

  const Plan& plan_;
  Context& context_;
  MatrixLibrary* library_ = nullptr;  // Null unless it may be called.
  absl::Status library_failure_;      // Why it did not start.
  std::vector<Owned<ModuleHandle>> modules_;
  std::vector<Kernel> kernels_;
  Owned<void*> constant_memory_;
  std::vector<void*> constants_;
  mutable GraphCache graphs_;  // They refer to the members above.
};

}  // namespace tenon::gpu
