#include "core/compiler/signature.h"

#include <map>
#include <tuple>

#include "absl/strings/str_join.h"
#include "core/base/dense.h"
#include "core/base/status.h"

namespace tenon {
namespace {

// An array's bytes, and if it is dense its bits and the length of its rows.
using Storage = std::tuple<int64_t, int, int64_t>;

Storage StorageOf(const Shape& shape) {
  const DenseForm form = DenseFormOf(shape).value_or(DenseForm());
  return {StoredBytes(shape), form.bits, form.row_length};
}

constexpr hlo::AttributeName kAliasedResult = "tf.aliasing_output";

absl::StatusOr<Shape> BufferShape(const hlo::Type& type) {
  if (type.kind == hlo::Type::Kind::kToken) return Shape{ElementType::kBool, {0}};
  if (type.kind == hlo::Type::Kind::kTensor) return type.shape;
  return Unimplemented("main takes or returns a %s; expected tensors and tokens", ToString(type));
}

absl::StatusOr<MemoryKind> MemoryKindOf(const hlo::Attributes& attributes) {
  const absl::string_view name = attributes.String("mhlo.memory_kind");
  if (name.empty()) return MemoryKind::kDevice;
  for (size_t kind = 0; kind < std::size(kMemoryKindNames); ++kind) {
    if (name == kMemoryKindNames[kind]) return static_cast<MemoryKind>(kind);
  }
  return Invalid("main names the memory kind \"%.99s\"; the kinds are %s", name,
                 absl::StrJoin(kMemoryKindNames, ", "));
}

// A parameter goes to the result that the program names, or else to the first free one that fits.
// If none does, its argument is left alone.
void AssignDonors(const hlo::Function& main, Plan& plan) {
  std::multimap<Storage, int> spare;  // By byte size.
  for (int number = 0; number < std::ssize(plan.parameters); ++number) {
    if (!plan.parameters[number].donated) continue;
    const hlo::Attributes& attributes = main.argument_attributes[number];
    const Storage storage = StorageOf(plan.parameters[number].shape);
    const uint64_t named = attributes.Has(kAliasedResult) ? attributes.Int(kAliasedResult) : -1;
    if (named < plan.results.size() && !plan.results[named].donor &&
        StorageOf(plan.results[named].shape) == storage) {
      plan.results[named].donor = number;
    } else {
      spare.emplace(storage, number);
    }
  }
  for (PlanResult& result : plan.results) {
    const auto [first, end] = spare.equal_range(StorageOf(result.shape));
    if (!result.donor && first != end) result.donor = spare.extract(first).mapped();
  }
  for (const auto& [storage, number] : spare) plan.parameters[number].donated = false;
}

}  // namespace

absl::Status DescribeSignature(const hlo::Module& module, Plan& plan) {
  const hlo::Function& main = *module.Find("main");
  plan.name = module.name.empty() ? main.name : module.name;
  for (size_t i = 0; i < main.body.arguments.size(); ++i) {
    const hlo::Attributes& attributes = main.argument_attributes[i];
    TENON_ASSIGN_OR_RETURN(Shape shape, BufferShape(main.value_types[main.body.arguments[i]]));
    plan.parameters.push_back(
        {std::move(shape), attributes.Has(kAliasedResult) || attributes.Bool("jax.buffer_donor")});
    TENON_ASSIGN_OR_RETURN(plan.parameters.back().memory, MemoryKindOf(attributes));
  }
  for (size_t i = 0; i < main.result_types.size(); ++i) {
    PlanResult& result = plan.results.emplace_back();
    TENON_ASSIGN_OR_RETURN(result.shape, BufferShape(main.result_types[i]));
    TENON_ASSIGN_OR_RETURN(result.memory, MemoryKindOf(main.result_attributes[i]));
  }
  AssignDonors(main, plan);
  return absl::OkStatus();
}

}  // namespace tenon
