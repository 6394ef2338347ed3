#include "core/compiler/partition/device_ops.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/compiler/stablehlo/literal.h"

namespace tenon::partition {
namespace {

using hlo::Attribute;

Attribute Table(const Dims& dims, const Dims& entries) {
  std::string bytes(reinterpret_cast<const char*>(entries.data()),
                    entries.size() * sizeof(int64_t));
  return Attribute::Tensor(*hlo::MakeLiteral({ElementType::kI64, dims}, std::move(bytes)));
}

Attribute Matrix(const std::vector<Dims>& rows) {
  Dims entries;
  for (const Dims& row : rows) entries.insert(entries.end(), row.begin(), row.end());
  return Table({std::ssize(rows), std::ssize(rows[0])}, entries);
}

}  // namespace

void DeviceOps::SetOrigin(hlo::Location location, std::string note) {
  SetLocation(std::move(location));
  note_ = std::move(note);
}

ValueId DeviceOps::OwnIndex(const Digits& digits, absl::FunctionRef<int64_t(int64_t)> entry) {
  Dims entries(grid_.partitions);
  for (const Dims& group : GroupsAlong(digits, grid_.partitions)) {
    for (size_t position = 0; position < group.size(); ++position) {
      entries[group[position]] = entry(position);
    }
  }
  if (std::ranges::count(entries, entries[0]) == grid_.partitions) return Index(entries[0]);
  const Shape shape{ElementType::kI64, {grid_.partitions}};
  const ValueId table = Add(OpKind::kConstant, {}, shape, {{"value", Table(shape.dims, entries)}});
  return Reshape(DynamicSlice(table, {partition_}, {1}), {});
}

ValueId DeviceOps::TileStart(const Digits& digits, int64_t length) {
  return OwnIndex(digits, [&](int64_t position) { return position * length; });
}

void DeviceOps::SetGroups(const Digits& digits) {
  hlo::Op& op = ops_.back();
  // An op that cannot number all the devices numbers the partitions.
  const bool is_global = op.kind != OpKind::kAllToAll;
  op.attributes.Set("channel_id", Attribute::Int(1));
  op.attributes.Set("replica_groups",
                    Matrix(GroupsAlong(digits, is_global ? grid_.size() : grid_.partitions)));
  if (is_global) op.attributes.Set("use_global_device_ids", Attribute::Bool(true));
  if (!note_.empty()) op.attributes.Set("tenon.note", Attribute::String(note_));
}

void DeviceOps::SetCombiner(OpKind combiner, ElementType type) {
  const auto scalar = [&] { return function_.AddValue(hlo::TensorType(type)); };
  hlo::Region region{.arguments = {scalar(), scalar()}, .results = {scalar()}};
  region.ops.push_back({combiner, region.arguments, region.results});
  ops_.back().regions.push_back(std::move(region));
}

ValueId DeviceOps::AllReduce(ValueId value, const Digits& digits, OpKind combiner) {
  const ValueId result = Add(OpKind::kAllReduce, {value}, ShapeOf(value));
  SetGroups(digits);
  SetCombiner(combiner, ShapeOf(value).type);
  return result;
}

ValueId DeviceOps::ReduceScatter(ValueId value, const Digits& digits, int axis) {
  const Shape tile = Resized(ShapeOf(value), axis, Size(value, axis) / SizeOf(digits));
  const ValueId result =
      Add(OpKind::kReduceScatter, {value}, tile, {{"scatter_dimension", Attribute::Int(axis)}});
  SetGroups(digits);
  SetCombiner(OpKind::kAdd, tile.type);
  return result;
}

ValueId DeviceOps::AllGather(ValueId value, const Digits& digits, int axis) {
  const Shape joined = Resized(ShapeOf(value), axis, Size(value, axis) * SizeOf(digits));
  const ValueId result =
      Add(OpKind::kAllGather, {value}, joined, {{"all_gather_dim", Attribute::Int(axis)}});
  SetGroups(digits);
  return result;
}

ValueId DeviceOps::AllToAll(ValueId value, const Digits& digits, int split_axis, int joined_axis) {
  Shape tile = ShapeOf(value);
  tile.dims[split_axis] /= SizeOf(digits);
  tile.dims[joined_axis] *= SizeOf(digits);
  const ValueId result = Add(OpKind::kAllToAll, {value}, tile,
                             {{"concat_dimension", Attribute::Int(joined_axis)},
                              {"split_count", Attribute::Int(SizeOf(digits))},
                              {"split_dimension", Attribute::Int(split_axis)}});
  SetGroups(digits);
  return result;
}

ValueId DeviceOps::Send(ValueId value, const Digits& digits, const std::vector<Route>& routes) {
  Dims from;
  Dims to;
  for (const Dims& group : GroupsAlong(digits, grid_.partitions)) {
    for (const Route& route : routes) {
      from.push_back(group[route.source]);
      to.push_back(group[route.target]);
    }
  }
  return Permute(value, from, to);
}

ValueId DeviceOps::Permute(ValueId value, const Dims& from, const Dims& to) {
  if (from == to) return value;
  Dims pairs;
  for (size_t i = 0; i < from.size(); ++i) pairs.insert(pairs.end(), {from[i], to[i]});
  return Add(OpKind::kCollectivePermute, {value}, ShapeOf(value),
             {{"channel_id", Attribute::Int(1)},
              {"source_target_pairs", Table({std::ssize(from), 2}, pairs)}});
}

Values DeviceOps::RunOnOne(hlo::Op op, const std::vector<hlo::Type>& results, int64_t device) {
  hlo::Op choice{.kind = OpKind::kIf, .regions = std::vector<hlo::Region>(2)};
  choice.operands = {Compare("EQ", partition_, Constant({ElementType::kU32}, device))};
  OpBuilder one(function_, choice.regions[0].ops);
  one.SetLocation(location_);
  choice.regions[0].results = one.Append(std::move(op), results);
  OpBuilder others(function_, choice.regions[1].ops);
  for (const hlo::Type& type : results) {
    const bool is_token = type.kind == hlo::Type::Kind::kToken;
    choice.regions[1].results.push_back(is_token ? others.Append({OpKind::kCreateToken}, {type})[0]
                                                 : others.Zeros(type.shape));
  }
  Values values = Append(std::move(choice), results);

  Dims group(grid_.partitions);
  std::iota(group.begin(), group.end(), 0);
  std::swap(group[0], group[device]);
  for (ValueId& value : values) {
    if (function_.value_types[value].kind != hlo::Type::Kind::kTensor) continue;
    value = Add(OpKind::kCollectiveBroadcast, {value}, ShapeOf(value),
                {{"channel_id", Attribute::Int(1)},
                 {"has_dynamic_root", Attribute::Bool(false)},
                 {"replica_groups", Matrix({group})}});
  }
  return values;
}

}  // namespace tenon::partition
