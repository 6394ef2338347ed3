// The instructions with which a warp multiplies matrices: mma.sync, MFMA and WMMA.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "tests/simulator/common/machine.h"

namespace tenon::sim {

struct MatrixInstruction {
  enum class Layout : uint8_t { kMma, kMfma, kWmma11, kWmma12 };
  enum class Term : uint8_t { kF16, kBF16, kTf32, kI8 };

  std::string_view name;  // PTX's mnemonic, or LLVM's intrinsic.
  Layout layout;
  Term term;
  int depth;
  // What a lane holds, in registers of 32 bits.
  int a_words;
  int b_words;
  int sums;
};

// The instruction's number, or -1.
int FindMatrixInstruction(std::string_view name, int a_words);

// Field 0 is a slot to spare, and field 2 the instruction's number. From the slot in field 1 on
// come the words of A, those of B, and the sums, which are replaced.
const Op* MatrixStep(const Op* op, Slot* frame, Thread& thread);

// Carries it out, once every lane has stopped there. Sums are rounded once, which hardware's are
// not.
void Multiply(const MatrixInstruction& instruction, std::span<const Stop* const> lanes);

}  // namespace tenon::sim
