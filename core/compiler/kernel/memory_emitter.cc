#include "core/compiler/kernel/memory_emitter.h"

#include <numeric>

#include "core/compiler/graph/access.h"

namespace tenon {
namespace {

using enum Operation;

// Lane k is `first + k * step`.
std::vector<int> Progression(int lanes, int first, int step) {
  std::vector<int> selection(lanes);
  for (int lane = 0; lane < lanes; ++lane) selection[lane] = first + lane * step;
  return selection;
}

// The value of `position` in each lane, if those are constants and lie close together.
std::vector<int> NearOffsets(Scalar position, int lanes) {
  if (position->axes != AxisBit(kLaneAxis) || position->has_loads) return {};
  const int64_t most = kMaxShuffledStride * (lanes - 1);
  if (position->range.max - position->range.min > most) return {};
  std::vector<int> offsets;
  for (int lane = 0; lane < lanes; ++lane) {
    Rewriter at_lane;
    at_lane.Bind(position.graph().Axis(kLaneAxis, lanes), position.graph().Index(lane));
    const Scalar offset = at_lane(position);
    if (!IsConstant(offset) || std::abs(IntegerValue(offset)) > most) return {};
    offsets.push_back(IntegerValue(offset));
  }
  return offsets;
}

}  // namespace

int InterleavedCount(absl::Span<const Store> stores, int axis) {
  const int64_t stride = Stride(Position(stores[0]), axis).value_or(0);
  if (stride < 2 || stride > std::min<int64_t>(kMaxShuffledStride, std::ssize(stores))) return 1;
  for (int i = 0; i < stride; ++i) {
    const Store& store = stores[i];
    const bool follows =
        store.tensor == stores[0].tensor && Position(store) == Position(stores[0]) + i;
    if (!follows || !IsTrue(store.guard) || store.atomic) return 1;
  }
  return static_cast<int>(stride);
}

TensorId MemoryEmitter::NewTensorAt(Value pointer) {
  memory_[next_tensor_] = {pointer};
  return next_tensor_--;
}

void MemoryEmitter::PlaceIn(TensorId holder, TensorId tensor, Scalar origin) {
  const Value base = memory_.at(holder).base;
  memory_[tensor] = {base, origin};
}

const MemoryEmitter::Memory& MemoryEmitter::MemoryOf(TensorId tensor) {
  const auto [entry, is_new] = memory_.try_emplace(tensor);
  if (is_new) {
    entry->second.base = writer_.Pure({kArgument, kPointerType, {}, std::ssize(arguments_)});
    arguments_.push_back(tensor);
  }
  return entry->second;
}

// Outer terms come first, so that partial addresses are hoisted, and the constant last, so that it
// becomes part of the instruction.
Value MemoryEmitter::OffsetByTerms(Value pointer, const Affine& sum, int64_t bytes) {
  std::vector<std::pair<Value, int64_t>> terms;
  for (const Term& term : sum.terms)
    terms.emplace_back(expressions_.EmitWide(term.atom), term.coefficient);
  std::ranges::sort(terms, {}, [&](const auto& term) {
    return std::pair(writer_.DepthOf(term.first), term.first);
  });
  if (sum.constant != 0) terms.emplace_back(writer_.Constant({}, sum.constant), 1);
  for (const auto& [count, elements] : terms)
    pointer = writer_.Offset(pointer, count, elements * bytes);
  return pointer;
}

MemoryEmitter::Access MemoryEmitter::EmitAccess(ScalarType type, TensorId tensor, Scalar position) {
  const Memory memory = MemoryOf(tensor);
  const Affine sum = ToAffine(memory.origin.is_null() ? position : position - memory.origin);
  Access access;
  Affine by_lane;
  Affine uniform{.constant = sum.constant};
  // Only a GPU's buffers are known to be aligned beyond their elements.
  int64_t multiple = context_.target.gpu ? std::gcd(sum.constant, 16 / ByteSize(type)) : 1;
  for (const Term& term : sum.terms) {
    if (const int lanes = writer_.TypeOf(Emit(term.atom)).lanes; lanes > 1) {
      by_lane.terms.push_back(term);
      access.lanes = lanes;
    } else {
      uniform.terms.push_back(term);
      multiple = std::gcd(multiple, term.coefficient);
    }
  }
  access.pointer = OffsetByTerms(memory.base, uniform, ByteSize(type));
  access.alignment = multiple * ByteSize(type);
  if (by_lane.terms.size() == 1 && by_lane.terms[0].atom->opcode == Opcode::kAxis) {
    access.stride = by_lane.terms[0].coefficient;
    if (std::abs(access.stride) <= kMaxShuffledStride) {
      access.offsets = Progression(access.lanes, 0, access.stride);
    }
  } else if (!by_lane.terms.empty()) {
    const Scalar positions = FromAffine(context_.scalars, by_lane);
    access.positions = Emit(positions);
    if (!context_.target.gpu) access.offsets = NearOffsets(positions, access.lanes);
  }
  if (access.stride < 0) access.alignment = ByteSize(type);  // It starts from its last lane.
  return access;
}

Value MemoryEmitter::AddressOf(ScalarType type, TensorId tensor, Scalar position) {
  return EmitAccess(type, tensor, position).pointer;
}

Value MemoryEmitter::StridedPositions(const Access& access) {
  return access.positions ? *access.positions : Emit(Lane(access.lanes) * access.stride);
}

// For each element of a span: whether any lane that reads it has a true guard.
Value MemoryEmitter::SpreadGuard(Value guard, absl::Span<const int> offsets) {
  const int lanes = static_cast<int>(offsets.size());
  std::vector<std::vector<int>> layers;  // Each takes one reader of every element.
  std::vector<int> readers(std::ranges::max(offsets) + 1);
  for (int lane = 0; lane < lanes; ++lane) {
    const int layer = readers[offsets[lane]]++;
    if (layer == std::ssize(layers)) layers.emplace_back(readers.size(), lanes);
    layers[layer][offsets[lane]] = lane;
  }
  std::optional<Value> spread;
  for (std::vector<int>& layer : layers) {
    const Value some =
        writer_.Shuffle(guard, writer_.Constant({ScalarType::kBool, lanes}, 0), std::move(layer));
    spread = spread ? writer_.Compute(Opcode::kOr, ScalarType::kBool, {*spread, some}) : some;
  }
  return *spread;
}

Value MemoryEmitter::EmitLoad(Scalar load, int least_depth) {
  Access access = EmitAccess(load.type(), LoadedTensor(load), Position(load));
  std::optional<Value> guard;
  if (!IsTrue(LoadGuard(load))) guard = Emit(LoadGuard(load));
  const int guard_lanes = guard ? writer_.TypeOf(*guard).lanes : 1;
  const auto append = [&](Operation operation, int lanes, Values operands) {
    if (guard) operands.push_back(operation == kGather ? writer_.Splat(*guard, lanes) : *guard);
    const int at = std::max(least_depth, writer_.DepthOf(operands));
    return writer_.AppendAt(
        at, {operation, {load.type(), lanes}, std::move(operands), access.alignment});
  };
  if (access.lanes == 1 && guard_lanes > 1) {  // One element, if any lane wants it.
    const Value positions = writer_.Constant({ScalarType::kI32, guard_lanes}, 0);
    return append(kGather, guard_lanes, {access.pointer, positions});
  }
  if (access.lanes == 1 || access.stride == 1) return append(kLoad, access.lanes, {access.pointer});
  if (access.offsets.empty()) {
    return append(kGather, access.lanes, {access.pointer, StridedPositions(access)});
  }
  const auto [first, last] = std::ranges::minmax(access.offsets);
  if (first != 0)
    access.pointer =
        writer_.Offset(access.pointer, writer_.Constant({}, first), ByteSize(load.type()));
  for (int& offset : access.offsets) offset -= first;
  if (guard_lanes > 1) guard = SpreadGuard(*guard, access.offsets);
  const Value span = append(kLoad, last - first + 1, {access.pointer});
  if (first == last) return writer_.Splat(span, access.lanes);
  return writer_.Shuffle(span, span, std::move(access.offsets));
}

void MemoryEmitter::EmitStore(const Store& store) {
  if (IsFalse(store.guard)) return;
  const ScalarType type = store.value.type();
  const Access access = EmitAccess(type, store.tensor, Position(store));
  const Value value = writer_.Splat(Emit(store.value), access.lanes);
  const bool is_masked = !IsTrue(store.guard) && writer_.TypeOf(Emit(store.guard)).lanes > 1;
  Instruction write{kStore, {}, {access.pointer, value}, access.alignment};
  if (store.atomic) {
    write = {kAtomic, {}, {access.pointer, value}, 0, *store.atomic};
  } else if (access.stride == -1 && !is_masked) {
    const int last = access.lanes - 1;
    write.operands = {writer_.Offset(access.pointer, writer_.Constant({}, -last), ByteSize(type)),
                      writer_.Shuffle(value, value, Progression(access.lanes, last, -1))};
  } else if (access.lanes > 1 && access.stride != 1) {
    write = {kScatter, {}, {access.pointer, StridedPositions(access), value}};
  }
  if (is_masked) write.operands.push_back(Emit(store.guard));
  const auto append = [&] { writer_.Append(std::move(write)); };
  if (is_masked || IsTrue(store.guard)) return append();
  writer_.Append(
      {.operation = kIf, .operands = {Emit(store.guard)}, .blocks = {writer_.Block(append)}});
}

Scalar MemoryEmitter::Interleave(Scalars vectors, int lanes) {
  const int count = static_cast<int>(vectors.size());
  std::vector<int> selection(static_cast<size_t>(count) * lanes);
  for (int i = 0; i < std::ssize(selection); ++i) selection[i] = i % count * lanes + i / count;
  if (count == 2) return expressions_.Shuffle(vectors[0], vectors[1], lanes, std::move(selection));
  const Scalar first = expressions_.Shuffle(vectors[0], vectors[1], lanes, AxisRange(0, 2 * lanes));
  const Scalar second =
      expressions_.Shuffle(vectors[2], vectors.back(), lanes, AxisRange(0, 2 * lanes));
  return expressions_.Shuffle(first, second, 2 * lanes, std::move(selection));
}

void MemoryEmitter::EmitStores(absl::Span<const Store> stores) {
  for (int count = 0; !stores.empty(); stores.remove_prefix(count)) {
    const Store& first = stores[0];
    count = InterleavedCount(stores, kLaneAxis);
    if (count == 1) {
      EmitStore(first);
      continue;
    }
    const int lanes = EmitAccess(first.value.type(), first.tensor, Position(first)).lanes;
    Scalars values;
    for (const Store& store : stores.first(count)) values.push_back(store.value);
    const Scalar start = Position(first) - Lane(lanes) * count;
    const Scalar interleaved = Interleave(std::move(values), lanes);
    EmitStore(StoreAt(first.tensor, start + Lane(lanes * count), interleaved));
  }
}

}  // namespace tenon
