#include "core/compiler/kernel/kernel_builder.h"

#include "core/compiler/graph/access.h"
#include "core/plan/plan.h"

namespace tenon {
namespace {

using enum Operation;

int BuildScalarRoutine(const KernelContext& context, const Routine& routine) {
  return context.library.Routine(routine.name, [&] {
    KernelBuilder builder(context);
    Rewriter with_parameters;
    for (Scalar parameter : routine.parameters) {
      with_parameters.Bind(parameter, builder.Parameter(parameter.type()));
    }
    builder.Return(with_parameters(routine.result));
    return std::move(builder).Finish();
  });
}

}  // namespace

KernelBuilder::KernelBuilder(const KernelContext& context)
    : context_(context),
      expressions_(context_, writer_,
                   {.emit_load = std::bind_front(&MemoryEmitter::EmitLoad, &memory_),
                    .build_routine = std::bind_front(BuildScalarRoutine, context)}),
      memory_(context_, writer_, expressions_) {}

Kernel KernelBuilder::Finish() && {
  writer_.kernel().arguments = static_cast<int>(arguments().size());
  return std::move(writer_).Finish();
}

TensorId KernelBuilder::Scratch(ScalarType type, int64_t elements) {
  int64_t& taken = writer_.kernel().scratch_bytes;
  const Value scratch = writer_.Pure({kScratch, kPointerType});
  const Value start = writer_.Offset(scratch, writer_.Constant({}, taken), 1);
  const int64_t bytes = elements * ByteSize(type);
  taken += context_.target.gpu ? RoundUp(bytes, kBufferAlignment) : Staggered(bytes);
  return memory_.NewTensorAt(start);
}

Value KernelBuilder::NextParameter(ValueType type) {
  std::vector<ValueType>& parameters = writer_.kernel().parameters;
  parameters.push_back(type);
  return writer_.Pure({kParameter, type, {}, std::ssize(parameters) - 1});
}

TensorId KernelBuilder::PointerParameter() {
  return memory_.NewTensorAt(NextParameter(kPointerType));
}

Scalar KernelBuilder::Parameter(ScalarType type) {
  return Wrap(NextParameter({type == ScalarType::kIndex ? ScalarType::kI64 : type}), type);
}

Scalar KernelBuilder::LoadNow(Scalar load) {
  if (load->opcode != Opcode::kLoad) return load;
  return Wrap(memory_.EmitLoad(load, writer_.depth()), load.type());
}

Scalar KernelBuilder::LoadNow(ScalarType type, TensorId tensor, Scalar position) {
  return LoadNow(LoadAt(type, tensor, position));
}

void KernelBuilder::Store(TensorId tensor, Scalar position, Scalar value) {
  Store(StoreAt(tensor, position, value));
}

void KernelBuilder::Prefetch(ScalarType type, TensorId tensor, Scalar position) {
  writer_.Append({kPrefetch, {}, {AddressOf(type, tensor, position)}});
}

KernelBuilder::Variable KernelBuilder::NewVariable(Scalar initial, int lanes) {
  const Value value = writer_.Splat(expressions_.EmitWide(initial), lanes);
  return {writer_.Append({kVariable, writer_.TypeOf(value), {value}}), initial.type()};
}

Scalar KernelBuilder::Get(Variable variable) {
  return Wrap(writer_.Append({kGet, writer_.TypeOf(variable.slot), {variable.slot}}),
              variable.type);
}

void KernelBuilder::Set(Variable variable, Scalar x) {
  const Value value = expressions_.EmitWide(x);
  writer_.Append(
      {kSet, {}, {variable.slot, writer_.Splat(value, writer_.TypeOf(variable.slot).lanes)}});
}

void KernelBuilder::Loop(Instruction loop, int64_t extent, absl::FunctionRef<void(Scalar)> body) {
  const Scalar axis = scalars().Axis(next_axis_++, extent);
  writer_.Loop(std::move(loop), [&](Value counter) {
    expressions_.InBlock([&] {
      expressions_.Bind(axis, counter);
      body(axis);
    });
  });
}

void KernelBuilder::ForTasks(int64_t tasks, absl::FunctionRef<void(Scalar)> body) {
  writer_.kernel().tasks = tasks;
  if (tasks == 1) return body(scalars().Index(0));
  Loop({kForTasks}, tasks, body);
}

void KernelBuilder::For(Scalar count, absl::FunctionRef<void(Scalar)> body) {
  if (count->range.max <= 1) return If(Lt(0, count), [&] { body(scalars().Index(0)); });
  Loop({kFor, {}, {expressions_.EmitWide(count)}}, count->range.max, body);
}

void KernelBuilder::ForRolled(Scalar count, absl::FunctionRef<void(Scalar)> body) {
  Loop({kFor, {}, {expressions_.EmitWide(count)}, 1}, count->range.max, body);
}

void KernelBuilder::While(absl::FunctionRef<Scalar()> condition, absl::FunctionRef<void()> body) {
  Value holds = 0;
  const auto test = [&] { holds = Emit(condition()); };
  Instruction loop{kWhile};
  loop.blocks.push_back(writer_.Block([&] { expressions_.InBlock(test); }));
  loop.blocks.push_back(writer_.Block([&] { expressions_.InBlock(body); }));
  loop.operands = {holds};
  writer_.Append(std::move(loop));
}

void KernelBuilder::If(Scalar condition, absl::FunctionRef<void()> body) {
  if (IsFalse(condition)) return;
  if (IsTrue(condition)) return body();
  Instruction branch{kIf, {}, {Emit(condition)}};
  branch.blocks.push_back(writer_.Block([&] { expressions_.InBranch(body); }));
  writer_.Append(std::move(branch));
}

void KernelBuilder::Call(int routine, Values arguments) {
  writer_.Append({.operation = kCall, .operands = std::move(arguments), .callee = routine});
}

void KernelBuilder::Return(Scalar x) {
  const Value value = Emit(x);
  writer_.Append({kReturn, writer_.TypeOf(value), {value}});
}

// The callee uses this kernel's scratch memory.
Value KernelBuilder::PrepareCallee(int kernel, Values buffers) {
  int64_t& scratch_bytes = writer_.kernel().scratch_bytes;
  scratch_bytes = std::max(scratch_bytes, context_.library[kernel].scratch_bytes);
  return writer_.Pure({kArgumentList, kPointerType, std::move(buffers)});
}

void KernelBuilder::Launch(int kernel, Values buffers) {
  const Value list = PrepareCallee(kernel, std::move(buffers));
  const int64_t tasks = context_.library[kernel].tasks;
  writer_.Append({.operation = kLaunch, .operands = {list}, .immediate = tasks, .callee = kernel});
}

void KernelBuilder::RunTask(int kernel, Values buffers, Scalar task) {
  const Value list = PrepareCallee(kernel, std::move(buffers));
  writer_.Append(
      {.operation = kRunTask, .operands = {list, expressions_.EmitWide(task)}, .callee = kernel});
}

void KernelBuilder::Copy(Value to, Value from, int64_t bytes) {
  writer_.Append({kCopy, {}, {to, from}, bytes});
}

void KernelBuilder::MultiplyBlock(int tile_routine, Values fields) {
  writer_.Append(
      {.operation = kMultiplyBlock, .operands = std::move(fields), .callee = tile_routine});
}

Scalar KernelBuilder::MatrixStep(MatrixUnit::Id unit, Scalar sums, Scalar row_words,
                                 Scalar column_words) {
  Values operands = {Emit(row_words), Emit(column_words)};
  if (!context_.target.gpu)
    writer_.SplatAlike(operands);  // A GPU's fragments have sizes of their own.
  operands.insert(operands.begin(), Emit(sums));
  const ValueType type = writer_.TypeOf(operands[0]);
  return Wrap(writer_.Append({kMatrixStep, type, std::move(operands), static_cast<int>(unit)}),
              sums.type());
}

KernelBuilder::Variable KernelBuilder::NewMatrixSums(MatrixUnit::Id unit, Scalar initial) {
  const Value value = Emit(initial);
  return {writer_.Append({kMatrixSums, writer_.TypeOf(value), {value}, static_cast<int>(unit)}),
          initial.type()};
}

void KernelBuilder::UseMatrixSums(Operation operation, Variable sums,
                                  absl::Span<const Matrix> matrices) {
  Values operands = {sums.slot};
  for (const Matrix& matrix : matrices) {
    operands.insert(operands.end(), {matrix.corner, writer_.Constant({}, matrix.stride)});
  }
  writer_.Append({operation, writer_.TypeOf(sums.slot), operands,
                  writer_.kernel().instructions[sums.slot].immediate});
}

void KernelBuilder::MultiplyMatrices(Variable sums, Matrix rows, Matrix columns) {
  UseMatrixSums(kMatrixMultiply, sums, {rows, columns});
}

void KernelBuilder::StoreMatrix(Variable sums, Matrix to) {
  UseMatrixSums(kMatrixStore, sums, {to});
}

Scalar KernelBuilder::Amx(AmxStep step, Values operands) {
  constexpr ScalarType kBool = ScalarType::kBool;
  return Wrap(writer_.Append({kAmx, {kBool}, std::move(operands), static_cast<int>(step)}), kBool);
}

Scalar KernelBuilder::Counter(Operation operation, int64_t count) {
  const Scalar axis = scalars().Axis(next_axis_++, count);
  if (count > 1) expressions_.Bind(axis, writer_.Pure({operation, {ScalarType::kI32}}));
  return axis;
}

Scalar KernelBuilder::Task(int64_t tasks) {
  writer_.kernel().tasks = tasks;
  return Counter(kTask, tasks);
}

Scalar KernelBuilder::Thread(int threads) {
  writer_.kernel().threads = threads;
  return Counter(kThread, threads);
}

void KernelBuilder::Barrier() {
  writer_.Append({kBarrier});
  Fence();
}

void KernelBuilder::CopyAsync(Value to, Value from, Scalar guard) {
  writer_.Append({kCopyAsync, {}, {to, from, Emit(guard)}});
}

void KernelBuilder::AwaitCopies(int groups_left) {
  writer_.Append({kAwaitCopies, {}, {}, groups_left});
}

Scalar KernelBuilder::LoadTransposed(Value row) {
  constexpr int kMatrices = 4;
  return Wrap(writer_.Append({kLoadTransposed, {ScalarType::kI32, kMatrices}, {row}}),
              ScalarType::kI32);
}

Scalar KernelBuilder::WarpShuffle(Scalar x, int mask) {
  const Value value = Emit(x);
  return Wrap(writer_.Append({kWarpShuffle, writer_.TypeOf(value), {value}, mask}), x.type());
}

}  // namespace tenon
