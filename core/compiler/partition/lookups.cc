// Gathers from and scatters into a divided table. Each device serves the indices that fall into its
// own rows.
#include <algorithm>
#include <optional>

#include "core/compiler/partition/families.h"

namespace tenon::partition {
namespace {

using enum Factor::Kind;

// Outside every table, and far from overflow.
constexpr int64_t kNowhere = INT64_MIN / 2;

// What gather and scatter share: windows of a table, one for each index vector.
struct Lookup {
  std::vector<int> tables;
  int indices;
  std::vector<int> windows;
  Dims window_axes;   // Of the windows.
  Dims dropped_axes;  // Of the table, as are the next two.
  Dims indexed_axes;
  Dims table_batch;
  Dims index_batch;
  Factor::Kind lookups;  // The kind of the axes of the indices that the table lacks.
  Factor::Kind rows;     // The kind of an axis of the table from which a window takes one element.
};

void TieLookup(RuleBuilder& b, const Lookup& lookup) {
  const auto add = [](std::vector<ArrayAxis> axes, const std::vector<int>& arrays, int64_t axis) {
    for (const int array : arrays) axes.push_back({array, axis});
    return axes;
  };
  const Dims index_axes = Others(b.rank(lookup.indices), {b.Int("index_vector_dim")});
  const Dims outer_axes = Others(b.rank(lookup.windows[0]), lookup.window_axes);
  for (size_t i = 0; i < index_axes.size(); ++i) {
    const auto axes = add({{lookup.indices, index_axes[i]}}, lookup.windows, outer_axes[i]);
    const size_t pair =
        std::ranges::find(lookup.index_batch, index_axes[i]) - lookup.index_batch.begin();
    if (pair < lookup.index_batch.size()) {
      b.Tie(add(axes, lookup.tables, lookup.table_batch[pair]));
    } else {
      b.Tie(axes, lookup.lookups);
    }
  }
  const Dims table_axes = Others(b.rank(0), lookup.dropped_axes, lookup.table_batch);
  for (size_t i = 0; i < table_axes.size(); ++i) {
    const auto axes = add({}, lookup.tables, table_axes[i]);
    const int64_t extent = b.dims(lookup.windows[0])[lookup.window_axes[i]];
    const bool is_indexed = Has(lookup.indexed_axes, table_axes[i]);
    if (!is_indexed && extent == b.dims(0)[table_axes[i]]) {
      b.Tie(add(axes, lookup.windows, lookup.window_axes[i]));
    } else {
      b.Tie(axes, is_indexed && extent == 1 ? lookup.rows : kWhole);
    }
  }
  for (const int64_t axis : lookup.dropped_axes) {
    b.Tie(add({}, lookup.tables, axis), Has(lookup.indexed_axes, axis) ? lookup.rows : kWhole);
  }
}

// The entries of the index vectors, each as an array of i64 that keeps the vectors' axis.
Values SplitIndices(Site& site, int operand, int count) {
  DeviceOps& emit = site.emit;
  const int vector_axis = site.Int("index_vector_dim");
  ValueId indices = emit.ToIndices(site.operand(operand));
  Dims dims = emit.ShapeOf(indices).dims;
  if (vector_axis == dims.size()) dims.push_back(1);
  indices = emit.Reshape(indices, dims);
  Values entries;
  for (int i = 0; i < count; ++i) entries.push_back(emit.Slice(indices, vector_axis, {i, i + 1}));
  return entries;
}

bool DividesAny(const Site& site, const Dims& table_axes) {
  return std::ranges::any_of(table_axes, [&](int axis) { return !site.digits(0, axis).empty(); });
}

ValueId RelativeToTile(Site& site, ValueId indices, int table_axis) {
  const ValueId start = site.emit.TileStart(site.digits(0, table_axis), site.tile(0, table_axis));
  return site.emit.Binary(OpKind::kSubtract, indices, start);
}

// From a flag for each index vector to one for each element of a gather's result.
ValueId ForEachElement(Site& site, ValueId flags, const Dims& result) {
  Dims dims = site.emit.ShapeOf(flags).dims;
  dims.erase(dims.begin() + site.Int("index_vector_dim"));
  return site.emit.Broadcast(site.emit.Reshape(flags, dims), result,
                             Others(result.size(), site.Ints("offset_dims")));
}

}  // namespace

bool HasZero(ElementType type) { return type != ElementType::kF8E8M0FNU; }

void GatherRule(RuleBuilder& b) {
  b.rule.leader = 1;
  TieLookup(b, {{0},
                1,
                {2},
                b.Ints("offset_dims"),
                b.Ints("collapsed_slice_dims"),
                b.Ints("start_index_map"),
                b.Ints("operand_batching_dims"),
                b.Ints("start_indices_batching_dims"),
                kParallel,
                HasZero(b.shape(0).type) ? kIndexed : kWhole});
}

void ScatterRule(RuleBuilder& b) {
  const int count = b.op.results.size();
  std::vector<int> tables;
  std::vector<int> updates;
  for (int i = 0; i < count; ++i) {
    tables.insert(tables.end(), {i, b.result() + i});
    updates.push_back(count + 1 + i);
  }
  // An update in the padding is dropped by its index, so there has to be one.
  const bool can_combine = !b.Ints("scatter_dims_to_operand_dims").empty() && b.TakeCombiner(0);
  TieLookup(b,
            {tables, count, updates, b.Ints("update_window_dims"), b.Ints("inserted_window_dims"),
             b.Ints("scatter_dims_to_operand_dims"), b.Ints("input_batching_dims"),
             b.Ints("scatter_indices_batching_dims"), can_combine ? kReduced : kWhole, kShifted});
}

Values WriteGather(Site& site) {
  DeviceOps& emit = site.emit;
  const Dims sizes = site.Ints("slice_sizes");
  for (int axis = 0; axis < sizes.size(); ++axis) {
    site.SetEntry("slice_sizes", axis, std::min(sizes[axis], site.tile(0, axis)));
  }
  const Dims indexed = site.Ints("start_index_map");
  if (!DividesAny(site, indexed)) return WriteAsItIs(site);

  Values entries = SplitIndices(site, 1, indexed.size());
  std::optional<ValueId> is_own;
  for (size_t i = 0; i < indexed.size(); ++i) {
    const int axis = indexed[i];
    if (site.digits(0, axis).empty()) continue;
    entries[i] = RelativeToTile(site, emit.Clamp(entries[i], 0, site.size(0, axis) - 1), axis);
    const ValueId inside = emit.Clamp(entries[i], 0, site.tile(0, axis) - 1);
    const ValueId is_inside = emit.Compare("EQ", entries[i], inside);
    is_own = is_own ? emit.Binary(OpKind::kAnd, *is_own, is_inside) : is_inside;
  }
  site.operand(1) = emit.Concatenate(entries, site.Int("index_vector_dim"));
  const ValueId found = WriteAsItIs(site)[0];
  const Shape shape = emit.ShapeOf(found);
  const ValueId keeps = ForEachElement(site, *is_own, shape.dims);
  return {emit.Select(keeps, found, emit.AdditiveIdentity(shape.type))};
}

// A scatter drops the updates whose indices are outside the tile.
Values WriteScatter(Site& site) {
  DeviceOps& emit = site.emit;
  const int indices = site.op.results.size();
  const Dims indexed = site.Ints("scatter_dims_to_operand_dims");
  for (int axis = 0; axis < site.rank(indices); ++axis) {
    if (site.size(indices, axis) % SizeOf(site.digits(indices, axis)) == 0) continue;
    site.operand(indices) = emit.ToIndices(site.operand(indices));
    site.FillPadding(indices, axis, emit.Index(kNowhere));
    site.local.attributes.Set("indices_are_sorted", hlo::Attribute::Bool(false));
  }
  if (!DividesAny(site, indexed)) return WriteAsItIs(site);

  Values entries = SplitIndices(site, indices, indexed.size());
  for (size_t i = 0; i < indexed.size(); ++i) {
    entries[i] = RelativeToTile(site, entries[i], indexed[i]);
  }
  site.operand(indices) = emit.Concatenate(entries, site.Int("index_vector_dim"));
  return WriteAsItIs(site);
}

}  // namespace tenon::partition
