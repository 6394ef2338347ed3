#include "core/compiler/kernel/instruction_writer.h"

#include <algorithm>
#include <utility>

namespace tenon {

using enum Operation;

Kernel InstructionWriter::Finish() && {
  kernel_.body = std::move(open_[0].values);
  return std::move(kernel_);
}

int InstructionWriter::DepthOf(const Values& values) const {
  int deepest = 0;
  for (Value value : values) deepest = std::max(deepest, depths_[value]);
  return deepest;
}

Value InstructionWriter::AppendAt(int depth, Instruction instruction) {
  const auto value = static_cast<Value>(kernel_.instructions.size());
  kernel_.instructions.push_back(std::move(instruction));
  depths_.push_back(depth);
  open_[depth].values.push_back(value);
  return value;
}

Value InstructionWriter::Pure(Instruction instruction) {
  PureKey key{instruction.operation,  instruction.opcode,   instruction.type.element,
              instruction.type.lanes, instruction.operands, instruction.immediate};
  const auto [entry, is_new] = pure_.try_emplace(key);
  if (is_new) {
    const int at = DepthOf(instruction.operands);
    entry->second = AppendAt(at, std::move(instruction));
    open_[at].pure.push_back(std::move(key));
  }
  return entry->second;
}

std::vector<Value> InstructionWriter::Block(absl::FunctionRef<void()> body) {
  open_.emplace_back();
  body();
  OpenBlock block = std::move(open_.back());
  open_.pop_back();
  for (const PureKey& key : block.pure) pure_.erase(key);
  return std::move(block.values);
}

// A loop joins its block only once it is complete, so whatever is hoisted comes before it.
void InstructionWriter::Loop(Instruction loop, absl::FunctionRef<void(Value)> body) {
  const auto counter = static_cast<Value>(kernel_.instructions.size());
  kernel_.instructions.push_back(std::move(loop));
  depths_.push_back(depth() + 1);
  std::vector<Value> block = Block([&] { body(counter); });
  kernel_.instructions[counter].blocks.push_back(std::move(block));
  open_.back().values.push_back(counter);
}

Value InstructionWriter::Constant(ValueType type, int64_t bits) {
  return Pure({kConstant, type, {}, bits});
}

Value InstructionWriter::Splat(Value value, int lanes) {
  const Instruction& source = kernel_.instructions[value];
  if (source.type.lanes == lanes) return value;
  const ValueType type{source.type.element, lanes};
  if (source.operation == kConstant) return Constant(type, source.immediate);
  return Pure({kSplat, type, {value}});
}

int InstructionWriter::SplatAlike(Values& values) {
  int lanes = 1;
  for (Value value : values) lanes = std::max(lanes, TypeOf(value).lanes);
  for (Value& value : values) value = Splat(value, lanes);
  return lanes;
}

Value InstructionWriter::Compute(Opcode opcode, ScalarType type, Values operands) {
  const int lanes = SplatAlike(operands);
  return Pure({kCompute, {type, lanes}, std::move(operands), 0, opcode});
}

Value InstructionWriter::Cast(Value integer, ScalarType type) {
  if (TypeOf(integer).element == type) return integer;
  return Compute(Opcode::kConvert, type, {integer});
}

Value InstructionWriter::Shuffle(Value a, Value b, std::vector<int> selection) {
  const ValueType type{TypeOf(a).element, static_cast<int>(selection.size())};
  return AppendAt(
      DepthOf({a, b}),
      {.operation = kShuffle, .type = type, .operands = {a, b}, .selection = std::move(selection)});
}

Value InstructionWriter::Offset(Value pointer, Value count, int64_t bytes) {
  return Pure({kAddress, kPointerType, {pointer, count}, bytes});
}

}  // namespace tenon
