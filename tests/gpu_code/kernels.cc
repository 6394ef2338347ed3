#include "tests/gpu_code/kernels.h"

#include "core/base/status.h"
#include "core/compiler/codegen/generate.h"

namespace tenon {
namespace {

using enum Operation;
using enum ScalarType;

constexpr ScalarType kTypes[] = {kBool, kI8, kI16, kI32, kI64, kF32, kF64};

int OperandCount(Opcode opcode) {
  using enum Opcode;
  if (opcode == kFma) return 3;
  const bool is_unary =
      (opcode >= kNeg && opcode <= kRoundEven) || opcode == kPopCount || opcode == kLeadingZeros;
  return is_unary ? 1 : 2;
}

std::vector<Opcode> OpcodesFor(ScalarType type) {
  using enum Opcode;
  if (type == kBool) return {kAnd, kOr, kXor, kEq, kLtU};
  if (IsFloat(type)) {
    return {kAdd,   kSub,  kMul,   kDiv,       kMin, kMax, kNeg, kAbs, kSqrt,
            kFloor, kCeil, kTrunc, kRoundEven, kFma, kEq,  kNe,  kLt,  kLe};
  }
  return {kAdd,  kSub,  kMul,          kDiv, kDivU, kRem, kRemU, kMin, kMax,
          kMinU, kMaxU, kNeg,          kAbs, kAnd,  kOr,  kXor,  kShl, kShr,
          kShrU, kEq,   kLeadingZeros, kNe,  kLt,   kLe,  kLtU,  kLeU, kPopCount};
}

Kernel Arithmetic(ValueType type) {
  KernelWriter writer;
  const Values values = {writer.Load(type), writer.Load(type), writer.Load(type)};
  for (Opcode opcode : OpcodesFor(type.element)) {
    const bool compares = opcode >= Opcode::kEq;
    const Values operands(values.begin(), values.begin() + OperandCount(opcode));
    writer.Store(
        writer.Add({kCompute, {compares ? kBool : type.element, type.lanes}, operands, 0, opcode}));
  }
  for (ScalarType to : absl::MakeConstSpan(kTypes).subspan(1)) {
    for (Opcode opcode : {Opcode::kConvert, Opcode::kConvertU}) {
      writer.Store(writer.Add({kCompute, {to, type.lanes}, {values[0]}, 0, opcode}));
    }
  }
  return writer.kernel;
}

Kernel Memory(ScalarType element) {
  KernelWriter writer;
  const Value scalar_guard = writer.Load({kBool});
  for (int lanes : {3, 16 / ByteSize(element)}) {
    writer.Store(writer.Load({element, lanes}, 16, scalar_guard), 16);
  }
  const ValueType type{element, 3};
  const Value mask = writer.Load({kBool, 3});
  const Value positions = writer.Load({kI32, 3});
  writer.Store(writer.Load(type, 16, mask), 16, mask);
  const Value gathered = writer.Add({kGather, type, {writer.input, positions, mask}});
  writer.Add({kScatter, {}, {writer.output, positions, gathered, mask}});
  return writer.kernel;
}

Kernel Cooperation(ScalarType element) {
  using enum Opcode;
  KernelWriter writer;
  writer.kernel.scratch_bytes = 48 << 10;
  const Value scratch = writer.Add({kScratch, kPointerType});
  const Value exchanged = writer.Add({kWarpShuffle, {element}, {writer.Load({element})}, 16});
  writer.Add({kStore, {}, {writer.Address(scratch), exchanged}});
  writer.Add({kBarrier});
  const Value shared = writer.Add({Operation::kLoad, {element}, {scratch}});
  writer.Store(shared);
  if (BitWidth(element) < 32) return writer.kernel;
  for (Opcode opcode : {kAdd, kMin, kMax, kMinU, kMaxU, kAnd, kOr, kXor}) {
    if (IsFloat(element) && opcode != kAdd) break;
    for (Value buffer : {writer.output, scratch}) {
      writer.Add({kAtomic, {}, {writer.Address(buffer), shared}, 0, opcode});
    }
  }
  return writer.kernel;
}

Kernel RareCall(KernelLibrary& library, int lanes) {
  const int root = library.Routine("root", [] {
    return Kernel{.parameters = {{kF32}},
                  .instructions = {{kParameter, {kF32}},
                                   {kCompute, {kF32}, {0}, 0, Opcode::kSqrt},
                                   {kReturn, {kF32}, {1}}},
                  .body = {0, 1, 2}};
  });
  KernelWriter writer;
  const Value x = writer.Load({kF32, lanes});
  const Value condition = writer.Load({kBool, lanes});
  writer.Store(writer.Add({.operation = kCallIf,
                           .type = {kF32, lanes},
                           .operands = {condition, x, x},
                           .callee = root}));
  return writer.kernel;
}

}  // namespace

KernelWriter::KernelWriter()
    : input(Add({kArgument, kPointerType, {}, 0})),
      output(Add({kArgument, kPointerType, {}, 1})),
      thread_(Add({kCompute, {}, {Add({kTask}), Add({kThread})}, 0, Opcode::kAdd})) {}

Value KernelWriter::Add(Instruction instruction) {
  kernel.body.push_back(static_cast<Value>(kernel.instructions.size()));
  kernel.instructions.push_back(std::move(instruction));
  return kernel.body.back();
}

Value KernelWriter::Address(Value buffer) {
  const Value place = Add({kConstant, {}, {}, std::ssize(kernel.instructions)});
  return Add(
      {kAddress, kPointerType, {Add({kAddress, kPointerType, {buffer, thread_}, 32}), place}, 32});
}

Value KernelWriter::Load(ValueType type, int alignment, Value guard) {
  Instruction load{kLoad, type, {Address(input)}, alignment};
  if (guard >= 0) load.operands.push_back(guard);
  return Add(std::move(load));
}

void KernelWriter::Store(Value value, int alignment, Value guard) {
  Instruction store{kStore, {}, {Address(output), value}, alignment};
  if (guard >= 0) store.operands.push_back(guard);
  Add(std::move(store));
}

KernelLibrary EveryOperation() {
  KernelLibrary library;
  for (ScalarType element : kTypes) {
    library.Add(Arithmetic({element, 1}));
    library.Add(Arithmetic({element, 2}));
    library.Add(Memory(element));
    library.Add(Cooperation(element));
  }
  for (int lanes : {1, 3, 4}) library.Add(RareCall(library, lanes));
  return library;
}

absl::StatusOr<std::string> CompileOne(Kernel kernel, const absl::StatusOr<Target>& target) {
  TENON_RETURN_IF_ERROR(target.status());
  KernelLibrary library;
  library.Add(std::move(kernel));
  TENON_ASSIGN_OR_RETURN(std::vector<std::string> objects, GenerateCode(library, *target, 1));
  return objects.at(0);
}

}  // namespace tenon
