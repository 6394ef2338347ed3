// The ops that move elements to places known at compile time.
#include <algorithm>

#include "core/compiler/lower/ops.h"

namespace tenon::lower {
namespace {

// A concatenation looks at each operand for each element. Past this many operands it is written in
// pieces instead, each of which ends at this many operands or elements.
constexpr int kMaxSelectedOperands = 8;
constexpr int64_t kPieceElements = 4096;

Array ConcatenateBySelecting(ArrayBuilder& arrays, absl::Span<const Array> operands, int axis) {
  if (operands.size() == 1) return operands[0];
  Shape shape = operands[0].shape;
  for (const Array& operand : operands.subspan(1)) shape.dims[axis] += operand.dims()[axis];
  return arrays.Map(shape, [&](const Index& index) {
    Stored element{};
    int64_t start = 0;
    for (const Array& operand : operands) {
      const int64_t size = operand.dims()[axis];
      Index source = index;
      source[axis] = index[axis] - start;
      const Stored loaded = arrays.Load(operand, source, InBounds(source[axis], size));
      element = start == 0 ? loaded : Choose(Lt(index[axis], start), element, loaded);
      start += size;
    }
    return element;
  });
}

Array ConcatenateInPieces(ArrayBuilder& arrays, const Shape& shape,
                          absl::Span<const Array> operands, int axis) {
  // The pieces of a small result become Maps, which need something to start from.
  Array result = Product(shape.dims) <= kPieceElements
                     ? arrays.Zeros(shape)
                     : Array{shape, arrays.graph().Uninitialized(PartTypes({shape}))};
  Index start = arrays.Origin(shape.rank());
  while (!operands.empty()) {
    int count = 0;
    int64_t elements = 0;
    while (count < operands.size() && count < kMaxSelectedOperands && elements < kPieceElements) {
      elements += Product(operands[count++].dims());
    }
    const Array piece = ConcatenateBySelecting(arrays, operands.first(count), axis);
    result = arrays.Overwrite(result, piece, start);
    start[axis] = start[axis] + piece.dims()[axis];
    operands.remove_prefix(count);
  }
  return result;
}

// Short runs of equal operands, as in a stack along the last axis, share cache lines in the result.
bool ShouldInterleave(absl::Span<const Array> operands, int axis) {
  constexpr int kMaxOperands = 64;
  constexpr int64_t kLongestRun = 128;
  const Dims& dims = operands[0].dims();
  return operands.size() <= kMaxOperands &&
         Product(absl::MakeSpan(dims).subspan(axis)) <= kLongestRun &&
         std::ranges::all_of(operands, [&](const Array& x) { return x.dims() == dims; });
}

// One pass, in which each point places an element of every operand.
Array ConcatenateByInterleaving(ArrayBuilder& arrays, const Shape& shape,
                                absl::Span<const Array> operands, int axis) {
  return arrays.Generate(shape, operands[0].dims(), [&](const Index& index) {
    ArrayBuilder::Placed elements;
    Index place = index;
    for (const Array& operand : operands) {
      elements.emplace_back(place, arrays.Load(operand, index));
      place[axis] = place[axis] + operand.dims()[axis];
    }
    return elements;
  });
}

// The arrays that `op` joins, but for empty ones. JAX joins many arrays as a tree of
// concatenations, so one that would be written in pieces only to be copied gives its own.
Arrays Concatenated(Scope& scope, const hlo::Op& op, int axis) {
  Arrays operands;
  for (hlo::ValueId value : op.operands) {
    const hlo::Op* producer = scope.PrivateProducer(value);
    Arrays parts;
    if (producer != nullptr && producer->kind == OpKind::kConcatenate &&
        producer->attributes.Int("dimension") == axis &&
        producer->operands.size() > kMaxSelectedOperands) {
      parts = Concatenated(scope, *producer, axis);
    }
    if (parts.empty() || ShouldInterleave(parts, axis)) parts = scope.Lookup({value});
    operands.insert(operands.end(), parts.begin(), parts.end());
  }
  std::erase_if(operands, [](const Array& operand) { return operand.empty(); });
  return operands;
}

}  // namespace

Array LowerBroadcast(const Site& site) {
  const Array& operand = site.operands[0];
  return site.arrays.Map(site.results[0], [&](const Index& index) {
    return site.arrays.Load(operand, Index(index.end() - operand.rank(), index.end()));
  });
}

Array Broadcast(ArrayBuilder& arrays, const Array& operand, const Dims& axes, const Dims& dims) {
  if (operand.dims() == dims && std::ranges::is_sorted(axes)) return operand;
  return arrays.Map({operand.type(), dims}, [&](const Index& index) {
    Index source = arrays.Origin(operand.rank());
    for (int axis = 0; axis < operand.rank(); ++axis) {
      if (operand.dims()[axis] != 1) source[axis] = index[axes[axis]];
    }
    return arrays.Load(operand, source);
  });
}

Array LowerBroadcastInDim(const Site& site) {
  return Broadcast(site.arrays, site.operands[0], site.Ints("broadcast_dimensions"),
                   site.results[0].dims);
}

Array LowerReshape(const Site& site) {
  return site.arrays.Reshape(site.operands[0], site.results[0].dims);
}

Array LowerTranspose(const Site& site) {
  return site.arrays.Transpose(site.operands[0], site.Ints("permutation"));
}

Array LowerReverse(const Site& site) {
  const Array& operand = site.operands[0];
  const Dims axes = site.Ints("dimensions");
  return site.arrays.Map(operand.shape, [&](Index index) {
    for (int64_t axis : axes) index[axis] = operand.dims()[axis] - 1 - index[axis];
    return site.arrays.Load(operand, index);
  });
}

Array LowerSlice(const Site& site) {
  const Array& operand = site.operands[0];
  if (operand.shape == site.results[0]) return operand;
  const Dims starts = site.Ints("start_indices");
  const Dims strides = site.Ints("strides");
  return site.arrays.Map(site.results[0], [&](Index index) {
    for (int axis = 0; axis < index.size(); ++axis) {
      index[axis] = index[axis] * strides[axis] + starts[axis];
    }
    return site.arrays.Load(operand, index);
  });
}

Array LowerPad(const Site& site) {
  ArrayBuilder& arrays = site.arrays;
  const Array& operand = site.operands[0];
  const Dims low = site.Ints("edge_padding_low");
  const Dims interior = site.Ints("interior_padding");
  return arrays.Map(site.results[0], [&](const Index& index) {
    Index source;
    Scalar inside = arrays.scalars().Bool(true);
    for (int axis = 0; axis < index.size(); ++axis) {
      const Position at = Unpad(index[axis], low[axis], interior[axis] + 1, operand.dims()[axis]);
      source.push_back(at.index);
      inside = inside & at.guard;
    }
    return Choose(inside, arrays.Load(operand, source, inside), arrays.LoadOnly(site.operands[1]));
  });
}

Array LowerConcatenate(const Site& site) {
  const int axis = site.Int("dimension");
  const Arrays operands = Concatenated(site.scope, site.op, axis);
  if (operands.empty()) return site.arrays.Zeros(site.results[0]);
  if (operands.size() <= kMaxSelectedOperands) {
    return ConcatenateBySelecting(site.arrays, operands, axis);
  }
  if (ShouldInterleave(operands, axis)) {
    return ConcatenateByInterleaving(site.arrays, site.results[0], operands, axis);
  }
  return ConcatenateInPieces(site.arrays, site.results[0], operands, axis);
}

}  // namespace tenon::lower
