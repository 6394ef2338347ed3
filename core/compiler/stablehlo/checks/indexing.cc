#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/compiler/stablehlo/checks/checks.h"

namespace tenon::hlo {
namespace {

// What gather and scatter call the parts that they have in common.
struct IndexingNames {
  AttributeName window;     // The axes of a window, in the result or the updates.
  AttributeName collapsed;  // The operand's axes that a window does not have.
  AttributeName index_map;  // The operand's axes that an index vector addresses.
  AttributeName operand_batching;
  AttributeName indices_batching;
};

constexpr IndexingNames kGatherNames = {"offset_dims", "collapsed_slice_dims", "start_index_map",
                                        "operand_batching_dims", "start_indices_batching_dims"};
constexpr IndexingNames kScatterNames = {"update_window_dims", "inserted_window_dims",
                                         "scatter_dims_to_operand_dims", "input_batching_dims",
                                         "scatter_indices_batching_dims"};

bool FitsWithin(const Dims& sizes, const Dims& limits) {
  return std::ranges::equal(sizes, limits,
                            [](int64_t size, int64_t limit) { return size >= 0 && size <= limit; });
}

absl::Status CheckSliceSizes(const OpView& op) {
  if (FitsWithin(op.Ints("slice_sizes"), op.operand(0).dims)) return absl::OkStatus();
  return op.Wrong("slice_sizes", "sizes that fit in " + ToString(op.operand(0)));
}

absl::Status CheckStartIndices(const OpView& op, int first) {
  TENON_RETURN_IF_ERROR(op.ExpectCounts(first + op.operand(0).rank(), 1));
  for (int i = first; i < op.operand_count(); ++i) {
    if (!IsInteger(op.operand(i).type)) return op.WrongOperand(i, "an integer");
    TENON_RETURN_IF_ERROR(op.ExpectOperand(i, {op.operand(first).type}));
  }
  return absl::OkStatus();
}

// Gives the sizes of the indices without the axis of their vectors.
absl::StatusOr<Dims> CheckIndices(const OpView& op, const IndexingNames& names, int position) {
  const Shape& operand = op.operand(0);
  const Shape& indices = op.operand(position);
  if (!IsInteger(indices.type)) return op.WrongOperand(position, "integer indices");
  TENON_RETURN_IF_ERROR(op.ExpectRange("index_vector_dim", 0, indices.rank()));
  const int64_t vector_axis = op.Int("index_vector_dim");
  Dims batch = indices.dims;
  if (vector_axis < indices.rank()) {
    TENON_RETURN_IF_ERROR(op.ExpectLength({names.index_map}, batch[vector_axis]));
    TENON_RETURN_IF_ERROR(
        op.ExpectDistinctAxes({"index_vector_dim", names.indices_batching}, indices.rank())
            .status());
    batch.erase(batch.begin() + vector_axis);
  } else {
    TENON_RETURN_IF_ERROR(op.ExpectLength({names.index_map}, 1));
    TENON_RETURN_IF_ERROR(op.ExpectDistinctAxes({names.indices_batching}, indices.rank()).status());
  }
  TENON_RETURN_IF_ERROR(
      op.ExpectDistinctAxes({names.index_map, names.operand_batching}, operand.rank()).status());
  TENON_RETURN_IF_ERROR(
      op.ExpectSameSizes(names.operand_batching, operand, names.indices_batching, indices));
  return batch;
}

// Checks `windows`, which holds a window of the operand for each index vector. Gives the operand's
// axes that a window has.
absl::StatusOr<Dims> CheckWindows(const OpView& op, const IndexingNames& names, int indices,
                                  const Shape& windows) {
  TENON_ASSIGN_OR_RETURN(const Dims batch, CheckIndices(op, names, indices));
  TENON_RETURN_IF_ERROR(op.ExpectSorted({names.window, names.collapsed, names.operand_batching}));
  TENON_ASSIGN_OR_RETURN(Dims kept, op.ExpectDistinctAxes({names.collapsed, names.operand_batching},
                                                          op.operand(0).rank()));
  TENON_RETURN_IF_ERROR(op.ExpectLength({names.window}, kept.size()));
  TENON_ASSIGN_OR_RETURN(const Dims batch_axes,
                         op.ExpectDistinctAxes({names.window}, windows.rank()));
  if (SizesOf(windows, batch_axes) != batch) {
    return Invalid("outside `%s`, %s has sizes %s; expected those of the indices, %s", names.window,
                   ToString(windows), ListToString(SizesOf(windows, batch_axes)),
                   ListToString(batch));
  }
  const Dims sizes = SizesOf(windows, op.Ints(names.window));
  if (!FitsWithin(sizes, SizesOf(op.operand(0), kept))) {
    return Invalid("the windows of %s have sizes %s; expected them to fit in axes %s of %s",
                   ToString(windows), ListToString(sizes), ListToString(kept),
                   ToString(op.operand(0)));
  }
  return kept;
}

}  // namespace

absl::Status CheckDynamicSlice(const OpView& op) {
  TENON_RETURN_IF_ERROR(CheckStartIndices(op, 1));
  TENON_RETURN_IF_ERROR(CheckSliceSizes(op));
  return op.ExpectResult({op.operand(0).type, op.Ints("slice_sizes")});
}

absl::Status CheckDynamicUpdateSlice(const OpView& op) {
  const Shape& operand = op.operand(0);
  TENON_RETURN_IF_ERROR(CheckStartIndices(op, 2));
  if (op.operand(1).type != operand.type || !FitsWithin(op.operand(1).dims, operand.dims)) {
    return op.WrongOperand(1, "an update that fits in " + ToString(operand));
  }
  return op.ExpectResult(operand);
}

absl::Status CheckGather(const OpView& op) {
  TENON_RETURN_IF_ERROR(CheckSliceSizes(op));
  TENON_ASSIGN_OR_RETURN(const Dims kept, CheckWindows(op, kGatherNames, 1, op.result()));
  const Dims sizes = op.Ints("slice_sizes");
  for (int64_t axis : Concat(op.Ints("collapsed_slice_dims"), op.Ints("operand_batching_dims"))) {
    if (sizes[axis] > 1) return op.Wrong("slice_sizes", absl::StrCat("at most 1 for axis ", axis));
  }
  Shape shape{op.operand(0).type, op.result().dims};
  const Dims window_axes = op.Ints("offset_dims");
  for (size_t i = 0; i < kept.size(); ++i) shape.dims[window_axes[i]] = sizes[kept[i]];
  return op.ExpectResult(shape);
}

absl::Status CheckDynamicGather(const OpView& op) {
  TENON_RETURN_IF_ERROR(op.ExpectIndexList(2, op.operand(0).rank()));
  TENON_RETURN_IF_ERROR(CheckWindows(op, kGatherNames, 1, op.result()).status());
  return op.ExpectResult({op.operand(0).type, op.result().dims});
}

absl::Status CheckScatter(const OpView& op) {
  const int count = op.result_count();
  TENON_RETURN_IF_ERROR(op.ExpectCounts(int64_t{2} * count + 1, count));
  const Shape& updates = op.operand(count + 1);
  TENON_RETURN_IF_ERROR(CheckWindows(op, kScatterNames, count, updates).status());
  TENON_ASSIGN_OR_RETURN(const std::vector<ElementType> types, InputTypes(op, count));
  for (int i = 0; i < count; ++i) {
    TENON_RETURN_IF_ERROR(op.ExpectOperand(count + 1 + i, {types[i], updates.dims}));
  }
  return CheckCombinedResults(op, types, op.operand(0).dims);
}

absl::Status CheckTorchIndexSelect(const OpView& op) {
  const Shape& operand = op.operand(0);
  const Shape& index = op.operand(1);
  if (!IsInteger(index.type)) return op.WrongOperand(1, "integer indices");
  TENON_RETURN_IF_ERROR(op.ExpectAxis("dim", operand.rank()));
  const int64_t axis = op.Int("dim");
  TENON_RETURN_IF_ERROR(op.ExpectRange("batch_dims", 0, std::min<int64_t>(axis, index.rank())));
  const int64_t batch = op.Int("batch_dims");
  if (!std::equal(index.dims.begin(), index.dims.begin() + batch, operand.dims.begin())) {
    return op.WrongOperand(1, "the batch sizes of " + ToString(operand));
  }
  Dims dims = operand.dims;
  dims.insert(dims.erase(dims.begin() + axis), index.dims.begin() + batch, index.dims.end());
  return op.ExpectResult({operand.type, dims});
}

}  // namespace tenon::hlo
