// The invariants of a Kernel, checked.
#include <algorithm>

#include "core/base/status.h"
#include "core/compiler/kernel/kernel.h"
#include "core/plan/block_product.h"

namespace tenon {
namespace {

using Types = absl::Span<const ValueType>;

constexpr ValueType kBoolean{ScalarType::kBool};
constexpr ValueType kCount{ScalarType::kI64};

bool IsInteger(const ValueType& type) { return !type.is_pointer && !IsFloat(type.element); }

bool ComputeFits(Opcode opcode, const ValueType& result, Types operands) {
  const auto has_lanes = [&](const ValueType& type) { return type.lanes == result.lanes; };
  if (std::ssize(operands) != Arity(opcode) || !std::ranges::all_of(operands, has_lanes)) {
    return false;
  }
  if (opcode == Opcode::kBitcast) return BitWidth(operands[0].element) == BitWidth(result.element);
  if (Converts(opcode)) return true;
  if (Compares(opcode)) return operands[0] == operands[1] && result.element == ScalarType::kBool;
  if (opcode == Opcode::kSelect) {
    if (operands[0].element != ScalarType::kBool) return false;
    operands.remove_prefix(1);
  }
  return std::ranges::count(operands, result) == std::ssize(operands);
}

// A pointer, then the rest of `count` operands, and then perhaps a guard for so many lanes.
bool AccessFits(Types operands, size_t count, int lanes) {
  if (operands.size() < count || !operands[0].is_pointer) return false;
  const ValueType guard{ScalarType::kBool, lanes};
  return operands.size() == count || (operands.size() == count + 1 && operands.back() == guard);
}

class Verifier {
 public:
  Verifier(const KernelLibrary& library, int number)
      : library_(library),
        number_(number),
        kernel_(library[number]),
        is_visible_(kernel_.instructions.size()) {}

  absl::Status Run() { return CheckBlock(kernel_.body); }

 private:
  bool CallFits(const Instruction& at, Types arguments) const {
    if (at.callee < 0 || at.callee >= number_) return false;
    return std::ranges::equal(library_[at.callee].parameters, arguments, {}, &ValueType::element,
                              &ValueType::element);
  }

  bool TypesFit(const Instruction& at, Types operands) const {
    using enum Operation;
    const auto are = [&](Types expected) { return operands == expected; };
    const size_t count = operands.size();
    switch (at.operation) {
      case kUnbound: return false;
      case kConstant:
      case kScratch:
      case kLaneNumbers:
      case kForTasks:
      case kTask:
      case kThread:
      case kAwaitCopies:
      case kBarrier: return count == 0;
      case kParameter: return at.immediate < std::ssize(kernel_.parameters);
      case kArgument: return at.immediate < kernel_.arguments;
      case kCompute: return ComputeFits(at.opcode, at.type, operands);
      case kNative: return count > 0 && operands[0].lanes == at.type.lanes;
      case kSplat: return are({{at.type.element}});
      case kShuffle:
        return count == 2 && operands[0] == operands[1] &&
               std::ssize(at.selection) == at.type.lanes &&
               std::ranges::max(at.selection) < 2 * operands[0].lanes;
      case kLookUp: return are({{ScalarType::kF32, 16}, {ScalarType::kI32, at.type.lanes}});
      case kAddress: return count == 2 && operands[0].is_pointer && IsInteger(operands[1]);
      case kLoad: return AccessFits(operands, 1, at.type.lanes) || AccessFits(operands, 1, 1);
      case kGather:
        return AccessFits(operands, 2, at.type.lanes) && operands[1].lanes == at.type.lanes;
      case kStore: return count >= 2 && AccessFits(operands, 2, operands[1].lanes);
      case kScatter:
        return count >= 3 && AccessFits(operands, 3, operands[2].lanes) &&
               operands[1].lanes == operands[2].lanes;
      case kAtomic: return count == 2 && operands[0].is_pointer && operands[1].lanes == 1;
      case kCopy: return are({kPointerType, kPointerType});
      case kCopyAsync: return are({kPointerType, kPointerType, kBoolean});
      case kLoadTransposed:
      case kPrefetch: return are({kPointerType});
      case kMatrixMultiply: return are({at.type, kPointerType, kCount, kPointerType, kCount});
      case kMatrixStore: return are({at.type, kPointerType, kCount});
      case kMatrixSums:
      case kVariable:
      case kGet:
      case kReturn:
      case kWarpShuffle: return are({at.type});
      case kSet: return count == 2 && operands[0] == operands[1];
      case kFor: return are({kCount});
      case kWhile:
      case kIf: return are({kBoolean});
      case kCall: return CallFits(at, operands);
      case kCallIf: return count >= 2 && CallFits(at, operands.subspan(2));
      case kArgumentList: return std::ranges::all_of(operands, &ValueType::is_pointer);
      case kLaunch: return are({kPointerType}) && at.callee >= 0 && at.callee < number_;
      case kRunTask:
        return are({kPointerType, {ScalarType::kI64}}) && at.callee >= 0 && at.callee < number_;
      case kMatrixStep:
        return count == 3 && operands[0] == at.type && operands[1].element == operands[2].element;
      case kAmx: return count % 2 == 0 && (count == 0 || operands[0].is_pointer);
      case kMultiplyBlock:
        return count * sizeof(int64_t) == sizeof(BlockProduct) && at.callee >= 0 &&
               at.callee < number_;
    }
    return false;
  }

  absl::Status CheckInstruction(Value value) {
    const Instruction& at = kernel_.instructions[value];
    std::vector<ValueType> operands;
    for (Value operand : at.operands) {
      const bool is_own_condition =
          at.operation == Operation::kWhile && std::ranges::count(at.blocks[0], operand) > 0;
      if (!is_visible_[operand] && !is_own_condition) {
        return Internal("%%%d uses %%%d where it is not visible", value, operand);
      }
      operands.push_back(kernel_.instructions[operand].type);
    }
    if (!TypesFit(at, operands)) {
      return Internal("%%%d is not a valid `%s`", value, Name(at.operation));
    }
    is_visible_[value] = true;  // A loop's counter is visible inside it, and only there.
    for (const std::vector<Value>& block : at.blocks) TENON_RETURN_IF_ERROR(CheckBlock(block));
    is_visible_[value] = at.blocks.empty();
    return absl::OkStatus();
  }

  absl::Status CheckBlock(const std::vector<Value>& block) {
    for (Value value : block) TENON_RETURN_IF_ERROR(CheckInstruction(value));
    for (Value value : block) is_visible_[value] = false;
    return absl::OkStatus();
  }

  const KernelLibrary& library_;
  int number_;
  const Kernel& kernel_;
  std::vector<bool> is_visible_;
};

}  // namespace

absl::Status Verify(const KernelLibrary& library) {
  for (int number = 0; number < library.size(); ++number) {
    TENON_RETURN_IF_ERROR(WithContext(Verifier(library, number).Run(), library[number].symbol));
  }
  return absl::OkStatus();
}

}  // namespace tenon
