#include "plugins/cuda/cublas.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "core/base/status.h"
#include "plugins/cuda/cublas_symbols.h"

namespace tenon::cublas {
namespace {

// The sizes that NVIDIA recommends, before Hopper and from it on.
constexpr int64_t kWorkspaceBytes = 4 << 20;
constexpr int64_t kHopperWorkspaceBytes = 32 << 20;
constexpr int kHopper = 90;
constexpr uintptr_t kWorkspaceAlignment = 256;

// cuBLAS is column-major, so it sees the transpose of each matrix, and computes c' = b' * a'.
struct Operand {
  void* data;
  int type;
  int order;
  int leading;
  int64_t batch_stride;
};

int DataType(ElementType type) {
  switch (type) {
    case ElementType::kF16: return kF16;
    case ElementType::kBF16: return kBF16;
    case ElementType::kF64: return kF64;
    default: return kF32;
  }
}

Operand Transposed(const PlanMatrix& matrix, int64_t rows, int64_t columns,
                   void* const* arguments) {
  const bool is_row_major = matrix.column_stride == 1 || columns == 1;
  // The stride of an axis of one element may be anything, and cuBLAS checks it all the same.
  const int64_t leading =
      is_row_major ? std::max(matrix.row_stride, columns) : std::max(matrix.column_stride, rows);
  return {arguments[matrix.argument], DataType(matrix.type), is_row_major ? kAsStored : kTransposed,
          static_cast<int>(leading), matrix.batch_stride};
}

absl::Status Check(Result result) {
  if (result == kSuccess) return absl::OkStatus();
  return {
      result == kOutOfMemory ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kInternal,
      Format("cuBLAS failed with status %d. Set TENON_CUBLAS=off to do without it.", result)};
}

class Library final : public gpu::MatrixLibrary {
 public:
  Library(std::string file, gpu::Context& context, int64_t workspace_bytes)
      : file_(std::move(file)), context_(context), workspace_bytes_(workspace_bytes) {}

  absl::Status Start() override {
    std::call_once(started_, [this] { failure_ = WithContext(CreateHandle(), file_); });
    return failure_;
  }

  int64_t workspace_bytes() const override { return workspace_bytes_ + kWorkspaceAlignment; }

  absl::Status Multiply(const PlanProduct& product, void* const* arguments, void* workspace,
                        gpu::StreamHandle stream) override {
    const auto misalignment = -reinterpret_cast<uintptr_t>(workspace) % kWorkspaceAlignment;
    const std::lock_guard lock(mutex_);
    // Setting the stream forgets the workspace. Results repeat only if no two streams share one.
    TENON_RETURN_IF_ERROR(Check(calls_.set_stream(handle_.get(), stream)));
    TENON_RETURN_IF_ERROR(Check(calls_.set_workspace(
        handle_.get(), static_cast<char*>(workspace) + misalignment, workspace_bytes_)));
    return Check(product.c.type == ElementType::kF64
                     ? MultiplyAs<double>(kComputeF64, product, arguments)
                     : MultiplyAs<float>(kComputeF32, product, arguments));
  }

 private:
  absl::Status CreateHandle() {
    TENON_ASSIGN_OR_RETURN(gpu::Symbols symbols, gpu::Symbols::Open(file_));
    Calls& calls = calls_;
    TENON_CUBLAS_SYMBOLS(TENON_BIND_SYMBOL)
    if (const char* missing = symbols.TakeMissing())
      return gpu::Unavailable("it lacks %s", missing);
    Handle created = nullptr;
    TENON_RETURN_IF_ERROR(Check(calls.create(&created)));
    handle_ = context_.Own(created, calls.destroy);
    // This mode also leaves TF32 off.
    return Check(calls.set_math_mode(created, kFullPrecisionSums));
  }

  template <typename Sum>
  Result MultiplyAs(int compute_type, const PlanProduct& product, void* const* arguments) const {
    const Operand a = Transposed(product.a, product.rows, product.depth, arguments);
    const Operand b = Transposed(product.b, product.depth, product.columns, arguments);
    const Operand c = Transposed(product.c, product.rows, product.columns, arguments);
    const Sum one = 1;
    const Sum zero = 0;
    return calls_.multiply(handle_.get(), b.order, a.order, product.columns, product.rows,
                           product.depth, &one, b.data, b.type, b.leading, b.batch_stride, a.data,
                           a.type, a.leading, a.batch_stride, &zero, c.data, c.type, c.leading,
                           c.batch_stride, product.batches, compute_type, kDefaultAlgorithm);
  }

  const std::string file_;
  gpu::Context& context_;
  const int64_t workspace_bytes_;

  std::once_flag started_;
  absl::Status failure_;
  Calls calls_ = {};
  gpu::Owned<Handle> handle_;
  std::mutex mutex_;  // The handle holds the stream and the workspace.
};

}  // namespace

std::unique_ptr<gpu::MatrixLibrary> MakeLibrary(std::string file, gpu::Context& context,
                                                int compute_capability) {
  return std::make_unique<Library>(
      std::move(file), context,
      compute_capability >= kHopper ? kHopperWorkspaceBytes : kWorkspaceBytes);
}

}  // namespace tenon::cublas
