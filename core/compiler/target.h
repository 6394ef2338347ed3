// What to compile for.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/compiler/matrix_units.h"

namespace tenon {

class CodeGenerator;

// What the processor does with a subnormal operand or result.
enum class Subnormals : uint8_t {
  kFast,
  kSlow,     // It keeps them, and a multiplication that meets one takes over a hundred cycles.
  kFlushed,  // The device runs kernels in a mode that takes them for zero.
};

// The defaults are what CUDA and ROCm have on every GPU.
struct GpuLimits {
  int warp_size = 32;
  int64_t shared_bytes = 48 << 10;   // Of one block.
  int64_t buffer_bytes = INT64_MAX;  // Of one allocation.
  bool has_64_bit_atomics = true;
  // Which of natives.h are instructions.
  bool converts_halves = false;
  bool rounds_to_bfloat16 = false;
};

struct Target {
  std::shared_ptr<const CodeGenerator> generator;
  // In the generator's spelling. `cpu` is also the name that users know the architecture by.
  std::string triple;
  std::string cpu;
  std::string features;  // Such as "+avx2,+fma,-avx512f".

  int vector_bytes = 16;
  int vector_registers = 16;
  bool has_fma = false;
  bool has_f64 = true;             // Otherwise kernels compute it with integers.
  bool has_exact_division = true;  // Of f32, and square roots too. Otherwise kernels compute them.
  bool has_masked_memory = false;  // Loads and stores under a lane mask are as fast as plain ones.
  Subnormals subnormals = Subnormals::kFast;
  // What work is cut into tasks for. It is the machine's, whatever the number of threads, since a
  // product that meets tiny numbers may round by how it is cut.
  int cores = 1;
  int threads = 1;  // Those that will run tasks. No bit of a result may depend on it.
  int64_t l2_cache_bytes = 512 << 10;    // For one core.
  std::vector<MatrixUnit> matrix_units;  // The fastest first.

  std::optional<GpuLimits> gpu;     // None for a CPU.
  bool has_matrix_library = false;  // Large products are kept plain, for it to take.
};

}  // namespace tenon
