// Each lane of a vector is a value of its own, as it is a register of its own on a GPU.
#include "plugins/vulkan/spirv/translate.h"

#include <bit>
#include <cstddef>

#include "core/base/status.h"
#include "core/compiler/gpu_block.h"
#include "plugins/vulkan/launch.h"
#include "plugins/vulkan/spirv/arithmetic.h"
#include "plugins/vulkan/spirv/gather_calls.h"
#include "plugins/vulkan/spirv/matrices.h"
#include "plugins/vulkan/spirv/memory.h"

namespace tenon::vulkan {
namespace {

using enum Operation;
using enum ScalarType;

constexpr int kMaxComponents = 4;  // Of a vector in SPIR-V.

// What an instruction has become: one of these three.
struct Translated {
  Words lanes;
  Pointer pointer;
  std::vector<Function::Variable> variables;
};

// What the functions of a module share.
struct Unit {
  const KernelLibrary& library;
  Module module;
  HashMap<int, Id> routines;
  absl::Status status;
};

Id PushConstantsOf(Module& module) {
  const Id field = module.TypeOf(kI64);
  const Id block = module.Type(spv::OpTypeStruct, {field, field});
  module.Decorate(spv::OpDecorate, {block, spv::DecorationBlock});
  module.Decorate(spv::OpMemberDecorate,
                  {block, 0, spv::DecorationOffset, offsetof(PushConstants, arguments)});
  module.Decorate(spv::OpMemberDecorate,
                  {block, 1, spv::DecorationOffset, offsetof(PushConstants, first_task)});
  return module.NewGlobal(block, spv::StorageClassPushConstant);
}

Signature SignatureOf(Module& module, const Kernel& kernel) {
  if (!kernel.is_routine) return {module.Type(spv::OpTypeVoid)};
  Signature signature = {module.TypeOf(kernel.instructions[kernel.body.back()].type.element)};
  for (const ValueType& type : kernel.parameters) {
    signature.parameters.push_back(module.TypeOf(type.element));
  }
  return signature;
}

class Translator {
 public:
  Translator(Unit& unit, const Kernel& kernel)
      : unit_(unit),
        module_(unit.module),
        kernel_(kernel),
        code_(module_, SignatureOf(module_, kernel)),
        memory_(code_, kernel.scratch_bytes),
        push_constants_(kernel.is_routine ? 0 : PushConstantsOf(module_)),
        values_(kernel.instructions.size()) {}

  Id Define() {
    EmitBlock(kernel_.body);
    if (!kernel_.is_routine) return code_.Finish(std::nullopt);
    return code_.Finish(values_[kernel_.body.back()].lanes[0]);
  }

 private:
  // The lanes of an access that one instruction moves.
  struct Piece {
    int first;
    int lanes;
    Pointer pointer;
    Id guard;
  };

  const Words& Lanes(Value value) const { return values_[value].lanes; }
  // A scalar stands for every lane.
  Id Lane(Value value, size_t lane) const { return Lanes(value)[lane % Lanes(value).size()]; }
  ScalarType TypeOf(Value value) const { return kernel_.instructions[value].type.element; }

  std::optional<int64_t> AsConstant(Value value) const {
    const Instruction& at = kernel_.instructions[value];
    return at.operation == kConstant ? std::optional(at.immediate) : std::nullopt;
  }

  static Translated ForEachLane(int lanes, absl::FunctionRef<Id(int lane)> make) {
    Translated value;
    for (int lane = 0; lane < lanes; ++lane) value.lanes.push_back(make(lane));
    return value;
  }

  Words OperandsInLane(absl::Span<const Value> operands, int lane) const {
    Words ids;
    for (Value operand : operands) ids.push_back(Lane(operand, lane));
    return ids;
  }

  // The module is worthless after this, and the zeros only let its translation end.
  Translated Refuse(const Instruction& at, absl::string_view what) {
    unit_.status.Update(Internal("%s: SPIR-V has no `%s` for it", kernel_.symbol, what));
    return {Words(at.type.lanes, code_.Constant(at.type.element, 0))};
  }

  Id PushConstant(uint32_t field) {
    const Id type = module_.PointerTo(module_.TypeOf(kI64), spv::StorageClassPushConstant);
    const Id pointer = code_.Emit(spv::OpAccessChain, type, {push_constants_, code_.Word(field)});
    return code_.Emit(spv::OpLoad, kI64, {pointer});
  }

  Pointer Argument(int64_t number) {
    const Pointer entry = memory_.Advance({PushConstant(0)}, number * sizeof(uint64_t));
    const Pointer start = {memory_.Load(entry, kI64, 1, code_.Constant(kBool, 1))[0]};
    if (!module_.architecture().has_eager_loads) return start;
    // A load from an address that may differ between threads is made only by those that run it.
    return memory_.Advance(start, VaryingZero(), kI32, /*bytes=*/1);
  }

  // Zero, though for all that the driver can tell each thread has another value. A task's number
  // has no bits in its upper half.
  Id VaryingZero() {
    module_.Require(spv::CapabilityGroupNonUniform);
    const Id upper = code_.Emit(spv::OpShiftRightLogical, kI64, {PushConstant(1), code_.Word(32)});
    return code_.Emit(
        spv::OpBitwiseAnd, kI32,
        {Resize(code_, upper, kI64, kI32), ReadBuiltIn(spv::BuiltInSubgroupLocalInvocationId)});
  }

  Id ReadBuiltIn(spv::BuiltIn which, int lanes = 1) {
    const Id type = module_.TypeOf(kI32, lanes);
    return code_.Emit(spv::OpLoad, type, {module_.BuiltIn(which, type)});
  }

  Id Task() {
    const Id in_dispatch =
        code_.Emit(spv::OpCompositeExtract, kI32, {ReadBuiltIn(spv::BuiltInWorkgroupId, 3), 0});
    return code_.Emit(spv::OpIAdd, kI32, {Resize(code_, PushConstant(1), kI64, kI32), in_dispatch});
  }

  // Vulkan does not say how threads fill subgroups, so they are numbered by their subgroups.
  Id Thread() {
    const int size = module_.architecture().subgroup_size;
    if (kernel_.threads % size != 0) return ReadBuiltIn(spv::BuiltInLocalInvocationIndex);
    module_.Require(spv::CapabilityGroupNonUniform);
    const Id first =
        code_.Emit(spv::OpIMul, kI32, {ReadBuiltIn(spv::BuiltInSubgroupId), code_.Word(size)});
    return code_.Emit(spv::OpIAdd, kI32,
                      {first, ReadBuiltIn(spv::BuiltInSubgroupLocalInvocationId)});
  }

  void Barrier() {
    const uint32_t semantics =
        spv::MemorySemanticsAcquireReleaseMask | spv::MemorySemanticsUniformMemoryMask |
        spv::MemorySemanticsWorkgroupMemoryMask | spv::MemorySemanticsMakeAvailableMask |
        spv::MemorySemanticsMakeVisibleMask;
    const Id block = code_.Word(spv::ScopeWorkgroup);
    code_.Do(spv::OpControlBarrier, {block, block, code_.Word(semantics)});
  }

  Id WarpShuffle(Id x, ScalarType type, int64_t distance) {
    module_.Require(spv::CapabilityGroupNonUniformShuffle);
    Words words = ToWords(code_, x, type);
    for (Id& word : words) {
      word = code_.Emit(spv::OpGroupNonUniformShuffleXor, kI32,
                        {code_.Word(spv::ScopeSubgroup), word, code_.Word(distance)});
    }
    return FromWords(code_, words, type);
  }

  Translated EmitCompute(const Instruction& at) {
    const Translated value = ForEachLane(at.type.lanes, [&](int lane) {
      return Compute(code_, at.opcode, TypeOf(at.operands.back()), at.type.element,
                     OperandsInLane(at.operands, lane));
    });
    return value.lanes[0] != 0 ? value : Refuse(at, Name(at.opcode));
  }

  Translated EmitShuffle(const Instruction& at) const {
    const int lanes = Lanes(at.operands[0]).size();
    return ForEachLane(at.type.lanes, [&](int lane) {
      return Lane(at.operands[at.selection[lane] / lanes], at.selection[lane] % lanes);
    });
  }

  // `operands` lacks the value of a store. Consecutive lanes under one guard move together as far
  // as their alignment allows.
  std::vector<Piece> Pieces(const Instruction& access, const ValueType& type,
                            const Values& operands) {
    const bool has_positions = access.operation == kGather || access.operation == kScatter;
    const bool has_guard = operands.size() > (has_positions ? 2 : 1);
    const bool lanes_differ = has_positions || (has_guard && Lanes(operands.back()).size() > 1);
    const int64_t size = ByteSize(type.element);
    const int64_t aligned =
        std::clamp<int64_t>(access.immediate & -access.immediate, size, kWidestAccessBytes);
    const int widest = lanes_differ ? 1 : std::min<int>(aligned / size, kMaxComponents);
    const Pointer base = values_[operands[0]].pointer;
    std::vector<Piece> pieces;
    for (int first = 0; first < type.lanes; first += pieces.back().lanes) {
      const int lanes = std::min<int>(std::bit_floor<uint32_t>(type.lanes - first), widest);
      const Pointer pointer =
          has_positions ? memory_.Advance(base, Lane(operands[1], first), TypeOf(operands[1]), size)
                        : memory_.Advance(base, first * size);
      const Id guard = has_guard ? Lane(operands.back(), first) : code_.Constant(kBool, 1);
      pieces.push_back({first, lanes, pointer, guard});
    }
    return pieces;
  }

  Translated EmitLoad(const Instruction& load) {
    Translated value;
    for (const Piece& piece : Pieces(load, load.type, load.operands)) {
      const Words some = memory_.Load(piece.pointer, load.type.element, piece.lanes, piece.guard);
      value.lanes.insert(value.lanes.end(), some.begin(), some.end());
    }
    return value;
  }

  void EmitStore(const Instruction& store) {
    const int value_operand = store.operation == kStore ? 1 : 2;
    const Value value = store.operands[value_operand];
    const ValueType& type = kernel_.instructions[value].type;
    Values others = store.operands;
    others.erase(others.begin() + value_operand);
    for (const Piece& piece : Pieces(store, type, others)) {
      const Operands lanes = Operands(Lanes(value)).subspan(piece.first, piece.lanes);
      memory_.Store(piece.pointer, type.element, lanes, piece.guard);
    }
  }

  void EmitAtomic(const Instruction& at) {
    const Value value = at.operands[1];
    if (memory_.Atomic(values_[at.operands[0]].pointer, at.opcode, TypeOf(value), Lane(value, 0))) {
      return;
    }
    Refuse(at, Name(at.operation));
  }

  Translated EmitVariable(const Instruction& at) {
    Translated value;
    for (Id initial : Lanes(at.operands[0])) {
      value.variables.push_back(code_.NewVariable(module_.TypeOf(at.type.element), initial));
    }
    return value;
  }

  void EmitSet(const Instruction& at) {
    const std::vector<Function::Variable>& variables = values_[at.operands[0]].variables;
    for (size_t lane = 0; lane < variables.size(); ++lane) {
      code_.Set(variables[lane], Lane(at.operands[1], lane));
    }
  }

  CooperativeUnit UnitOf(const Instruction& at) {
    return {code_, static_cast<MatrixUnit::Id>(at.immediate)};
  }

  SharedMatrix MatrixAt(const Instruction& at, int operand) {
    return {memory_.SharedWord(values_[at.operands[operand]].pointer),
            code_.Word(*AsConstant(at.operands[operand + 1]))};
  }

  void UseMatrixSums(const Instruction& at) {
    const Function::Variable sums = values_[at.operands[0]].variables[0];
    const SharedMatrix first = MatrixAt(at, 1);
    if (at.operation == kMatrixStore) return UnitOf(at).Store(sums, first);
    UnitOf(at).Multiply(sums, first, MatrixAt(at, 3));
  }

  // A GPU counts faster in 32 bits, so that is done wherever the count is known to fit.
  void EmitFor(Value id, const Instruction& loop) {
    const std::optional<int64_t> known = AsConstant(loop.operands[0]);
    const bool is_short = known && *known >= 0 && *known <= INT32_MAX;
    const ScalarType type = is_short ? kI32 : TypeOf(loop.operands[0]);
    const Id count = is_short ? code_.Word(*known) : Lane(loop.operands[0], 0);
    const auto body = [&](Id step) {
      values_[id].lanes = {Resize(code_, step, type, loop.type.element)};
      EmitBlock(loop.blocks[0]);
    };
    const bool is_rolled = loop.immediate == 1;
    code_.For(type, count, body,
              is_rolled ? spv::LoopControlDontUnrollMask : spv::LoopControlMaskNone);
  }

  void EmitWhile(const Instruction& loop) {
    const auto condition = [&] {
      EmitBlock(loop.blocks[0]);
      return Lane(loop.operands[0], 0);
    };
    code_.While(condition, [&] { EmitBlock(loop.blocks[1]); });
  }

  Id Routine(int number) {
    if (!unit_.routines.contains(number)) {
      const Id id = Translator(unit_, unit_.library[number]).Define();
      unit_.routines.emplace(number, id);
    }
    return unit_.routines.at(number);
  }

  Words ArgumentsOf(const Instruction& call, int lane) const {
    return OperandsInLane(absl::MakeConstSpan(call.operands).subspan(2), lane);
  }

  Translated EmitCallIf(const Instruction& at) {
    const Id routine = Routine(at.callee);
    const Id type = module_.TypeOf(at.type.element);
    return ForEachLane(at.type.lanes, [&](int lane) {
      const auto call = [&] { return code_.Call(routine, type, ArgumentsOf(at, lane)); };
      return code_.Choose(Lane(at.operands[0], lane), type, call, Lane(at.operands[1], lane));
    });
  }

  Translated EmitValue(const Instruction& at) {
    const auto [type, lanes, is_pointer] = at.type;
    const Value first = at.operands.empty() ? 0 : at.operands[0];
    switch (at.operation) {
      case kConstant: return {Words(lanes, code_.Constant(type, at.immediate))};
      case kParameter: return {{code_.parameter(at.immediate)}};
      case kArgument: return {.pointer = Argument(at.immediate)};
      case kScratch: return {.pointer = {code_.Word(0), /*is_shared=*/true}};
      case kTask: return {{Resize(code_, Task(), kI32, type)}};
      case kThread: return {{Resize(code_, Thread(), kI32, type)}};
      case kCompute: return EmitCompute(at);
      case kSplat: return {Words(lanes, Lane(first, 0))};
      case kLaneNumbers: return ForEachLane(lanes, [&](int lane) { return code_.Word(lane); });
      case kShuffle: return EmitShuffle(at);
      case kWarpShuffle: return {{WarpShuffle(Lane(first, 0), type, at.immediate)}};
      case kAddress:
        return {.pointer = memory_.Advance(values_[first].pointer, Lane(at.operands[1], 0),
                                           TypeOf(at.operands[1]), at.immediate)};
      case kLoad:
      case kGather: return EmitLoad(at);
      case kVariable: return EmitVariable(at);
      case kGet:
        return ForEachLane(lanes, [&](int i) { return code_.Get(values_[first].variables[i]); });
      case kMatrixSums: return {.variables = {UnitOf(at).NewSums(Lane(first, 0))}};
      case kCallIf: return EmitCallIf(at);
      case kReturn: return values_[first];
      default: return Refuse(at, Name(at.operation));
    }
  }

  // The calls of one routine, which are always made, in all their lanes.
  void EmitCalls(const Values& calls) {
    std::vector<Words> arguments;
    for (Value call : calls) {
      const Instruction& at = kernel_.instructions[call];
      for (int lane = 0; lane < at.type.lanes; ++lane) arguments.push_back(ArgumentsOf(at, lane));
    }
    const int callee = kernel_.instructions[calls[0]].callee;
    const Words results =
        CallForEach(code_, Routine(callee), SignatureOf(module_, unit_.library[callee]), arguments);
    auto next = results.begin();
    for (Value call : calls) {
      const int lanes = kernel_.instructions[call].type.lanes;
      values_[call].lanes.assign(next, next + lanes);
      next += lanes;
    }
  }

  void EmitInstruction(Value id) {
    const Instruction& at = kernel_.instructions[id];
    switch (at.operation) {
      case kStore:
      case kScatter: EmitStore(at); break;
      case kAtomic: EmitAtomic(at); break;
      case kSet: EmitSet(at); break;
      case kMatrixMultiply:
      case kMatrixStore: UseMatrixSums(at); break;
      case kBarrier: Barrier(); break;
      case kFor: EmitFor(id, at); break;
      case kWhile: EmitWhile(at); break;
      case kIf: code_.If(Lane(at.operands[0], 0), [&] { EmitBlock(at.blocks[0]); }); break;
      default: values_[id] = EmitValue(at);
    }
  }

  void EmitBlock(const std::vector<Value>& block) {
    for (const Values& group : GatherCalls(kernel_, block)) {
      if (AlwaysCalls(kernel_, kernel_.instructions[group[0]])) {
        EmitCalls(group);
      } else {
        EmitInstruction(group[0]);
      }
    }
  }

  Unit& unit_;
  Module& module_;
  const Kernel& kernel_;
  Function code_;
  MemoryAccess memory_;
  const Id push_constants_;
  std::vector<Translated> values_;
};

}  // namespace

absl::StatusOr<std::string> Translate(const KernelLibrary& library, const Kernel& kernel,
                                      const Architecture& architecture) {
  Unit unit = {library, Module(architecture)};
  const Id entry = Translator(unit, kernel).Define();
  TENON_RETURN_IF_ERROR(unit.status);
  return unit.module.Finish(entry, kernel.symbol, kernel.threads);
}

}  // namespace tenon::vulkan
