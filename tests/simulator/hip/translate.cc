#include "tests/simulator/hip/translate.h"

#include <unordered_map>

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/raw_ostream.h"
#include "tests/simulator/common/flow.h"
#include "tests/simulator/common/matrix.h"
#include "tests/simulator/hip/values.h"

namespace tenon::sim::hip {
namespace {

using llvm::cast;
using llvm::dyn_cast;
using llvm::Instruction;

constexpr ScalarType kBool = {1};

// Field 0 is the slot of something that LLVM was told is true.
const Op* Assume(const Op* op, Slot* frame, Thread& thread) {
  if (frame[op->fields[0]] != 0) return Next(op, frame, thread);
  thread.at = op;
  Bug(kLaunchFailed, "undefined: the kernel was compiled for other values");
}

// The fields are the result, the lane to read, this lane's value, and the wave size.
const Op* ReadLane(const Op* op, Slot* frame, Thread& thread) {
  thread.stop.source_lane = frame[op->fields[1]] % op->fields[3];
  thread.stop.value = frame[op->fields[2]];
  thread.stop.lanes = ~uint64_t{0};
  return Halt(op, thread, Stop::kShuffle);
}

// s_barrier only waits: fences on either side are what order the accesses to memory. This looks no
// further than the barrier's basic block.
void CheckFences(const Instruction& barrier) {
  const auto is_fenced = [&](auto step, auto orders) {
    for (const Instruction* at = step(&barrier); at != nullptr; at = step(at)) {
      const auto* fence = dyn_cast<llvm::FenceInst>(at);
      if (fence != nullptr && orders(fence->getOrdering())) return true;
      if (llvm::isa<llvm::LoadInst, llvm::StoreInst, llvm::AtomicRMWInst>(at)) return false;
    }
    return true;
  };
  if (!is_fenced([](const Instruction* at) { return at->getPrevNode(); },
                 llvm::isReleaseOrStronger) ||
      !is_fenced([](const Instruction* at) { return at->getNextNode(); },
                 llvm::isAcquireOrStronger)) {
    Bug(kInvalidImage, "a barrier without a fence orders no access to memory");
  }
}

// The name of an elementwise instruction in operations.h.
std::string OperationName(const Instruction& at) {
  std::string name = at.getOpcodeName();
  if (const auto* compare = dyn_cast<llvm::CmpInst>(&at)) {
    return name + " " + llvm::CmpInst::getPredicateName(compare->getPredicate()).str();
  }
  if (at.isCast() && at.getType()->isFPOrFPVectorTy()) {
    return name + " f" + std::to_string(at.getType()->getScalarSizeInBits());
  }
  return name;
}

const char* OperationName(llvm::AtomicRMWInst::BinOp operation) {
  using Atomic = llvm::AtomicRMWInst;
  switch (operation) {
    case Atomic::Min: return "llvm.smin";
    case Atomic::Max: return "llvm.smax";
    case Atomic::UMin: return "llvm.umin";
    case Atomic::UMax: return "llvm.umax";
    default: return Atomic::getOperationName(operation).data();
  }
}

class Translator {
 public:
  Translator(const llvm::Function& function, int wave_size, DecodedKernel& kernel)
      : function_(function),
        layout_(function.getDataLayout()),
        wave_size_(wave_size),
        kernel_(kernel),
        assembler_(kernel),
        values_(layout_, assembler_) {}

  std::vector<const Instruction*> Run() {
    LoadArguments();
    // In this order every value but a phi's input is defined before it is used.
    const llvm::ReversePostOrderTraversal<const llvm::Function*> order(&function_);
    for (const llvm::BasicBlock* block : order) labels_[block] = assembler_.NewLabel();
    std::vector<const Instruction*> sources;
    for (auto block = order.begin(); block != order.end(); ++block) {
      assembler_.Bind(labels_[*block]);
      next_block_ = block + 1 == order.end() ? nullptr : block[1];
      for (const Instruction& at : **block) {
        try {
          TranslateInstruction(at);
        } catch (const Error& error) {
          Bug(error.code, error.message, " [kernel ", kernel_.name, ", at ", Print(at), "]");
        }
        sources.resize(kernel_.ops.size(), &at);
      }
    }
    assembler_.Finish();
    kernel_.static_shared_bytes = values_.shared_bytes();
    return sources;
  }

 private:
  void LoadArguments() {
    for (const llvm::Argument& argument : function_.args()) {
      const int32_t offset = kernel_.parameters[argument.getArgNo()].offset;
      assembler_.Load({.space = Space::kParameter, .offset = offset, .alignment = 1},
                      values_[&argument]);
    }
  }

  void TranslateInstruction(const Instruction& at) {
    switch (at.getOpcode()) {
      case Instruction::PHI:
      case Instruction::Fence: break;
      case Instruction::Ret: assembler_.Emit(Exit, {}); break;
      case Instruction::Unreachable: assembler_.Emit(Trap, {}); break;
      case Instruction::Br: Branch(cast<llvm::BranchInst>(at)); break;
      case Instruction::Switch: Switch(cast<llvm::SwitchInst>(at)); break;
      case Instruction::Store: Store(cast<llvm::StoreInst>(at)); break;
      default: values_.Define(at, Result(at));
    }
  }

  Scalars Result(const Instruction& at) {
    const auto operand = [&](int i) { return at.getOperand(i); };
    switch (at.getOpcode()) {
      case Instruction::Load: return Load(cast<llvm::LoadInst>(at));
      case Instruction::AtomicRMW: return Update(cast<llvm::AtomicRMWInst>(at));
      case Instruction::AtomicCmpXchg: return Swap(cast<llvm::AtomicCmpXchgInst>(at));
      case Instruction::GetElementPtr: return {Address(cast<llvm::GetElementPtrInst>(at))};
      case Instruction::Call: return Call(cast<llvm::CallInst>(at));
      case Instruction::ExtractElement: return {Extract(values_[operand(0)], operand(1))};
      case Instruction::InsertElement: return Insert(values_[operand(0)], operand(1), operand(2));
      case Instruction::ShuffleVector: return Shuffle(cast<llvm::ShuffleVectorInst>(at));
      case Instruction::ExtractValue: return Field(cast<llvm::ExtractValueInst>(at));
      case Instruction::Freeze: return values_[operand(0)];
      case Instruction::BitCast:
        return assembler_.Reinterpret(values_[operand(0)], values_.TypeOf(at.getType()));
      case Instruction::ZExt:
      case Instruction::PtrToInt:
      case Instruction::IntToPtr: return Resize(values_[operand(0)], at.getType());
      case Instruction::Select:
        return Lanewise("select", at.getType(), {operand(1), operand(2), operand(0)});
      default:
        return Lanewise(OperationName(at), at.getType(),
                        llvm::SmallVector<const llvm::Value*>(at.operand_values()));
    }
  }

  // Arithmetic

  Scalars Lanewise(std::string_view name, llvm::Type* type,
                   llvm::ArrayRef<const llvm::Value*> operands) {
    const auto* vector = dyn_cast<llvm::FixedVectorType>(type);
    Scalars result(vector == nullptr ? 1 : vector->getNumElements());
    for (size_t lane = 0; lane < result.size(); ++lane) {
      llvm::SmallVector<Scalar> inputs;
      for (const llvm::Value* operand : operands) inputs.push_back(values_.Lane(operand, lane));
      result[lane] = assembler_.Compute(name, values_.TypeOf(type), inputs);
    }
    return result;
  }

  Scalars Resize(Scalars lanes, llvm::Type* type) {
    for (Scalar& lane : lanes) lane = assembler_.Resize(lane, values_.TypeOf(type).bits);
    return lanes;
  }

  Scalar Equals(Scalar x, uint64_t number) {
    return assembler_.Compute("icmp eq", kBool, {x, assembler_.Constant(x.type, number)});
  }

  Scalar Select(Scalar condition, Scalar a, Scalar b) {
    return assembler_.Compute("select", a.type, {a, b, condition});
  }

  // Vectors and structures

  Scalar Extract(const Scalars& lanes, const llvm::Value* index) {
    const auto* known = dyn_cast<llvm::ConstantInt>(index);
    if (known != nullptr) return lanes[known->getLimitedValue(lanes.size() - 1)];
    Scalar found = lanes[0];
    for (size_t lane = 1; lane < lanes.size(); ++lane) {
      found = Select(Equals(values_.Lane(index), lane), lanes[lane], found);
    }
    return found;
  }

  Scalars Insert(Scalars lanes, const llvm::Value* element, const llvm::Value* index) {
    const auto* known = dyn_cast<llvm::ConstantInt>(index);
    for (size_t lane = 0; lane < lanes.size(); ++lane) {
      if (known == nullptr) {
        lanes[lane] = Select(Equals(values_.Lane(index), lane), values_.Lane(element), lanes[lane]);
      } else if (known->equalsInt(lane)) {
        lanes[lane] = values_.Lane(element);
      }
    }
    return lanes;
  }

  Scalars Shuffle(const llvm::ShuffleVectorInst& shuffle) {
    const size_t count = values_[shuffle.getOperand(0)].size();
    Scalars lanes;
    for (int source : shuffle.getShuffleMask()) {
      source = std::max(source, 0);  // Any lane will do for poison.
      lanes.push_back(values_.Lane(shuffle.getOperand(source / count), source % count));
    }
    return lanes;
  }

  // The only structures are pairs of a result and a flag.
  Scalars Field(const llvm::ExtractValueInst& extract) {
    const Scalars& pair = values_[extract.getAggregateOperand()];
    const auto middle = pair.begin() + pair.size() / 2;
    return extract.getIndices()[0] == 0 ? Scalars(pair.begin(), middle)
                                        : Scalars(middle, pair.end());
  }

  // Memory

  Scalar Address(const llvm::GetElementPtrInst& address) {
    if (address.getType()->isVectorTy()) Bug(kInvalidImage, "the type is not simulated");
    Scalar sum = values_.Lane(address.getPointerOperand());
    const auto add = [&](Scalar index, uint64_t stride) {
      const Scalar bytes = assembler_.Constant(sum.type, stride);
      sum = assembler_.Compute("getelementptr", sum.type, {index, bytes, sum});
    };
    for (auto step = llvm::gep_type_begin(address); step != llvm::gep_type_end(address); ++step) {
      if (step.isStruct()) Bug(kInvalidImage, "the type is not simulated");
      add(values_.Lane(step.getOperand()), step.getSequentialElementStride(layout_));
    }
    return sum;
  }

  template <typename Accessor>
  Place PlaceOf(const Accessor& access) {
    const unsigned space = access.getPointerAddressSpace();
    if (space != kGlobalAddressSpace && space != kSharedAddressSpace) {
      Bug(kInvalidImage, "address space ", space, " is not simulated");
    }
    return {.space = space == kGlobalAddressSpace ? Space::kGlobal : Space::kShared,
            .base = values_.Lane(access.getPointerOperand()),
            .alignment = static_cast<uint32_t>(std::min<uint64_t>(access.getAlign().value(), 128)),
            .is_atomic = access.isAtomic()};
  }

  template <typename Accessor>
  Scalars Load(const Accessor& access, llvm::Type* type = nullptr) {
    Scalars lanes = values_.New(type == nullptr ? access.getType() : type);
    assembler_.Load(PlaceOf(access), lanes);
    return lanes;
  }

  void Store(const llvm::StoreInst& store) {
    assembler_.Store(PlaceOf(store), values_[store.getValueOperand()]);
  }

  // No other thread runs between an atomic operation's load and its store.
  Scalars Update(const llvm::AtomicRMWInst& update) {
    const Scalar old = Load(update)[0];
    Scalar joined = values_.Lane(update.getValOperand());
    if (update.getOperation() != llvm::AtomicRMWInst::Xchg) {
      joined = assembler_.Compute(OperationName(update.getOperation()), old.type, {old, joined});
    }
    assembler_.Store(PlaceOf(update), {joined});
    return {old};
  }

  Scalars Swap(const llvm::AtomicCmpXchgInst& swap) {
    const Scalar old = Load(swap, swap.getCompareOperand()->getType())[0];
    const Scalar matches =
        assembler_.Compute("icmp eq", kBool, {old, values_.Lane(swap.getCompareOperand())});
    assembler_.Store(PlaceOf(swap), {Select(matches, values_.Lane(swap.getNewValOperand()), old)});
    return {old, matches};
  }

  // Intrinsics

  Scalars Call(const llvm::CallInst& call) {
    const llvm::Intrinsic::ID id = call.getIntrinsicID();
    if (id == llvm::Intrinsic::not_intrinsic) Bug(kInvalidImage, "calls are not simulated");
    const std::string_view name = llvm::Intrinsic::getBaseName(id);
    const llvm::SmallVector<const llvm::Value*> operands(call.args());
    if (name.starts_with("llvm.amdgcn.workitem.id.")) return {Index(call, ReadThreadIndex)};
    if (name.starts_with("llvm.amdgcn.workgroup.id.")) return {Index(call, ReadBlockIndex)};
    if (name.ends_with(".with.overflow")) return WithOverflow(name, call.getType(), operands);
    if (name == "llvm.amdgcn.readlane") return {Exchange(operands[0], values_.Lane(operands[1]))};
    if (name == "llvm.amdgcn.ds.bpermute") {
      const Scalar address = values_.Lane(operands[0]);
      const Scalar two = assembler_.Constant(address.type, 2);
      return {Exchange(operands[1], assembler_.Compute("lshr", address.type, {address, two}))};
    }
    if (name.starts_with("llvm.amdgcn.mfma.") || name.starts_with("llvm.amdgcn.wmma.")) {
      return MultiplyFragments(name, operands);
    }
    if (name == "llvm.amdgcn.s.barrier") {
      CheckFences(call);
      assembler_.Emit(Barrier, {});
      return {};
    }
    if (name == "llvm.assume") {
      assembler_.Emit(Assume, {values_.Lane(operands[0]).slot});
      return {};
    }
    return Lanewise(name, call.getType(), operands);
  }

  // Of the options, only signed factors, no broadcast and no saturation are simulated.
  Scalars MultiplyFragments(std::string_view name, llvm::SmallVector<const llvm::Value*> operands) {
    const auto is = [](uint64_t number) {
      return
          [number](const llvm::Value* x) { return cast<llvm::ConstantInt>(x)->equalsInt(number); };
    };
    if (name.ends_with(".iu8")) {
      if (!is(1)(operands[0]) || !is(1)(operands[2]))
        Bug(kInvalidImage, "the option is not simulated");
      operands = {operands[1], operands[3], operands[4], operands[5]};
    }
    if (!llvm::all_of(llvm::drop_begin(operands, 3), is(0)))
      Bug(kInvalidImage, "the option is not simulated");

    Scalars inputs = assembler_.Reinterpret(values_[operands[0]], {32});
    const int number = FindMatrixInstruction(name, inputs.size());
    if (number < 0) Bug(kInvalidImage, "the instruction is not simulated");
    llvm::append_range(inputs, assembler_.Reinterpret(values_[operands[1]], {32}));
    const int64_t factor_words = std::ssize(inputs);
    llvm::append_range(inputs, values_[operands[2]]);
    Scalars consecutive;
    for (const Scalar& input : inputs) consecutive.push_back(assembler_.New(input.type));
    assembler_.Assign(consecutive, inputs);
    assembler_.Emit(MatrixStep, {assembler_.New({32}).slot, consecutive[0].slot, number});
    return {consecutive.begin() + factor_words, consecutive.end()};
  }

  Scalar Exchange(const llvm::Value* value, Scalar lane) {
    const Scalar own = values_.Lane(value);
    const Scalar other = assembler_.New(own.type);
    assembler_.Emit(ReadLane, {other.slot, lane.slot, own.slot, wave_size_});
    return other;
  }

  // A launch that is larger than the kernel was compiled for is caught here.
  Scalar Index(const llvm::CallInst& call, Handler read) {
    const Scalar index = assembler_.New({32});
    assembler_.Emit(read, {index.slot, call.getCalledFunction()->getName().back() - 'x'});
    std::optional<llvm::ConstantRange> range = call.getRange();
    if (const llvm::MDNode* note = call.getMetadata(llvm::LLVMContext::MD_range)) {
      range = llvm::getConstantRangeFromMetadata(*note);
    }
    if (range.has_value()) {
      const Scalar most = assembler_.Constant(index.type, range->getUnsignedMax().getZExtValue());
      assembler_.Emit(Assume, {assembler_.Compute("icmp ule", kBool, {index, most}).slot});
    }
    return index;
  }

  Scalars WithOverflow(std::string_view name, llvm::Type* pair,
                       llvm::ArrayRef<const llvm::Value*> operands) {
    const std::string_view operation = name.substr(std::size("llvm.s") - 1, 3);
    Scalars result = Lanewise(operation, pair->getStructElementType(0), operands);
    const Scalars flags = Lanewise(name, pair->getStructElementType(1), operands);
    result.insert(result.end(), flags.begin(), flags.end());
    return result;
  }

  // Control flow

  void SetPhis(const llvm::BasicBlock* from, const llvm::BasicBlock* to) {
    Scalars targets;
    Scalars sources;
    for (const llvm::PHINode& phi : to->phis()) {
      llvm::append_range(targets, values_[&phi]);
      llvm::append_range(sources, values_[phi.getIncomingValueForBlock(from)]);
    }
    assembler_.Assign(targets, sources);
  }

  void Go(const llvm::BasicBlock* from, const llvm::BasicBlock* to) {
    SetPhis(from, to);
    if (to != next_block_) assembler_.JumpTo(labels_[to], Jump);
  }

  void GoIf(Scalar condition, bool value, const llvm::BasicBlock* from,
            const llvm::BasicBlock* to) {
    if (to->phis().empty()) {
      assembler_.JumpTo(labels_[to], value ? JumpIf : JumpUnless, condition);
      return;
    }
    const Label otherwise = assembler_.NewLabel();
    assembler_.JumpTo(otherwise, value ? JumpUnless : JumpIf, condition);
    SetPhis(from, to);
    assembler_.JumpTo(labels_[to], Jump);
    assembler_.Bind(otherwise);
  }

  void Branch(const llvm::BranchInst& branch) {
    if (branch.isUnconditional()) return Go(branch.getParent(), branch.getSuccessor(0));
    const int far = branch.getSuccessor(0) == next_block_ ? 1 : 0;
    GoIf(values_.Lane(branch.getCondition()), far == 0, branch.getParent(),
         branch.getSuccessor(far));
    Go(branch.getParent(), branch.getSuccessor(1 - far));
  }

  void Switch(const llvm::SwitchInst& choice) {
    for (const auto& option : choice.cases()) {
      const Scalars matches = Lanewise("icmp eq", llvm::Type::getInt1Ty(choice.getContext()),
                                       {choice.getCondition(), option.getCaseValue()});
      GoIf(matches[0], true, choice.getParent(), option.getCaseSuccessor());
    }
    Go(choice.getParent(), choice.getDefaultDest());
  }

  const llvm::Function& function_;
  const llvm::DataLayout& layout_;
  int wave_size_;
  DecodedKernel& kernel_;
  Assembler assembler_;
  Values values_;
  std::unordered_map<const llvm::BasicBlock*, Label> labels_;
  const llvm::BasicBlock* next_block_ = nullptr;  // The one that needs no jump.
};

}  // namespace

std::vector<const Instruction*> Translate(const llvm::Function& function, int wave_size,
                                          DecodedKernel& kernel) {
  return Translator(function, wave_size, kernel).Run();
}

std::string Print(const Instruction& instruction) {
  std::string text;
  llvm::raw_string_ostream(text) << instruction;
  return llvm::StringRef(text).ltrim().str();
}

}  // namespace tenon::sim::hip
