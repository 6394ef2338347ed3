// Writes a Kernel in terms of scalar expressions: its loops, variables, calls and memory.
//
// Each node of an expression is computed once, in the outermost loop that has all of its operands,
// so LLVM is left nothing to hoist or share.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "core/compiler/graph/stage.h"
#include "core/compiler/kernel/context.h"
#include "core/compiler/kernel/expression_emitter.h"
#include "core/compiler/kernel/instruction_writer.h"
#include "core/compiler/kernel/memory_emitter.h"

namespace tenon {

class KernelBuilder {
 public:
  explicit KernelBuilder(const KernelContext& context);
  KernelBuilder(const KernelBuilder&) = delete;

  const KernelContext& context() const { return context_; }
  ScalarGraph& scalars() const { return context_.scalars; }
  // The tensor of each of the kernel's buffers.
  const Tensors& arguments() const { return memory_.arguments(); }
  Kernel Finish() &&;

  // Memory. MemoryEmitter and ExpressionEmitter describe the calls that go straight to them.

  TensorId Scratch(ScalarType type, int64_t elements);
  void PlaceIn(TensorId scratch, TensorId tensor, Scalar origin) {
    memory_.PlaceIn(scratch, tensor, origin);
  }
  // The next parameter of a routine.
  TensorId PointerParameter();
  Scalar Parameter(ScalarType type);

  // Loads in expressions move out of loops, but never out of an If. None crosses a Fence, so put
  // one after writing memory that they will read; or use LoadNow, which reads at this very point.
  void Fence() { expressions_.Fence(); }
  Scalar LoadNow(Scalar load);
  Scalar LoadNow(ScalarType type, TensorId tensor, Scalar position);
  void Store(const tenon::Store& store) { memory_.EmitStore(store); }
  void Store(TensorId tensor, Scalar position, Scalar value);
  void StoreAll(absl::Span<const tenon::Store> stores) { memory_.EmitStores(stores); }
  void Prefetch(ScalarType type, TensorId tensor, Scalar position);
  Value AddressOf(ScalarType type, TensorId tensor, Scalar position) {
    return memory_.AddressOf(type, tensor, position);
  }

  // Values.

  Value Emit(Scalar x) { return expressions_.Emit(x); }
  Scalar Wrap(Value value, ScalarType type) { return expressions_.Wrap(value, type); }
  Scalar Lane(int lanes) const { return scalars().Axis(kLaneAxis, lanes); }
  Scalar Shuffle(Scalar a, Scalar b, int lanes, std::vector<int> selection) {
    return expressions_.Shuffle(a, b, lanes, std::move(selection));
  }

  struct Variable {
    Value slot;
    ScalarType type;
  };
  Variable NewVariable(Scalar initial, int lanes = 1);
  Scalar Get(Variable variable);
  void Set(Variable variable, Scalar x);

  // Control.

  // Makes the kernel's tasks; `body` gets the task's number.
  void ForTasks(int64_t tasks, absl::FunctionRef<void(Scalar)> body);
  void For(Scalar count, absl::FunctionRef<void(Scalar)> body);
  // For a loop that would take too many registers if it were unrolled.
  void ForRolled(Scalar count, absl::FunctionRef<void(Scalar)> body);
  void While(absl::FunctionRef<Scalar()> condition, absl::FunctionRef<void()> body);
  void If(Scalar condition, absl::FunctionRef<void()> body);
  void Call(int routine, Values arguments);
  void Return(Scalar x);
  void Launch(int kernel, Values buffers);
  void RunTask(int kernel, Values buffers, Scalar task);
  void Copy(Value to, Value from, int64_t bytes);
  void MultiplyBlock(int tile_routine, Values fields);
  Scalar MatrixStep(MatrixUnit::Id unit, Scalar sums, Scalar row_words, Scalar column_words);
  // The result is that of kRequest.
  Scalar Amx(AmxStep step, Values operands);

  // For GPUs. The first two set the kernel's size, and return this block's or thread's number.

  Scalar Task(int64_t tasks);
  Scalar Thread(int threads);
  void Barrier();
  // The value of `x` in the thread whose number is this one's xor `mask`.
  Scalar WarpShuffle(Scalar x, int mask);
  void CopyAsync(Value to, Value from, Scalar guard);
  void AwaitCopies(int groups_left);
  Scalar LoadTransposed(Value row);

  // For a cooperative matrix unit. Only these may use the variable.
  struct Matrix {
    Value corner;
    int stride;  // In words.
  };
  Variable NewMatrixSums(MatrixUnit::Id unit, Scalar initial);
  void MultiplyMatrices(Variable sums, Matrix rows, Matrix columns);
  void StoreMatrix(Variable sums, Matrix to);

 private:
  Value NextParameter(ValueType type);
  Value PrepareCallee(int kernel, Values buffers);
  Scalar Counter(Operation operation, int64_t count);
  void UseMatrixSums(Operation operation, Variable sums, absl::Span<const Matrix> matrices);
  void Loop(Instruction loop, int64_t extent, absl::FunctionRef<void(Scalar)> body);

  const KernelContext context_;
  InstructionWriter writer_;
  ExpressionEmitter expressions_;
  MemoryEmitter memory_;
  int next_axis_ = 1 << 16;  // Beyond those of any stage.
};

}  // namespace tenon
