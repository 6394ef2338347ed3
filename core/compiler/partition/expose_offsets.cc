#include "core/compiler/partition/expose_offsets.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/hash_table.h"
#include "core/compiler/legalize/known_values.h"
#include "core/compiler/partition/op_builder.h"
#include "core/compiler/partition/propagate.h"
#include "core/compiler/partition/rule_builder.h"

namespace tenon::partition {
namespace {

using hlo::Attribute;

// A slice along one axis.
struct Excerpt {
  ValueId source;
  int axis;
  Range range;
};

void CollectUses(const hlo::Region& region, HashSet<ValueId>& used) {
  used.insert(region.results.begin(), region.results.end());
  for (const hlo::Op& op : region.ops) {
    used.insert(op.operands.begin(), op.operands.end());
    for (const hlo::Region& inner : op.regions) CollectUses(inner, used);
  }
}

void RemoveUnusedSlices(hlo::Region& region, const HashSet<ValueId>& used) {
  std::erase_if(region.ops, [&](const hlo::Op& op) {
    return op.kind == OpKind::kSlice && !used.contains(op.results[0]);
  });
  for (hlo::Op& op : region.ops) {
    for (hlo::Region& inner : op.regions) RemoveUnusedSlices(inner, used);
  }
}

class Exposer {
 public:
  explicit Exposer(hlo::Function& main) : main_(main), known_(scalars_, main) {}

  // The regions of other ops work on scalars, and are not partitioned.
  void Visit(hlo::Region& region) {
    OpBuilder emit(main_, region.ops);
    for (hlo::Op& op : std::exchange(region.ops, {})) {
      if (HandsValuesOn(op) || op.kind == OpKind::kSdyManualComputation) {
        for (hlo::Region& inner : op.regions) Visit(inner);
      }
      if (op.results.size() == 1 && !IsFloat(shape(op.results[0]).type)) known_.Evaluate(op);
      emit.SetLocation(op.location);
      if (op.kind == OpKind::kScatter) RewriteScatter(op, emit);
      if (op.kind == OpKind::kDynamicSlice) RewriteDynamicSlice(op, emit);
      if (op.kind == OpKind::kDynamicUpdateSlice && !op.attributes.Has(kStartsAttribute)) {
        op.attributes.Set(kStartsAttribute, Attribute::Ints(Starts(op, 2, op.operands[1])));
      }
      if (op.kind == OpKind::kSlice) NoteSlice(op);
      if (op.kind == OpKind::kConcatenate) ReadThroughSlices(op);
      region.ops.push_back(std::move(op));
    }
  }

 private:
  Shape shape(ValueId value) const { return main_.value_types[value].shape; }

  // The starts of `box` in operand 0, which are the operands from `first` on.
  Dims Starts(const hlo::Op& op, int first, ValueId box) const {
    Dims starts;
    for (int axis = 0; axis < shape(box).rank(); ++axis) {
      const ValueId start = op.operands[first + axis];
      const std::optional<Dims> known = known_.Ints(start);
      const int64_t last = shape(op.operands[0]).dims[axis] - shape(box).dims[axis];
      const bool is_known = known && (IsSigned(shape(start).type) || known->front() >= 0);
      starts.push_back(is_known ? std::clamp<int64_t>(known->front(), 0, last) : kUnknownStart);
    }
    return starts;
  }

  // Keeps the op's results, location and stated sharding.
  static void Become(hlo::Op& op, OpKind kind, Values operands) {
    Attribute stated = op.attributes.Take(kShardingAttribute);
    op = {kind, std::move(operands), op.results, {}, {}, op.location};
    if (!stated.empty()) op.attributes.Set(kShardingAttribute, std::move(stated));
  }

  void RewriteDynamicSlice(hlo::Op& op, OpBuilder& emit) {
    const Dims sizes = shape(op.results[0]).dims;
    Dims starts = Starts(op, 1, op.results[0]);
    Dims moving = shape(op.operands[0]).dims;
    Dims limits;
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      if (starts[axis] == kUnknownStart) {
        moving[axis] = sizes[axis];
        starts[axis] = 0;
      }
      limits.push_back(starts[axis] + sizes[axis]);
    }
    if (moving == sizes) return;
    const Values indices(op.operands.begin() + 1, op.operands.end());
    Become(op, OpKind::kSlice, {emit.DynamicSlice(op.operands[0], indices, moving)});
    op.attributes.Set("start_indices", Attribute::Ints(starts));
    op.attributes.Set("limit_indices", Attribute::Ints(limits));
    op.attributes.Set("strides", Attribute::Ints(Dims(sizes.size(), 1)));
  }

  // The place along each axis of the scatter's only window, if that is known and in bounds.
  std::optional<std::vector<Range>> OnlyWindow(const hlo::Op& op) const {
    if (op.results.size() != 1 || !op.attributes.Ints("input_batching_dims").empty()) return {};
    const Dims table = shape(op.operands[0]).dims;
    const Dims updates = shape(op.operands[2]).dims;
    const Dims window_axes = op.attributes.Ints("update_window_dims");
    const std::optional<Dims> indices = known_.Ints(op.operands[1]);
    for (const int64_t axis : Others(updates.size(), window_axes)) {
      if (updates[axis] != 1) return std::nullopt;
    }
    if (!indices) return std::nullopt;
    const Dims indexed = op.attributes.Ints("scatter_dims_to_operand_dims");
    const Dims inserted = op.attributes.Ints("inserted_window_dims");
    std::vector<Range> window;
    auto window_axis = window_axes.begin();
    for (int axis = 0; axis < table.size(); ++axis) {
      const int64_t size = Has(inserted, axis) ? 1 : updates[*window_axis++];
      const size_t entry = std::ranges::find(indexed, axis) - indexed.begin();
      const int64_t start = entry < indexed.size() ? (*indices)[entry] : 0;
      if (start < 0 || start > table[axis] - size) return std::nullopt;
      window.push_back({start, start + size});
    }
    return window;
  }

  void RewriteScatter(hlo::Op& op, OpBuilder& emit) {
    const std::optional<std::vector<Range>> window = OnlyWindow(op);
    const ValueId table = op.operands[0];
    if (!window || shape(table) != shape(op.results[0])) return;
    Dims sizes;
    Dims starts;
    for (const Range& range : *window) {
      sizes.push_back(range.size());
      starts.push_back(range.begin);
    }
    Values operands = {table, emit.Reshape(op.operands[2], sizes)};
    const hlo::Region& combiner = op.regions[0];
    if (combiner.results[0] != combiner.arguments[1]) {
      ValueId old = table;
      for (int axis = 0; axis < sizes.size(); ++axis) old = emit.Slice(old, axis, (*window)[axis]);
      operands[1] = emit.Map(combiner, old, operands[1]);
    }
    for (const int64_t start : starts) operands.push_back(emit.Index(start));
    Become(op, OpKind::kDynamicUpdateSlice, std::move(operands));
    op.attributes.Set(kStartsAttribute, Attribute::Ints(starts));
  }

  void NoteSlice(const hlo::Op& op) {
    const Dims from = shape(op.operands[0]).dims;
    const Dims to = shape(op.results[0]).dims;
    const int axis = std::ranges::mismatch(from, to).in1 - from.begin();
    if (axis == from.size() || op.attributes.Has(kShardingAttribute)) return;
    if (Resized({.dims = from}, axis, to[axis]).dims != to) return;
    if (op.attributes.Ints("strides")[axis] != 1) return;
    const int64_t start = op.attributes.Ints("start_indices")[axis];
    excerpts_[op.results[0]] = {op.operands[0], axis, {start, start + to[axis]}};
  }

  // A source that is far longer than the result is left alone, lest all of it be resharded.
  void ReadThroughSlices(hlo::Op& op) {
    const int axis = op.attributes.Int("dimension");
    const int64_t length = shape(op.results[0]).dims[axis];
    Dims bounds;
    for (ValueId& operand : op.operands) {
      Range range{0, shape(operand).dims[axis]};
      const auto found = excerpts_.find(operand);
      if (found != excerpts_.end() && found->second.axis == axis &&
          shape(found->second.source).dims[axis] <= 2 * length) {
        range = found->second.range;
        operand = found->second.source;
      }
      bounds.insert(bounds.end(), {range.begin, range.end});
    }
    op.attributes.Set(kExcerptsAttribute, Attribute::Ints(bounds));
  }

  hlo::Function& main_;
  ScalarGraph scalars_{/*has_fma=*/false};
  hlo::KnownValues known_;
  HashMap<ValueId, Excerpt> excerpts_;
};

}  // namespace

void ExposeOffsets(hlo::Function& main) {
  Exposer(main).Visit(main.body);
  HashSet<ValueId> used;
  CollectUses(main.body, used);
  RemoveUnusedSlices(main.body, used);
}

}  // namespace tenon::partition
