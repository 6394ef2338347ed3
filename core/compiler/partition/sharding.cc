#include "core/compiler/partition/sharding.h"

#include <algorithm>

#include "core/base/status.h"

namespace tenon::partition {

Digits Sharding::Used() const {
  Digits used;
  for (const Digits& axis : axes) used = Concatenate(std::move(used), axis);
  return Concatenate(std::move(used), addends);
}

Digits Concatenate(Digits first, const Digits& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Digits Without(const Digits& digits, const Digits& unwanted) {
  Digits rest;
  for (const Digit& digit : digits) {
    if (std::ranges::count(unwanted, digit) == 0) rest.push_back(digit);
  }
  return rest;
}

bool StartsWith(const Digits& digits, const Digits& start) {
  return std::ranges::mismatch(digits, start).in2 == start.end();
}

Dims TileOf(Dims whole, const Sharding& sharding) {
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    whole[axis] = CeilDiv(whole[axis], SizeOf(sharding.axes[axis]));
  }
  return whole;
}

bool CanDivide(int64_t size, int64_t parts) { return size % parts == 0 || size > parts; }

Sharding EvenPart(Sharding sharding, const Dims& whole) {
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    Digits& digits = sharding.axes[axis];
    while (whole[axis] % SizeOf(digits) != 0) digits.pop_back();
  }
  return sharding;
}

TileAssignment TileAssignmentOf(const Sharding& sharding, int64_t devices) {
  TileAssignment assignment{.addends = SizeOf(sharding.addends), .partitions = Dims(devices)};
  for (const Digits& axis : sharding.axes) assignment.tiles.push_back(SizeOf(axis));
  const std::vector<Dims> copies = GroupsAlong(sharding.Used(), devices);
  for (size_t copy = 0; copy < copies.size(); ++copy) {
    for (size_t tile = 0; tile < copies[copy].size(); ++tile) {
      assignment.partitions[tile * copies.size() + copy] = copies[copy][tile];
    }
  }
  return assignment;
}

hlo::Op IdentityOp(hlo::ValueId value, hlo::ValueId name) {
  hlo::Op op{OpKind::kSdyPropagationBarrier, {value}, {name}};
  op.attributes.Set("allowed_direction", hlo::Attribute::String("BOTH"));
  return op;
}

absl::StatusOr<Annotation> ReadAnnotation(const hlo::Module& module,
                                          const hlo::Attribute& attribute, int rank,
                                          int64_t devices) {
  const auto* fields = attribute.As<hlo::Attributes>();
  if (fields == nullptr) return Invalid("expected a sharding");
  if (fields->Int("reduction") != 0) return Unimplemented("only a sum may be left unreduced");
  TENON_ASSIGN_OR_RETURN(const hlo::Mesh mesh,
                         hlo::Mesh::Read(module, fields->Find("mesh"), devices));
  Annotation annotation{mesh, {std::vector<Digits>(rank)}, std::vector<bool>(rank, true)};
  const std::vector<hlo::Attribute>& axes = fields->List("dimensions");
  if (axes.size() != rank && !axes.empty()) {
    return Invalid("a sharding has %d axes, and its array %d", axes.size(), rank);
  }

  std::vector<hlo::Attribute> all = fields->List("unreduced");
  TENON_ASSIGN_OR_RETURN(annotation.sharding.addends, mesh.DigitsOf(all));
  TENON_ASSIGN_OR_RETURN(annotation.replicated, mesh.DigitsOf(fields->List("replicated")));
  for (size_t i = 0; i < axes.size(); ++i) {
    const auto* axis = axes[i].As<hlo::Attributes>();
    if (axis == nullptr) return Invalid("expected the sharding of an axis");
    TENON_ASSIGN_OR_RETURN(annotation.sharding.axes[i], mesh.DigitsOf(axis->List("axes")));
    annotation.is_closed[i] = axis->Bool("closed");
    std::ranges::copy(axis->List("axes"), std::back_inserter(all));
  }
  TENON_RETURN_IF_ERROR(mesh.DigitsOf(all).status());  // No mesh axis is used twice.
  return annotation;
}

}  // namespace tenon::partition
