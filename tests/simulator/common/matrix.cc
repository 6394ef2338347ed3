#include "tests/simulator/common/matrix.h"

#include <array>
#include <iterator>

#include "tests/simulator/common/flow.h"
#include "tests/simulator/common/narrow_float.h"
#include "tests/simulator/common/settings.h"

namespace tenon::sim {
namespace {

using enum MatrixInstruction::Layout;
using enum MatrixInstruction::Term;

constexpr MatrixInstruction kInstructions[] = {
    {"mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32", kMma, kBF16, 16, 4, 2, 4},
    {"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", kMma, kF16, 16, 4, 2, 4},
    {"mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32", kMma, kI8, 32, 4, 2, 4},
    {"mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32", kMma, kTf32, 8, 4, 2, 4},
    {"llvm.amdgcn.mfma.f32.16x16x8.xf32", kMfma, kTf32, 8, 2, 2, 4},
    {"llvm.amdgcn.mfma.f32.16x16x16bf16.1k", kMfma, kBF16, 16, 2, 2, 4},
    {"llvm.amdgcn.mfma.f32.16x16x16f16", kMfma, kF16, 16, 2, 2, 4},
    {"llvm.amdgcn.mfma.i32.16x16x16i8", kMfma, kI8, 16, 1, 1, 4},
    {"llvm.amdgcn.mfma.i32.16x16x32.i8", kMfma, kI8, 32, 2, 2, 4},
    {"llvm.amdgcn.wmma.f32.16x16x16.bf16", kWmma11, kBF16, 16, 8, 8, 8},
    {"llvm.amdgcn.wmma.f32.16x16x16.f16", kWmma11, kF16, 16, 8, 8, 8},
    {"llvm.amdgcn.wmma.i32.16x16x16.iu8", kWmma11, kI8, 16, 4, 4, 8},
    {"llvm.amdgcn.wmma.f32.16x16x16.bf16", kWmma12, kBF16, 16, 4, 4, 8},
    {"llvm.amdgcn.wmma.f32.16x16x16.f16", kWmma12, kF16, 16, 4, 4, 8},
    {"llvm.amdgcn.wmma.i32.16x16x16.iu8", kWmma12, kI8, 16, 2, 2, 8},
};

constexpr int kMaxLines = 16;
constexpr int kMaxDepth = 32;

// Row by row of A, or column by column of B.
using Factor = std::array<std::array<double, kMaxDepth>, kMaxLines>;

struct Place {
  int line;   // A row of A or of the sums, or a column of B.
  int along;  // The depth, or a column of the sums.
};

int TermsInWord(const MatrixInstruction& instruction) {
  if (instruction.term == kTf32) return 1;
  return instruction.term == kI8 ? 4 : 2;
}

// The first term of a lane's word.
Place PlaceOfWord(const MatrixInstruction& instruction, bool is_a, int lane, int word) {
  const int terms = TermsInWord(instruction);
  switch (instruction.layout) {
    case kMma:
      if (is_a) return {lane / 4 + word % 2 * 8, (word / 2 * 4 + lane % 4) * terms};
      return {lane / 4, (word * 4 + lane % 4) * terms};
    case kMfma: return {lane % 16, (lane / 16 * instruction.a_words + word) * terms};
    case kWmma11: return {lane % 16, word * terms};
    case kWmma12: break;
  }
  // The two halves of the wave alternate in runs of eight bytes.
  return {lane % 16, (word / 2 * 4 + lane / 16 * 2 + word % 2) * terms};
}

Place PlaceOfSum(const MatrixInstruction& instruction, int lane, int sum) {
  if (instruction.layout == kMma) return {lane / 4 + sum / 2 * 8, lane % 4 * 2 + sum % 2};
  if (instruction.layout == kWmma11) return {sum * 2 + lane / 16, lane % 16};
  return {lane / 16 * instruction.sums + sum, lane % 16};
}

double TermOf(const MatrixInstruction& instruction, Slot word, int term) {
  if (instruction.term == kI8) return static_cast<int8_t>(word >> 8 * term);
  if (instruction.term == kTf32) return FromSlot<float>(word >> 13 << 13);
  const auto bits = static_cast<uint16_t>(word >> 16 * term);
  return instruction.term == kF16 ? kHalf.Decode(bits) : FromSlot<float>(Slot{bits} << 16);
}

Factor Gather(const MatrixInstruction& instruction, bool is_a, std::span<const Stop* const> lanes) {
  const int first = is_a ? 0 : instruction.a_words;
  Factor factor;
  for (int lane = 0; lane < std::ssize(lanes); ++lane) {
    for (int word = 0; word < (is_a ? instruction.a_words : instruction.b_words); ++word) {
      const auto bits = FromSlot<uint32_t>(lanes[lane]->operands[first + word]);
      if (instruction.layout == kWmma11 &&
          bits != FromSlot<uint32_t>(lanes[lane % 16]->operands[first + word])) {
        Bug(kLaunchFailed, "the two halves of a wave give WMMA different factors");
      }
      const auto [line, depth] = PlaceOfWord(instruction, is_a, lane, word);
      for (int term = 0; term < TermsInWord(instruction); ++term) {
        factor[line][depth + term] = TermOf(instruction, bits, term);
      }
    }
  }
  return factor;
}

}  // namespace

int FindMatrixInstruction(std::string_view name, int a_words) {
  for (int number = 0; number < std::ssize(kInstructions); ++number) {
    if (kInstructions[number].name == name && kInstructions[number].a_words == a_words)
      return number;
  }
  return -1;
}

const Op* MatrixStep(const Op* op, Slot* frame, Thread& thread) {
  Halt(op, thread, Stop::kShuffle);
  thread.stop.lanes = ~uint64_t{0};
  thread.stop.source_lane = 0;
  thread.stop.matrix = &kInstructions[op->fields[2]];
  thread.stop.operands = frame + op->fields[1];
  return nullptr;
}

void Multiply(const MatrixInstruction& instruction, std::span<const Stop* const> lanes) {
  const Factor a = Gather(instruction, /*is_a=*/true, lanes);
  const Factor b = Gather(instruction, /*is_a=*/false, lanes);
  const int wrong_row = Variable("TENON_SIM_MATRIX_LAYOUT") == "wrong" ? 1 : 0;
  for (int lane = 0; lane < std::ssize(lanes); ++lane) {
    for (int i = 0; i < instruction.sums; ++i) {
      const auto [row, column] = PlaceOfSum(instruction, lane, i);
      double added = -0.0;
      for (int k = 0; k < instruction.depth; ++k) added += a[row ^ wrong_row][k] * b[column][k];
      Slot& sum = lanes[lane]->operands[instruction.a_words + instruction.b_words + i];
      sum = instruction.term == kI8 ? FromSlot<uint32_t>(sum + static_cast<int64_t>(added))
                                    : ToSlot(static_cast<float>(FromSlot<float>(sum) + added));
    }
  }
}

}  // namespace tenon::sim
