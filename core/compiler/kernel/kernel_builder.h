// Writes a Kernel in terms of scalar expressions.
//
// An expression becomes a vector when it depends on the lane axis or on a vector value. Each of its
// nodes is computed once, in the outermost loop that has all of the node's operands, so LLVM is
// left nothing to hoist or share.
#pragma once

#include <tuple>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/hash_table.h"
#include "core/compiler/graph/stage.h"
#include "core/compiler/kernel/kernel.h"
#include "core/compiler/target.h"

namespace tenon {

// What all the kernels of one program are built with.
struct KernelContext {
  ScalarGraph& scalars;
  const Target& target;
  KernelLibrary& library;
  bool optimize = true;  // Otherwise every stage gets the trivial schedule.
};

// Up to this stride, lanes are picked out of a wider load rather than gathered.
inline constexpr int64_t kMaxShuffledStride = 4;

// How many stores, from the first on, together fill the gaps that each leaves along `axis`; or 1.
int InterleavedCount(absl::Span<const Store> stores, int axis);

class KernelBuilder {
 public:
  explicit KernelBuilder(const KernelContext& context) : context_(context), scopes_(1) {}

  const KernelContext& context() const { return context_; }
  ScalarGraph& scalars() const { return context_.scalars; }
  // The tensors that have been used without being bound, which are the kernel's buffers.
  const Tensors& arguments() const { return arguments_; }
  Kernel Finish() &&;

  // Memory. Tensors that the builder makes up have negative numbers.

  TensorId Scratch(ScalarType type, int64_t elements);
  // Keeps the elements of `tensor`, from position `origin` on, in the memory of `scratch`.
  void PlaceIn(TensorId scratch, TensorId tensor, Scalar origin);
  // For a kernel that launches others, which use its scratch memory.
  void ReserveScratch(int64_t bytes);
  // The next parameter of a routine.
  TensorId PointerParameter();
  Scalar Parameter(ScalarType type);

  // Loads in expressions move out of loops, but never out of an If. None crosses a Fence, so put
  // one after writing memory that they will read; or use LoadNow, which reads at this very point.
  void Fence();
  Scalar LoadNow(Scalar load);
  Scalar LoadNow(ScalarType type, TensorId tensor, Scalar position);
  void Store(const tenon::Store& store);
  // Stores whose lanes interleave, as the parts of complex numbers do, become one.
  void StoreAll(absl::Span<const tenon::Store> stores);
  void Store(TensorId tensor, Scalar position, Scalar value);
  void Prefetch(ScalarType type, TensorId tensor, Scalar position);
  Value AddressOf(ScalarType type, TensorId tensor, Scalar position);

  // Values.

  Value Emit(Scalar x);
  // A placeholder for `value`, through which expressions use it.
  Scalar Wrap(Value value, ScalarType type);
  Scalar Lane(int lanes) { return scalars().Axis(kLaneAxis, lanes); }
  // Lane k of the result is lane `selection[k]` of `a` and then `b`, each of `lanes` lanes.
  Scalar Shuffle(Scalar a, Scalar b, int lanes, std::vector<int> selection);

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
  using PureKey = std::tuple<Operation, Opcode, ScalarType, int, Values, int64_t>;

  // A block that is still open, and what must be forgotten when it closes.
  struct Scope {
    std::vector<Value> block;
    std::vector<Scalar> emitted;
    std::vector<PureKey> pure;
  };

  struct Memory {
    Value base;
    Scalar origin;  // The position at `base`; null for 0.
  };

  // An address for lane 0 and a stride between lanes; or else an address and a vector of positions.
  struct Access {
    Value pointer;
    int lanes = 1;
    int64_t stride = 0;
    std::optional<Value> positions;
    int64_t alignment = 0;     // Of the address, in bytes.
    std::vector<int> offsets;  // Of each lane, where one wide load can serve them all.
  };

  int depth() const { return static_cast<int>(scopes_.size()) - 1; }
  const ValueType& TypeOf(Value value) const { return kernel_.instructions[value].type; }
  int DepthOf(const Values& operands) const;
  Value AppendAt(int depth, Instruction instruction);
  Value Append(Instruction instruction) { return AppendAt(depth(), std::move(instruction)); }
  // Appends an instruction without effects as far out as it can go, unless its equal is in scope.
  Value Pure(Instruction instruction);
  void Remember(Scalar x, Value value);
  std::vector<Value> BuildBlock(absl::FunctionRef<void()> body);
  Scalar Counter(Operation operation, int64_t count);
  void UseMatrixSums(Operation operation, Variable sums, absl::Span<const Matrix> matrices);
  void Loop(const Instruction& loop, int64_t extent, absl::FunctionRef<void(Scalar)> body);

  // In emit_values.cc.
  Value Constant(ValueType type, int64_t bits);
  Value Compute(Opcode opcode, ScalarType type, Values operands);
  Value Splat(Value value, int lanes);
  int SplatAlike(Values& values);  // To the most lanes that any has, which it returns.
  Value Cast(Value integer, ScalarType type);
  Value EmitWide(Scalar x);
  ScalarType IndexType(bool is_vector, bool fits_32_bits) const;
  Value ShuffleValues(Value a, Value b, std::vector<int> selection);
  Value EmitNew(Scalar x);
  std::optional<Value> EmitAsLookUp(Scalar x);
  Value EmitSum(Scalar sum);
  Value EmitOnIndices(Opcode opcode, Scalar x);
  Value EmitNative(Scalar x);
  Value EmitCallIf(Scalar x);

  // In emit_memory.cc.
  const Memory& MemoryOf(TensorId tensor);
  Value Offset(Value pointer, Value count, int64_t bytes);
  Access EmitAccess(ScalarType type, TensorId tensor, Scalar position);
  Value OffsetByTerms(Value pointer, const Affine& sum, int64_t bytes);
  Value StridedPositions(const Access& access);
  Value SpreadGuard(Value guard, absl::Span<const int> offsets);
  Scalar Interleave(Scalars vectors, int lanes);
  Value EmitLoad(Scalar load, int least_depth);

  KernelContext context_;
  Kernel kernel_;
  std::vector<int> depths_;  // Of each instruction.
  std::vector<Scope> scopes_;
  HashMap<Scalar, Value> emitted_;
  HashMap<PureKey, Value> pure_;
  std::vector<Scalar> since_fence_;  // Emitted nodes that depend on loads.
  int fence_depth_ = 0;
  int branch_depth_ = 0;  // Of the innermost If.
  HashMap<TensorId, Memory> memory_;
  Tensors arguments_;
  TensorId next_tensor_ = -1;
  int next_axis_ = 1 << 16;  // Beyond those of any stage.
};

}  // namespace tenon
