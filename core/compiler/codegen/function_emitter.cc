#include "core/compiler/codegen/function_emitter.h"

#include <numeric>

#include "core/compiler/codegen/llvm_values.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

namespace tenon {
namespace {

// A loop's properties follow a reference to their own node.
void ForbidUnrolling(llvm::Instruction& back_edge) {
  llvm::LLVMContext& context = back_edge.getContext();
  llvm::Metadata* rule =
      llvm::MDNode::get(context, llvm::MDString::get(context, "llvm.loop.unroll.disable"));
  llvm::MDNode* loop = llvm::MDNode::getDistinct(context, {nullptr, rule});
  loop->replaceOperandWith(0, loop);
  back_edge.setMetadata(llvm::LLVMContext::MD_loop, loop);
}

}  // namespace

FunctionEmitter::FunctionEmitter(const KernelLibrary& library, llvm::Function* function)
    : library_(library), function_(function), ir_(NewBlock()) {}

absl::Status FunctionEmitter::Define(const Kernel& kernel) {
  std::vector<llvm::Value*> parameters;
  for (llvm::Argument& parameter : function_->args()) parameters.push_back(&parameter);
  llvm::Value* result = Inline(kernel, parameters);
  result == nullptr ? ir_.CreateRetVoid() : ir_.CreateRet(result);
  if (!status_.ok() || variables_.empty()) return status_;
  llvm::DominatorTree dominators(*function_);
  llvm::PromoteMemToReg(variables_, dominators);
  return absl::OkStatus();
}

llvm::Value* FunctionEmitter::Inline(const Kernel& kernel, Operands parameters) {
  Frame caller = std::exchange(
      frame_, {&kernel, parameters, std::vector<llvm::Value*>(kernel.instructions.size())});
  EmitBlock(kernel.body);
  llvm::Value* result = ReturnedType(kernel) ? frame_.values[kernel.body.back()] : nullptr;
  frame_ = std::move(caller);
  return result;
}

llvm::BasicBlock* FunctionEmitter::NewBlock() {
  return llvm::BasicBlock::Create(function_->getContext(), "", function_);
}

llvm::AllocaInst* FunctionEmitter::OnStack(llvm::Type* type) {
  llvm::BasicBlock& entry = function_->getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
}

llvm::Value* FunctionEmitter::NewVariable(llvm::Value* initial) {
  ir_.CreateStore(initial, variables_.emplace_back(OnStack(initial->getType())));
  return variables_.back();
}

void FunctionEmitter::If(llvm::Value* condition, absl::FunctionRef<void()> body,
                         llvm::MDNode* weights) {
  if (condition == ir_.getTrue()) return body();
  llvm::BasicBlock* taken = NewBlock();
  llvm::BasicBlock* after = NewBlock();
  ir_.CreateCondBr(condition, taken, after, weights);
  ir_.SetInsertPoint(taken);
  body();
  ir_.CreateBr(after);
  ir_.SetInsertPoint(after);
}

void FunctionEmitter::For(llvm::Value* begin, llvm::Value* end, LoopBody body, bool stays_rolled) {
  If(ir_.CreateICmpSLT(begin, end), [&] {
    llvm::BasicBlock* before = ir_.GetInsertBlock();
    llvm::BasicBlock* top = NewBlock();
    ir_.CreateBr(top);
    ir_.SetInsertPoint(top);
    llvm::PHINode* counter = ir_.CreatePHI(end->getType(), 2);
    body(counter);
    llvm::Value* next = ir_.CreateNSWAdd(counter, llvm::ConstantInt::get(end->getType(), 1));
    counter->addIncoming(begin, before);
    counter->addIncoming(next, ir_.GetInsertBlock());
    llvm::BasicBlock* after = NewBlock();
    llvm::Instruction* again = ir_.CreateCondBr(ir_.CreateICmpNE(next, end), top, after);
    if (stays_rolled) ForbidUnrolling(*again);
    ir_.SetInsertPoint(after);
  });
}

void FunctionEmitter::While(absl::FunctionRef<llvm::Value*()> condition,
                            absl::FunctionRef<void()> body) {
  llvm::BasicBlock* test = NewBlock();
  ir_.CreateBr(test);
  ir_.SetInsertPoint(test);
  llvm::Value* holds = condition();
  llvm::BasicBlock* taken = NewBlock();
  llvm::BasicBlock* after = NewBlock();
  ir_.CreateCondBr(holds, taken, after);
  ir_.SetInsertPoint(taken);
  body();
  ir_.CreateBr(test);
  ir_.SetInsertPoint(after);
}

// Each turn moves every vector down a lane: a GPU cannot pick a register by a run-time number.
llvm::Value* FunctionEmitter::CallEachLane(const Kernel& routine, llvm::FixedVectorType* type,
                                           Operands arguments) {
  std::vector<int> next_lanes(type->getNumElements());
  std::iota(next_lanes.begin(), next_lanes.end(), 1);
  std::vector<llvm::Value*> queues;
  for (llvm::Value* argument : arguments) queues.push_back(NewVariable(argument));
  llvm::Value* results = NewVariable(llvm::Constant::getNullValue(type));
  For(ir_.getInt32(0), ir_.getInt32(next_lanes.size()), [&](llvm::Value*) {
    std::vector<llvm::Value*> firsts;
    for (size_t i = 0; i < queues.size(); ++i) {
      llvm::Value* queue = ir_.CreateLoad(arguments[i]->getType(), queues[i]);
      firsts.push_back(ir_.CreateExtractElement(queue, uint64_t{0}));
      ir_.CreateStore(ir_.CreateShuffleVector(queue, queue, next_lanes), queues[i]);
    }
    llvm::Value* result = ir_.CreateInsertElement(type, Call(routine, firsts), uint64_t{0});
    llvm::Value* earlier = ir_.CreateLoad(type, results);
    ir_.CreateStore(ir_.CreateShuffleVector(earlier, result, next_lanes), results);
  });
  return ir_.CreateLoad(type, results);
}

llvm::Value* FunctionEmitter::EmitCallIf(const Kernel& routine, Operands operands) {
  llvm::Value* condition = operands[0];
  llvm::Value* otherwise = operands[1];
  const Operands arguments = operands.drop_front(2);
  auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(otherwise->getType());
  llvm::Value* result = NewVariable(otherwise);
  const auto call = [&] {
    if (vector == nullptr) return Call(routine, arguments);
    return ir_.CreateSelect(condition, CallEachLane(routine, vector, arguments), otherwise);
  };
  llvm::MDNode* rarely = llvm::MDBuilder(ir_.getContext()).createBranchWeights(1, 1 << 20);
  If(vector ? AnyLane(condition) : condition, [&] { ir_.CreateStore(call(), result); }, rarely);
  return ir_.CreateLoad(otherwise->getType(), result);
}

llvm::Value* FunctionEmitter::EmitInstruction(Value id, const Instruction& at, Operands operands) {
  using enum Operation;
  const auto loop_body = [&](llvm::Value* counter) {
    frame_.values[id] = counter;
    EmitBlock(at.blocks[0]);
  };
  const auto loop_condition = [&] {
    EmitBlock(at.blocks[0]);
    return frame_.values[at.operands[0]];
  };
  switch (at.operation) {
    case kParameter: return frame_.parameters[at.immediate];
    case kVariable: return NewVariable(operands[0]);
    case kGet: return ir_.CreateLoad(LlvmType(ir_.getContext(), at.type), operands[0]);
    case kSet: return ir_.CreateStore(operands[1], operands[0]);
    case kCall: return Call(library_[at.callee], operands);
    case kCallIf: return EmitCallIf(library_[at.callee], operands);
    case kReturn: return operands[0];
    case kForTasks: ForTasks(loop_body); break;
    case kFor:
      For(llvm::Constant::getNullValue(operands[0]->getType()), operands[0], loop_body,
          at.immediate == 1);
      break;
    case kWhile: While(loop_condition, [&] { EmitBlock(at.blocks[1]); }); break;
    case kIf: If(operands[0], [&] { EmitBlock(at.blocks[0]); }); break;
    default: {
      const absl::StatusOr<llvm::Value*> value = EmitOperation(at, operands);
      status_.Update(value.status());
      return value.ok() ? *value : llvm::PoisonValue::get(LlvmType(ir_.getContext(), at.type));
    }
  }
  return nullptr;
}

void FunctionEmitter::EmitBlock(const std::vector<Value>& block) {
  for (Value id : block) {
    const Instruction& instruction = kernel().instructions[id];
    llvm::SmallVector<llvm::Value*, 4> operands;
    for (Value operand : instruction.operands) operands.push_back(frame_.values[operand]);
    llvm::Value* value = EmitInstruction(id, instruction, operands);
    frame_.values[id] = value;
  }
}

}  // namespace tenon
