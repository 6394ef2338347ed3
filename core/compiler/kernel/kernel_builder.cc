// KernelBuilder: scopes, variables and control flow.
#include "core/compiler/kernel/kernel_builder.h"

namespace tenon {

using enum Operation;

Kernel KernelBuilder::Finish() && {
  kernel_.arguments = static_cast<int>(arguments_.size());
  kernel_.body = std::move(scopes_[0].block);
  return std::move(kernel_);
}

int KernelBuilder::DepthOf(const Values& operands) const {
  int deepest = 0;
  for (Value operand : operands) deepest = std::max(deepest, depths_[operand]);
  return deepest;
}

// A loop joins its block only once it is complete, so whatever is hoisted comes before it.
Value KernelBuilder::AppendAt(int depth, Instruction instruction) {
  const auto value = static_cast<Value>(kernel_.instructions.size());
  kernel_.instructions.push_back(std::move(instruction));
  depths_.push_back(depth);
  scopes_[depth].block.push_back(value);
  return value;
}

Value KernelBuilder::Pure(Instruction instruction) {
  PureKey key{instruction.operation,  instruction.opcode,   instruction.type.element,
              instruction.type.lanes, instruction.operands, instruction.immediate};
  const auto [entry, is_new] = pure_.try_emplace(key);
  if (is_new) {
    const int at = DepthOf(instruction.operands);
    entry->second = AppendAt(at, std::move(instruction));
    scopes_[at].pure.push_back(std::move(key));
  }
  return entry->second;
}

void KernelBuilder::Remember(Scalar x, Value value) {
  emitted_[x] = value;
  scopes_[depths_[value]].emitted.push_back(x);
  if (x->has_loads) since_fence_.push_back(x);
}

void KernelBuilder::Fence() {
  for (Scalar x : std::exchange(since_fence_, {})) emitted_.erase(x);
  fence_depth_ = depth();
}

Scalar KernelBuilder::Wrap(Value value, ScalarType type) {
  const Scalar placeholder = scalars().Placeholder(type);
  Remember(placeholder, value);
  return placeholder;
}

Scalar KernelBuilder::Parameter(ScalarType type) {
  const ValueType declared{type == ScalarType::kIndex ? ScalarType::kI64 : type};
  kernel_.parameters.push_back(declared);
  return Wrap(Pure({kParameter, declared, {}, std::ssize(kernel_.parameters) - 1}), type);
}

KernelBuilder::Variable KernelBuilder::NewVariable(Scalar initial, int lanes) {
  const Value value = Splat(EmitWide(initial), lanes);
  return {Append({kVariable, TypeOf(value), {value}}), initial.type()};
}

Scalar KernelBuilder::Get(Variable variable) {
  return Wrap(Append({kGet, TypeOf(variable.slot), {variable.slot}}), variable.type);
}

void KernelBuilder::Set(Variable variable, Scalar x) {
  const Value value = EmitWide(x);
  Append({kSet, {}, {variable.slot, Splat(value, TypeOf(variable.slot).lanes)}});
}

std::vector<Value> KernelBuilder::BuildBlock(absl::FunctionRef<void()> body) {
  scopes_.emplace_back();
  body();
  Scope scope = std::move(scopes_.back());
  scopes_.pop_back();
  for (Scalar x : scope.emitted) emitted_.erase(x);
  for (const PureKey& key : scope.pure) pure_.erase(key);
  fence_depth_ = std::min(fence_depth_, depth());
  return std::move(scope.block);
}

void KernelBuilder::Loop(const Instruction& loop, int64_t extent,
                         absl::FunctionRef<void(Scalar)> body) {
  const auto counter = static_cast<Value>(kernel_.instructions.size());
  kernel_.instructions.push_back(loop);
  depths_.push_back(depth() + 1);
  std::vector<Value> block = BuildBlock([&] {
    const Scalar axis = scalars().Axis(next_axis_++, extent);
    Remember(axis, counter);
    body(axis);
  });
  kernel_.instructions[counter].blocks.push_back(std::move(block));
  scopes_.back().block.push_back(counter);
}

void KernelBuilder::ForTasks(int64_t tasks, absl::FunctionRef<void(Scalar)> body) {
  kernel_.tasks = tasks;
  if (tasks == 1) return body(scalars().Index(0));
  Loop({kForTasks}, tasks, body);
}

void KernelBuilder::For(Scalar count, absl::FunctionRef<void(Scalar)> body) {
  if (count->range.max <= 1) return If(Lt(0, count), [&] { body(scalars().Index(0)); });
  Loop({kFor, {}, {EmitWide(count)}}, count->range.max, body);
}

void KernelBuilder::ForRolled(Scalar count, absl::FunctionRef<void(Scalar)> body) {
  Loop({kFor, {}, {EmitWide(count)}, 1}, count->range.max, body);
}

void KernelBuilder::While(absl::FunctionRef<Scalar()> condition, absl::FunctionRef<void()> body) {
  Value holds = 0;
  std::vector<Value> test = BuildBlock([&] { holds = Emit(condition()); });
  Append({.operation = kWhile, .operands = {holds}, .blocks = {std::move(test), BuildBlock(body)}});
}

void KernelBuilder::If(Scalar condition, absl::FunctionRef<void()> body) {
  if (IsFalse(condition)) return;
  if (IsTrue(condition)) return body();
  Instruction branch{kIf, {}, {Emit(condition)}};
  const int outer = std::exchange(branch_depth_, depth() + 1);
  branch.blocks.push_back(BuildBlock(body));
  branch_depth_ = outer;
  Append(std::move(branch));
}

void KernelBuilder::Call(int routine, Values arguments) {
  Append({.operation = kCall, .operands = std::move(arguments), .callee = routine});
}

void KernelBuilder::Return(Scalar x) {
  const Value value = Emit(x);
  Append({kReturn, TypeOf(value), {value}});
}

void KernelBuilder::Launch(int kernel, Values buffers) {
  const Kernel& callee = context_.library[kernel];
  ReserveScratch(callee.scratch_bytes);
  const Value list = Pure({kArgumentList, kPointerType, std::move(buffers)});
  Append({.operation = kLaunch, .operands = {list}, .immediate = callee.tasks, .callee = kernel});
}

void KernelBuilder::Copy(Value to, Value from, int64_t bytes) {
  Append({kCopy, {}, {to, from}, bytes});
}

void KernelBuilder::MultiplyBlock(int tile_routine, Values fields) {
  Append({.operation = kMultiplyBlock, .operands = std::move(fields), .callee = tile_routine});
}

Scalar KernelBuilder::MatrixStep(MatrixUnit::Id unit, Scalar sums, Scalar row_words,
                                 Scalar column_words) {
  Values operands = {Emit(row_words), Emit(column_words)};
  if (!context_.target.gpu) SplatAlike(operands);  // A GPU's fragments have sizes of their own.
  operands.insert(operands.begin(), Emit(sums));
  const ValueType type = TypeOf(operands[0]);
  return Wrap(Append({kMatrixStep, type, std::move(operands), static_cast<int>(unit)}),
              sums.type());
}

KernelBuilder::Variable KernelBuilder::NewMatrixSums(MatrixUnit::Id unit, Scalar initial) {
  const Value value = Emit(initial);
  return {Append({kMatrixSums, TypeOf(value), {value}, static_cast<int>(unit)}), initial.type()};
}

void KernelBuilder::UseMatrixSums(Operation operation, Variable sums,
                                  absl::Span<const Matrix> matrices) {
  Values operands = {sums.slot};
  for (const Matrix& matrix : matrices) {
    operands.insert(operands.end(), {matrix.corner, Constant({}, matrix.stride)});
  }
  Append({operation, TypeOf(sums.slot), operands, kernel_.instructions[sums.slot].immediate});
}

void KernelBuilder::MultiplyMatrices(Variable sums, Matrix rows, Matrix columns) {
  UseMatrixSums(kMatrixMultiply, sums, {rows, columns});
}

void KernelBuilder::StoreMatrix(Variable sums, Matrix to) {
  UseMatrixSums(kMatrixStore, sums, {to});
}

Scalar KernelBuilder::Amx(AmxStep step, Values operands) {
  constexpr ScalarType kBool = ScalarType::kBool;
  return Wrap(Append({kAmx, {kBool}, std::move(operands), static_cast<int>(step)}), kBool);
}

Scalar KernelBuilder::Counter(Operation operation, int64_t count) {
  const Scalar axis = scalars().Axis(next_axis_++, count);
  if (count > 1) Remember(axis, Pure({operation, {ScalarType::kI32}}));
  return axis;
}

Scalar KernelBuilder::Task(int64_t tasks) {
  kernel_.tasks = tasks;
  return Counter(kTask, tasks);
}

Scalar KernelBuilder::Thread(int threads) {
  kernel_.threads = threads;
  return Counter(kThread, threads);
}

void KernelBuilder::Barrier() {
  Append({kBarrier});
  Fence();
}

void KernelBuilder::CopyAsync(Value to, Value from, Scalar guard) {
  Append({kCopyAsync, {}, {to, from, Emit(guard)}});
}

void KernelBuilder::AwaitCopies(int groups_left) { Append({kAwaitCopies, {}, {}, groups_left}); }

Scalar KernelBuilder::LoadTransposed(Value row) {
  constexpr int kMatrices = 4;
  return Wrap(Append({kLoadTransposed, {ScalarType::kI32, kMatrices}, {row}}), ScalarType::kI32);
}

Scalar KernelBuilder::WarpShuffle(Scalar x, int mask) {
  const Value value = Emit(x);
  return Wrap(Append({kWarpShuffle, TypeOf(value), {value}, mask}), x.type());
}

}  // namespace tenon
