// The scalar graph's operations in SPIR-V.
#pragma once

#include "plugins/vulkan/spirv/function.h"

namespace tenon::vulkan {

// `from` is the type of the last operand, and `to` that of the result. 0 for an operation that the
// type does not have.
Id Compute(Function& code, Opcode opcode, ScalarType from, ScalarType to, Operands operands);

// Between integers and booleans, with no sign.
Id Resize(Function& code, Id x, ScalarType from, ScalarType to);

// A scalar's bits as one 32-bit word, or two with the low one first; and back.
Words ToWords(Function& code, Id x, ScalarType type);
Id FromWords(Function& code, Operands words, ScalarType type);

}  // namespace tenon::vulkan
