// Cooperative matrices: products that a whole subgroup computes, from shared memory.
#pragma once

#include "core/compiler/matrix_units.h"
#include "plugins/vulkan/spirv/function.h"

namespace tenon::vulkan {

// A SPIR-V pointer to its first word, and the words from one line to the next.
struct SharedMatrix {
  Id corner;
  Id stride;
};

class CooperativeUnit {
 public:
  CooperativeUnit(Function& code, MatrixUnit::Id id);

  Function::Variable NewSums(Id initial);
  // Both factors have their terms side by side.
  void Multiply(Function::Variable sums, SharedMatrix rows, SharedMatrix columns);
  void Store(Function::Variable sums, SharedMatrix to);

 private:
  Id MatrixType(Id element, int rows, int columns, uint32_t use);
  Id Load(Id type, SharedMatrix from, uint32_t layout);

  Function& code_;
  const bool is_half_;
  const MatrixShape shape_;
};

}  // namespace tenon::vulkan
