// The ops that read or write at positions that are computed at run time.
#include <algorithm>
#include <optional>

#include "core/compiler/lower/ops.h"

namespace tenon::lower {
namespace {

bool Contains(const Dims& axes, int64_t axis) { return std::ranges::count(axes, axis) > 0; }

// Where a box of `dims` begins in operand 0, given one start per axis from operand `first` on.
Index ClampedStart(const Site& site, int first, const Dims& dims) {
  Index start;
  for (int axis = 0; axis < dims.size(); ++axis) {
    const int64_t last = site.operands[0].dims()[axis] - dims[axis];
    start.push_back(site.arrays.LoadIndex(site.operands[first + axis], {}, 0, last));
  }
  return start;
}

// The dimension numbers that gather and scatter share. They tie each point of a space (gather's
// result, or scatter's updates) to an element of the operand.
struct Windows {
  Dims window_axes;     // Of the space. Its other axes choose a vector of starts.
  Dims collapsed_axes;  // Of the operand, as are the next two.
  Dims batch_axes;
  Dims start_axes;
  Dims index_batch_axes;  // Of the indices, as is the next.
  int64_t vector_axis = 0;
};

enum class OutOfBounds {
  kClamp,  // A window is moved until it fits.
  kAllow,  // An element that is out of bounds stays so.
};

// An element of the operand, and whether all of the window that holds it is in bounds.
struct WindowElement {
  Index index;
  Scalar window_fits;
};

WindowElement Locate(ArrayBuilder& arrays, const Windows& windows, const Dims& operand,
                     const Array& indices, const Dims& space, const Index& point,
                     OutOfBounds out_of_bounds) {
  Index index = arrays.Origin(operand.size());
  Scalar window_fits = arrays.scalars().Bool(true);
  Dims extents(operand.size(), 1);
  auto window_axis = windows.window_axes.begin();
  for (int axis = 0; axis < operand.size(); ++axis) {
    if (Contains(windows.collapsed_axes, axis) || Contains(windows.batch_axes, axis)) continue;
    index[axis] = point[*window_axis];
    extents[axis] = space[*window_axis++];
  }

  Index entry;  // Into `indices`.
  for (int axis = 0; axis < point.size(); ++axis) {
    if (!Contains(windows.window_axes, axis)) entry.push_back(point[axis]);
  }
  const bool has_vector_axis = windows.vector_axis < indices.rank();
  if (has_vector_axis) entry.insert(entry.begin() + windows.vector_axis, Scalar());

  for (int i = 0; i < windows.batch_axes.size(); ++i) {
    index[windows.batch_axes[i]] = entry[windows.index_batch_axes[i]];
  }
  for (int i = 0; i < windows.start_axes.size(); ++i) {
    const int64_t axis = windows.start_axes[i];
    if (has_vector_axis) entry[windows.vector_axis] = arrays.scalars().Index(i);
    const Interval range = out_of_bounds == OutOfBounds::kClamp
                               ? Interval{0, operand[axis] - extents[axis]}
                               : Interval{-extents[axis], operand[axis]};
    const Scalar start = arrays.LoadIndex(indices, entry, range.min, range.max);
    index[axis] = index[axis] + start;
    window_fits = window_fits & InBounds(start, operand[axis] - extents[axis] + 1);
  }
  return {index, window_fits};
}

// Whether the shapes alone keep a scatter's windows apart: there is one for each batch.
bool HasOneWindowPerBatch(const Windows& windows, const Array& indices) {
  for (int axis = 0; axis < indices.rank(); ++axis) {
    if (axis == windows.vector_axis || Contains(windows.index_batch_axes, axis)) continue;
    if (indices.dims()[axis] > 1) return false;
  }
  return true;
}

Collisions CollisionsOf(const Site& site, const Windows& windows, const Array& indices) {
  if (site.op.attributes.Bool("unique_indices") || HasOneWindowPerBatch(windows, indices)) {
    return Collisions::kNone;
  }
  // Windows with different starts overlap, unless they are one element wide where they move. With
  // several starts, a window that is out of bounds could stand between two that collide.
  const bool are_apart =
      windows.start_axes.size() == 1 && Contains(windows.collapsed_axes, windows.start_axes[0]);
  return are_apart && site.op.attributes.Bool("indices_are_sorted") ? Collisions::kNeighbours
                                                                    : Collisions::kAny;
}

}  // namespace

Array LowerDynamicSlice(const Site& site) {
  const Dims& dims = site.results[0].dims;
  return site.arrays.Slice(site.operands[0], ClampedStart(site, 1, dims), dims);
}

Array LowerDynamicUpdateSlice(const Site& site) {
  const Array& update = site.operands[1];
  return site.arrays.Overwrite(site.operands[0], update, ClampedStart(site, 2, update.dims()));
}

Lowered LowerRealDynamicSlice(const Site& site) {
  ArrayBuilder& arrays = site.arrays;
  const Array& operand = site.operands[0];
  const Shape& shape = site.results[0];
  const Dims strides = site.Ints("strides");  // Set by ResolveSizes.
  if (strides.size() != shape.rank()) return site.Refuse("its strides must follow from constants");
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (strides[axis] < 1 ||
        __int128{shape.dims[axis] - 1} * strides[axis] >= operand.dims()[axis]) {
      return Invalid("%s: a stride of %d along dimension %d of %s does not give %s",
                     Describe(site.op), strides[axis], axis, ToString(operand.shape),
                     ToString(shape));
    }
  }
  return Arrays{arrays.Map(shape, [&](Index index) {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const int64_t last = operand.dims()[axis] - 1 - (shape.dims[axis] - 1) * strides[axis];
      index[axis] = index[axis] * strides[axis] +
                    arrays.LoadIndex(site.operands[1], {arrays.scalars().Index(axis)}, 0, last);
    }
    return arrays.Load(operand, index);
  })};
}

Array PadAtRunTime(ArrayBuilder& arrays, const Array& operand, const Stored& padding,
                   const Dims& dims, AxisAmount low, AxisAmount interior) {
  if (operand.empty()) return arrays.Fill(dims, padding);
  return arrays.Map({operand.type(), dims}, [&](Index index) {
    Scalar inside = arrays.scalars().Bool(true);
    for (int axis = 0; axis < index.size(); ++axis) {
      const int64_t size = operand.dims()[axis];
      const Scalar dilated = Convert(index[axis], ScalarType::kI64) - low(axis);
      const Scalar step = Max(interior(axis) + 1, 1);
      const Scalar source = dilated / step;
      inside = inside & LtU(source, size) & Eq(source * step, dilated);
      index[axis] = ClampedIndex(source, /*is_signed=*/true, 0, size - 1);
    }
    return Choose(inside, arrays.Load(operand, index), padding);
  });
}

Array LowerDynamicPad(const Site& site) {
  ArrayBuilder& arrays = site.arrays;
  const auto amounts = [&](int operand) {
    return [&, operand](int axis) {
      const Stored amount = arrays.Load(site.operands[operand], {arrays.scalars().Index(axis)});
      return ConvertElement(amount, ElementType::kI64).parts[0];
    };
  };
  return PadAtRunTime(arrays, site.operands[0], arrays.LoadOnly(site.operands[1]),
                      site.results[0].dims, amounts(2), amounts(4));
}

Array LowerGather(const Site& site) {
  const Array& operand = site.operands[0];
  const Shape& shape = site.results[0];
  if (operand.empty()) return site.arrays.Zeros(shape);
  const Windows windows{
      .window_axes = site.Ints("offset_dims"),
      .collapsed_axes = site.Ints("collapsed_slice_dims"),
      .batch_axes = site.Ints("operand_batching_dims"),
      .start_axes = site.Ints("start_index_map"),
      .index_batch_axes = site.Ints("start_indices_batching_dims"),
      .vector_axis = site.Int("index_vector_dim"),
  };
  return site.arrays.Map(shape, [&](const Index& point) {
    return site.arrays.Load(operand, Locate(site.arrays, windows, operand.dims(), site.operands[1],
                                            shape.dims, point, OutOfBounds::kClamp)
                                         .index);
  });
}

Array LowerIndexSelect(const Site& site) {
  const Array& operand = site.operands[0];
  const Array& indices = site.operands[1];
  if (operand.empty()) return site.arrays.Zeros(site.results[0]);
  const int axis = site.Int("dim");
  const int batch = site.Int("batch_dims");
  return site.arrays.Map(site.results[0], [&](Index index) {
    const auto first = index.begin() + axis;
    const auto last = first + (indices.rank() - batch);
    Index entry(index.begin(), index.begin() + batch);
    entry.insert(entry.end(), first, last);
    index.insert(index.erase(first, last),
                 site.arrays.LoadIndex(indices, entry, 0, operand.dims()[axis] - 1));
    return site.arrays.Load(operand, index);
  });
}

Lowered LowerScatter(const Site& site) {
  ArrayBuilder& arrays = site.arrays;
  const int count = site.results.size();
  const Array& indices = site.operands[count];
  Arrays inputs;
  Arrays updates;
  for (int i = 0; i < count; ++i) {
    inputs.push_back(arrays.Convert(site.operands[i], site.results[i].type));
    updates.push_back(arrays.Convert(site.operands[count + 1 + i], site.results[i].type));
  }
  TENON_ASSIGN_OR_RETURN(std::optional<Combiner> combiner, MakeCombiner(site, site.op.regions[0]));
  if (combiner->results == combiner->right) combiner.reset();
  if (inputs[0].empty()) return inputs;

  const Windows windows{
      .window_axes = site.Ints("update_window_dims"),
      .collapsed_axes = site.Ints("inserted_window_dims"),
      .batch_axes = site.Ints("input_batching_dims"),
      .start_axes = site.Ints("scatter_dims_to_operand_dims"),
      .index_batch_axes = site.Ints("scatter_indices_batching_dims"),
      .vector_axis = site.Int("index_vector_dim"),
  };
  const Dims& dims = inputs[0].dims();
  const Dims& space = updates[0].dims();
  // Of a window that is partly outside, StableHLO writes the rest, and XLA nothing.
  const bool drops_whole_windows =
      site.scope.program().module.attributes.Has("tenon.scatters_whole_windows");
  const auto write_at = [&](const Index& point) {
    const WindowElement element =
        Locate(arrays, windows, dims, indices, space, point, OutOfBounds::kAllow);
    Write write{element.index, element.window_fits};
    if (!drops_whole_windows) {
      write.guard = arrays.scalars().Bool(true);
      for (int64_t axis : windows.start_axes) {
        write.guard = write.guard & InBounds(write.index[axis], dims[axis]);
      }
    }
    std::vector<Stored> values;
    for (const Array& update : updates) values.push_back(arrays.Load(update, point));
    write.values = PartsOf(values);
    return write;
  };
  return FromParts(site.results, arrays.graph().Update(PartsOf(inputs), space, write_at, combiner,
                                                       CollisionsOf(site, windows, indices)));
}

}  // namespace tenon::lower
