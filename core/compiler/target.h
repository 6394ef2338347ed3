// What to compile for.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/compiler/matrix_units.h"

namespace tenon {

class GpuBackEnd;

// What the processor does with a subnormal operand or result.
enum class Subnormals : uint8_t {
  kFast,
  kSlow,     // It keeps them, and a multiplication that meets one takes over a hundred cycles.
  kFlushed,  // The device runs kernels in a mode that takes them for zero.
};

struct Target {
  // In LLVM's spelling. The plugin has registered the back end for `triple`.
  std::string triple;
  std::string cpu;
  std::string features;  // Such as "+avx2,+fma,-avx512f".

  int vector_bytes = 16;
  int vector_registers = 16;
  bool has_fma = false;
  bool has_masked_memory = false;  // Loads and stores under a lane mask are as fast as plain ones.
  Subnormals subnormals = Subnormals::kFast;
  int64_t l2_cache_bytes = 512 << 10;    // For one core.
  std::vector<MatrixUnit> matrix_units;  // The fastest first.

  std::shared_ptr<const GpuBackEnd> gpu;  // Null for a CPU.
  int warp_size = 0;
  bool has_matrix_library = false;  // Large products are kept plain, for it to take.
};

}  // namespace tenon
