#include "core/compiler/lower/scope.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/compiler/lower/ops.h"
#include "core/compiler/origins.h"

namespace tenon::lower {
namespace {

bool HasElements(const hlo::Type& type) {
  return type.kind == hlo::Type::Kind::kTuple || type.kind == hlo::Type::Kind::kFuture;
}

void AppendShapes(const hlo::Type& type, Shapes& shapes) {
  if (HasElements(type)) {
    for (const hlo::Type& element : type.elements) AppendShapes(element, shapes);
  } else if (type.kind == hlo::Type::Kind::kToken) {
    shapes.push_back({ElementType::kBool, {0}});
  } else {
    shapes.push_back(type.shape);
  }
}

bool HasOneElement(const Shape& shape) { return Product(shape.dims) == 1; }

}  // namespace

int ArrayCount(const hlo::Type& type) {
  if (!HasElements(type)) return 1;
  int count = 0;
  for (const hlo::Type& element : type.elements) count += ArrayCount(element);
  return count;
}

Shapes FlatShapes(const hlo::Function& function, const std::vector<hlo::ValueId>& values) {
  Shapes shapes;
  for (hlo::ValueId value : values) AppendShapes(function.value_types[value], shapes);
  return shapes;
}

absl::StatusOr<Arrays> Scope::Lower(const hlo::Region& region, const Arrays& arguments) {
  Bind(region.arguments, arguments);
  for (const hlo::Op& op : region.ops) TENON_RETURN_IF_ERROR(LowerOp(op));
  return Lookup(region.results);
}

absl::StatusOr<std::vector<Stored>> Scope::Evaluate(const hlo::Region& region,
                                                    const std::vector<Stored>& arguments) {
  ArrayBuilder& arrays = program_.arrays;
  const bool was_pointwise = arrays.pointwise();
  arrays.set_pointwise(true);
  Arrays inputs;
  for (const Stored& argument : arguments) inputs.push_back(arrays.Fill({}, argument));
  const absl::StatusOr<Arrays> outputs = Lower(region, inputs);
  arrays.set_pointwise(was_pointwise);
  if (!outputs.ok()) return outputs.status();

  std::vector<Stored> results;
  for (const Array& output : *outputs) results.push_back(arrays.LoadOnly(output));
  return results;
}

absl::Status Scope::LowerOp(const hlo::Op& op) {
  const Site site{*this, program_.arrays, op, Lookup(op.operands),
                  FlatShapes(function_, op.results)};

  const OpLowering* lowering = FindLowering(op);
  if (lowering == nullptr) return site.Refuse("this op is not supported");
  if (program_.arrays.pointwise()) {
    if (!lowering->pointwise || !std::ranges::all_of(site.results, HasOneElement)) {
      return site.Refuse(
          "the body of a reduction, scatter, sort or map may only compute on single elements");
    }
  }

  program_.origins.BeginOp(op, function_);
  Lowered lowered = lowering->lower(site);
  program_.origins.EndOp();
  TENON_ASSIGN_OR_RETURN(Arrays results, std::move(lowered));
  if (!std::ranges::equal(results, site.results, {}, &Array::shape)) {
    return Internal("%s: lowering gave results of the wrong shape", Describe(op));
  }
  Bind(op.results, std::move(results));
  return absl::OkStatus();
}

void Scope::Survey(const hlo::Region& region) {
  for (const hlo::Op& op : region.ops) {
    for (hlo::ValueId value : op.operands) ++usages_[value].readers;
    for (hlo::ValueId value : op.results) usages_[value].producer = &op;
    for (const hlo::Region& inner : op.regions) Survey(inner);
  }
  for (hlo::ValueId value : region.results) ++usages_[value].readers;
}

const hlo::Op* Scope::PrivateProducer(hlo::ValueId value) {
  if (usages_.empty()) {
    usages_.resize(values_.size());
    Survey(function_.body);
  }
  return usages_[value].readers == 1 ? usages_[value].producer : nullptr;
}

Arrays Scope::Lookup(const std::vector<hlo::ValueId>& values) const {
  Arrays arrays;
  arrays.reserve(values.size());
  for (hlo::ValueId value : values) {
    arrays.insert(arrays.end(), values_[value].begin(), values_[value].end());
  }
  return arrays;
}

void Scope::Bind(const std::vector<hlo::ValueId>& values, Arrays arrays) {
  auto next = std::make_move_iterator(arrays.begin());
  for (hlo::ValueId value : values) {
    const int count = ArrayCount(type(value));
    values_[value].assign(next, next + count);
    next += count;
  }
}

absl::Status Site::ExpectShapes(const Shapes& expected_operands,
                                const Shapes& expected_results) const {
  if (ShapesOf(operands) == expected_operands && results == expected_results)
    return absl::OkStatus();
  const auto list = [](const Shapes& shapes) {
    return absl::StrJoin(shapes, ", ",
                         [](std::string* out, const Shape& shape) { *out += ToString(shape); });
  };
  return Invalid("%s: it has the type (%s) -> (%s); expected (%s) -> (%s)", Describe(op),
                 list(ShapesOf(operands)), list(results), list(expected_operands),
                 list(expected_results));
}

absl::Status Site::Refuse(absl::string_view reason) const {
  return Unimplemented("%s: %s", Describe(op), reason);
}

}  // namespace tenon::lower
