// Reductions, scans and top_k along a divided axis. Each device first works on its own tile. Where
// no collective can combine the outcomes, all devices gather them and do the op again.
#include <algorithm>
#include <utility>

#include "core/compiler/partition/families.h"

namespace tenon::partition {
namespace {

using hlo::Attribute;
using enum Factor::Kind;

// Whether a collective does what the reduction's region does.
bool IsCombined(const Site& site) {
  return !site.division.combined.empty() || !site.division.results[0].addends.empty();
}

// `operands` are arrays and then their initial values.
Values Reduce(Site& site, const Values& operands, int axis) {
  hlo::Op op{.kind = OpKind::kReduce, .operands = operands, .regions = site.op.regions};
  op.attributes.Set("dimensions", Attribute::Ints({axis}));
  std::vector<hlo::Type> types;
  for (size_t i = 0; i < operands.size() / 2; ++i) {
    Shape shape = site.emit.ShapeOf(operands[i]);
    shape.dims.erase(shape.dims.begin() + axis);
    types.push_back(hlo::TensorType(shape.type, shape.dims));
  }
  return site.emit.Append(std::move(op), types);
}

// The bits of the element that top_k takes last.
uint64_t Lowest(ElementType type) {
  const uint64_t sign = uint64_t{1} << (Info(type).bits - 1);
  if (IsSigned(type)) return sign;
  return IsFloat(type) && HasSignBit(type) ? sign | (sign - 1) : 0;
}

// The greatest `k` along the last axis, and their positions.
Values TopK(Site& site, ValueId values, int64_t k) {
  const Shape shape = Resized(site.emit.ShapeOf(values), site.rank(0) - 1, k);
  hlo::Op op = site.local;
  op.operands = {values};
  op.attributes.Set("k", Attribute::Int(k));
  return site.emit.Append(std::move(op), {hlo::TensorType(shape.type, shape.dims),
                                          hlo::TensorType(site.shape(2).type, shape.dims)});
}

ValueId TakeAlongLastAxis(DeviceOps& emit, ValueId table, ValueId positions) {
  const Shape shape{emit.ShapeOf(table).type, emit.ShapeOf(positions).dims};
  const int last = shape.rank() - 1;
  Dims sizes = emit.ShapeOf(table).dims;
  for (int64_t& size : sizes) size = std::min<int64_t>(size, 1);
  const Attribute batch = Attribute::Ints(Others(last, {}));
  return emit.Add(OpKind::kGather, {table, positions}, shape,
                  {{"collapsed_slice_dims", Attribute::Ints({last})},
                   {"index_vector_dim", Attribute::Int(shape.rank())},
                   {"indices_are_sorted", Attribute::Bool(false)},
                   {"offset_dims", Attribute::Ints({})},
                   {"operand_batching_dims", batch},
                   {"slice_sizes", Attribute::Ints(sizes)},
                   {"start_index_map", Attribute::Ints({last})},
                   {"start_indices_batching_dims", batch}});
}

}  // namespace

void ReduceRule(RuleBuilder& b) {
  const int inputs = b.op.results.size();
  const bool can_combine = b.TakeCombiner(1);
  double result_bytes = 0;
  for (int i = 0; i < inputs; ++i) result_bytes += ByteSize(b.shape(b.result() + i));
  for (int axis = 0, kept = 0; axis < b.rank(0); ++axis) {
    std::vector<ArrayAxis> axes = b.Alike(axis);
    axes.resize(inputs);
    if (!Has(b.Ints("dimensions"), axis)) {
      for (int i = 0; i < inputs; ++i) axes.push_back({b.result() + i, kept});
      b.Tie(axes);
      ++kept;
    } else if (can_combine) {
      b.Tie(axes, kReduced);
    } else {
      b.Tie(axes, kJoined).bytes = result_bytes;
    }
  }
}

// But for a sum, the initial value counts several times, as StableHLO allows.
Values WriteReduce(Site& site) {
  DeviceOps& emit = site.emit;
  const int inputs = site.op.results.size();
  const bool is_sum = !site.division.results[0].addends.empty();
  Digits divided;
  for (const int64_t axis : site.Ints("dimensions")) {
    divided = Concatenate(divided, site.digits(0, axis));
    for (int i = 0; i < inputs; ++i) {
      if (is_sum) {
        site.ZeroPadding(i, axis);
      } else {
        site.FillPadding(i, axis, site.operand(inputs + i));
      }
    }
  }
  Values partial = WriteAsItIs(site);
  if (divided.empty() || IsCombined(site)) return partial;

  Values operands;
  for (const ValueId value : partial) {
    Dims dims = emit.ShapeOf(value).dims;
    dims.insert(dims.begin(), 1);
    operands.push_back(emit.AllGather(emit.Reshape(value, dims), divided, 0));
  }
  for (int i = 0; i < inputs; ++i) {
    operands.push_back(emit.Convert(site.operand(inputs + i), emit.ShapeOf(operands[i]).type));
  }
  return Reduce(site, operands, 0);
}

// Each tile is scanned, and then combined with the total of the tiles that come before it.
Values WriteScan(Site& site, int axis) {
  DeviceOps& emit = site.emit;
  const Digits& digits = site.digits(0, axis);
  const int64_t tile = site.tile(0, axis);
  const ValueId initial = site.operand(1);
  const bool is_reverse = site.Ints("padding")[2 * axis] == 0;
  site.FillPadding(0, axis, initial);
  site.SetEntry("window_dimensions", axis, tile);
  site.SetEntry("padding", 2 * axis + (is_reverse ? 1 : 0), tile - 1);
  const ValueId scanned = WriteAsItIs(site)[0];

  const ValueId total = emit.Slice(scanned, axis, is_reverse ? Range{0, 1} : Range{tile - 1, tile});
  const ValueId totals = emit.AllGather(total, digits, axis);
  const ValueId begin =
      emit.OwnIndex(digits, [&](int64_t own) { return is_reverse ? own + 1 : 0; });
  const ValueId end =
      emit.OwnIndex(digits, [&](int64_t own) { return is_reverse ? SizeOf(digits) : own; });
  const ValueId counts = emit.Within(emit.ShapeOf(totals).dims, axis, begin, end);
  const ValueId carry = Reduce(site, {emit.Select(counts, totals, initial), initial}, axis)[0];
  const ValueId carried =
      emit.Broadcast(carry, emit.ShapeOf(scanned).dims, Others(site.rank(0), {axis}));
  const hlo::Region& combiner = site.op.regions[0];
  return {is_reverse ? emit.Map(combiner, scanned, carried) : emit.Map(combiner, carried, scanned)};
}

void TopKRule(RuleBuilder& b) {
  const int last = b.rank(0) - 1;
  for (int axis = 0; axis < last; ++axis) b.Tie(b.Alike(axis));
  b.Tie({{0, last}}, kJoined).bytes = ByteSize(b.shape(1)) + ByteSize(b.shape(2));
}

// The candidates stay in the order of their tiles, so ties go to the lowest position.
Values WriteTopK(Site& site) {
  DeviceOps& emit = site.emit;
  const int last = site.rank(0) - 1;
  const Digits& digits = site.digits(0, last);
  if (digits.empty()) return WriteAsItIs(site);
  const ElementType type = site.shape(0).type;
  const int64_t tile = site.tile(0, last);
  const int64_t k = site.size(1, last);
  site.FillPadding(0, last, emit.Constant({type}, Lowest(type)));
  const Values own = TopK(site, site.operand(0), std::min(k, tile));
  const ValueId start = emit.Convert(emit.TileStart(digits, tile), site.shape(2).type);
  const ValueId positions = emit.AllGather(emit.Binary(OpKind::kAdd, own[1], start), digits, last);
  const Values best = TopK(site, emit.AllGather(own[0], digits, last), k);
  return {best[0], TakeAlongLastAxis(emit, positions, best[1])};
}

}  // namespace tenon::partition
