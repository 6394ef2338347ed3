// A simulated cuBLAS: one strided, batched matrix product, on the simulated driver's streams.

#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/simulator/common/driver.h"
#include "tests/simulator/common/narrow_float.h"
#include "tests/simulator/cuda/library_hook.h"

namespace tenon::sim::cublas {
namespace {

enum Status : int {
  kOk = 0,
  kNotInitialized = 1,
  kInvalidValue = 7,
  kExecutionFailed = 13,
  kNotSupported = 15,
};
enum Type : int { kF32 = 0, kF64 = 1, kF16 = 2, kBF16 = 14 };
enum ComputeType : int { kComputeF32 = 68, kComputeF64 = 70 };

struct Session {
  void* stream = nullptr;
};

NarrowFloat FormatOf(Type type) { return type == kF16 ? kHalf : kBFloat16; }

// Column-major matrices, `batch_stride` elements apart.
struct Matrices {
  const void* address;
  Type type;
  int rows;
  int columns;
  int leading;
  int64_t batch_stride;

  bool IsValid() const {
    return rows >= 0 && columns >= 0 && leading >= std::max(rows, 1) &&
           reinterpret_cast<uintptr_t>(address) % element_bytes() == 0;
  }
  int element_bytes() const { return type == kF64 ? 8 : type == kF32 ? 4 : 2; }

  std::byte* Column(const DeviceBytes& bytes, int batch, int64_t column) const {
    const int64_t start = (batch * batch_stride + column * leading) * element_bytes();
    return bytes(static_cast<const char*>(address) + start, int64_t{rows} * element_bytes());
  }

  double Read(const std::byte* column, int row) const {
    if (type == kF64) return reinterpret_cast<const double*>(column)[row];
    if (type == kF32) return reinterpret_cast<const float*>(column)[row];
    return FormatOf(type).Decode(reinterpret_cast<const uint16_t*>(column)[row]);
  }

  void Write(std::byte* column, int row, double value) const {
    if (type == kF64) {
      reinterpret_cast<double*>(column)[row] = value;
    } else if (type == kF32) {
      reinterpret_cast<float*>(column)[row] = static_cast<float>(value);
    } else {
      reinterpret_cast<uint16_t*>(column)[row] = FormatOf(type).Encode(value);
    }
  }

  // One matrix, densely: column after column, or row after row.
  std::vector<double> Gather(const DeviceBytes& bytes, int batch, bool by_rows) const {
    std::vector<double> values(int64_t{rows} * columns);
    for (int64_t j = 0; j < columns && rows > 0; ++j) {
      const std::byte* column = Column(bytes, batch, j);
      for (int64_t i = 0; i < rows; ++i) {
        values[by_rows ? i * columns + j : j * rows + i] = Read(column, i);
      }
    }
    return values;
  }
};

struct Product {
  Matrices a, b, c;
  bool a_transposed, b_transposed;
  int64_t depth;
  int batches;
  double alpha, beta;

  void operator()(const DeviceBytes& bytes) const {
    for (int batch = 0; batch < batches && c.rows > 0; ++batch) {
      const std::vector<double> rows = a.Gather(bytes, batch, !a_transposed);
      const std::vector<double> columns = b.Gather(bytes, batch, b_transposed);
      for (int j = 0; j < c.columns; ++j) {
        std::byte* result = c.Column(bytes, batch, j);
        for (int i = 0; i < c.rows; ++i) {
          double sum = 0;
          for (int k = 0; k < depth; ++k) sum += rows[i * depth + k] * columns[j * depth + k];
          c.Write(result, i, alpha * sum + (beta == 0 ? 0 : beta * c.Read(result, i)));
        }
      }
    }
  }
};

bool IsSupported(Type a, Type b, Type c, ComputeType compute) {
  if (a != b) return false;
  if (compute == kComputeF64) return a == kF64 && c == kF64;
  return compute == kComputeF32 && (a == kF32 || a == kF16 || a == kBF16) && (c == a || c == kF32);
}

double ReadFactor(const void* factor, ComputeType compute) {
  if (compute == kComputeF64) return *static_cast<const double*>(factor);
  return *static_cast<const float*>(factor);
}

Status Enter(const char* function, const Session* session) {
  const bool ready = session != nullptr && tenon_sim_library_call(function, nullptr, {}) == 0;
  return ready ? kOk : kNotInitialized;
}

}  // namespace

TENON_SIM_EXPORT Status cublasCreate_v2(Session** session) {
  if (tenon_sim_library_call(__func__, nullptr, {}) != 0) return kNotInitialized;
  *session = new Session;
  return kOk;
}

TENON_SIM_EXPORT Status cublasDestroy_v2(Session* session) {
  const Status status = Enter(__func__, session);
  delete session;
  return status;
}

TENON_SIM_EXPORT Status cublasSetStream_v2(Session* session, void* stream) {
  const Status status = Enter(__func__, session);
  if (status == kOk) session->stream = stream;
  return status;
}

TENON_SIM_EXPORT Status cublasSetWorkspace_v2(Session* session, void* workspace, size_t /*bytes*/) {
  if (reinterpret_cast<uintptr_t>(workspace) % 256 != 0) return kInvalidValue;
  return Enter(__func__, session);
}

TENON_SIM_EXPORT Status cublasSetMathMode(Session* session, int /*mode*/) {
  return Enter(__func__, session);
}

TENON_SIM_EXPORT Status cublasGemmStridedBatchedEx(
    Session* session, int a_order, int b_order, int m, int n, int k, const void* alpha,
    const void* a, Type a_type, int a_leading, int64_t a_stride, const void* b, Type b_type,
    int b_leading, int64_t b_stride, const void* beta, void* c, Type c_type, int c_leading,
    int64_t c_stride, int batches, ComputeType compute, int /*algorithm*/) {
  if (session == nullptr) return kNotInitialized;
  if (!IsSupported(a_type, b_type, c_type, compute)) return kNotSupported;
  const bool a_transposed = a_order != 0;
  const bool b_transposed = b_order != 0;
  const Product product = {
      .a = {a, a_type, a_transposed ? k : m, a_transposed ? m : k, a_leading, a_stride},
      .b = {b, b_type, b_transposed ? n : k, b_transposed ? k : n, b_leading, b_stride},
      .c = {c, c_type, m, n, c_leading, c_stride},
      .a_transposed = a_transposed,
      .b_transposed = b_transposed,
      .depth = k,
      .batches = batches,
      .alpha = ReadFactor(alpha, compute),
      .beta = ReadFactor(beta, compute)};
  if (!product.a.IsValid() || !product.b.IsValid() || !product.c.IsValid()) return kInvalidValue;
  return tenon_sim_library_call(__func__, session->stream, product) == 0 ? kOk : kExecutionFailed;
}

}  // namespace tenon::sim::cublas
