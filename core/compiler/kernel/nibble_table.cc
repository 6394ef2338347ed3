#include "core/compiler/kernel/nibble_table.h"

#include "core/compiler/graph/rewrite.h"

namespace tenon {
namespace {

bool HasOperand(Scalar x, Opcode opcode, int64_t constant) {
  return x->opcode == opcode && IsConstant(x->operands[1]) && x->operands[1]->immediate == constant;
}

bool IsLowNibble(Scalar x) { return HasOperand(x, Opcode::kAnd, kNibbleValues - 1); }
bool IsTopNibble(Scalar x) { return HasOperand(x, Opcode::kShrU, BitWidth(x.type()) - 4); }

// The one nibble through which `x` depends on the lane, or null.
Scalar SoleNibble(Scalar x) {
  constexpr int kMaxVisits = 256;  // Enough for the decoding of a 4-bit float.
  Scalar nibble;
  Scalars pending = {x};
  for (int visits = 0; !pending.empty(); ++visits) {
    const Scalar node = pending.back();
    pending.pop_back();
    if (!DependsOnAxis(node, kLaneAxis) && !node->has_placeholders) continue;
    if (visits > kMaxVisits || node->operands.empty()) return {};
    if (node == nibble) continue;
    const bool is_nibble =
        node.type() != ScalarType::kIndex && (IsLowNibble(node) || IsTopNibble(node));
    if (is_nibble && nibble.is_null()) {
      nibble = node;
    } else {
      pending.insert(pending.end(), node->operands.begin(), node->operands.end());
    }
  }
  return nibble;
}

// Vector units shift no bytes, so a byte is widened first.
Scalar AsIndex(Scalar nibble) {
  const Scalar bits = IsLowNibble(nibble) ? nibble->operands[0] : nibble;
  if (bits->opcode != Opcode::kShrU || BitWidth(bits.type()) >= 32) {
    return ConvertU(bits, ScalarType::kI32);
  }
  return ShrU(ConvertU(bits->operands[0], ScalarType::kI32),
              ConvertU(bits->operands[1], ScalarType::kI32));
}

}  // namespace

std::optional<NibbleTable> AsNibbleTable(Scalar x) {
  if (x.type() != ScalarType::kF32) return std::nullopt;
  const Scalar nibble = SoleNibble(x);
  if (nibble.is_null()) return std::nullopt;
  Rewriter at_each_value;
  at_each_value.Bind(nibble, Convert(x.graph().Axis(kLaneAxis, kNibbleValues), nibble.type()));
  return NibbleTable{at_each_value(x), AsIndex(nibble)};
}

}  // namespace tenon
