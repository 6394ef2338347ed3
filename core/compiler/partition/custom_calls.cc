#include "core/compiler/partition/custom_calls.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <numeric>
#include <utility>

#include "core/base/status.h"
#include "core/compiler/hlo/sharding.h"
#include "core/compiler/legalize/passes.h"
#include "core/compiler/partition/custom_partitioner.h"
#include "core/compiler/partition/inline_calls.h"
#include "core/compiler/stablehlo/read.h"
#include "core/compiler/stablehlo/verify.h"

namespace tenon::partition {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::string, CustomPartitioner, std::less<>> partitioners;
};

// Never destroyed: by then a host may be unable to release its partitioners.
Registry& TheRegistry() {
  static auto* registry = new Registry;
  return *registry;
}

// Empty if there is none.
CustomPartitioner FindPartitioner(const hlo::Op& op) {
  if (op.kind != OpKind::kCustomCall) return nullptr;
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  const auto found = registry.partitioners.find(op.attributes.String("call_target_name"));
  return found != registry.partitioners.end() ? found->second : nullptr;
}

// Gives an array the factors that `mapping` lists for each axis. Returns whether they suit it.
bool ReadMapping(const hlo::Attribute& mapping, const Dims& dims, Rule& rule, Rule::Array& array) {
  const auto* axes = mapping.As<std::vector<hlo::Attribute>>();
  if (axes == nullptr || axes->size() != dims.size()) return false;
  Dims seen;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const Dims* factors = (*axes)[axis].As<Dims>();
    if (factors == nullptr) return false;
    int64_t left = dims[axis];
    for (const int64_t factor : *factors) {
      if (factor < 0 || factor >= std::ssize(rule.factors) || Has(seen, factor)) return false;
      int64_t& size = rule.factors[factor].size;
      if (factors->size() == 1) size = std::gcd(size, left);
      if (size <= 0 || left % size != 0) return false;
      left /= size;
      seen.push_back(factor);
      array.axes[axis].push_back(factor);
    }
  }
  return true;
}

std::vector<TiledArray> Describe(const hlo::Function& function,
                                 const std::vector<hlo::ValueId>& values,
                                 const std::vector<Sharding>& shardings, int64_t devices) {
  std::vector<TiledArray> arrays;
  for (const hlo::ValueId value : values) {
    const Shape& shape = function.value_types[value].shape;
    arrays.push_back(
        {shape, TileAssignmentOf(EvenPart({shardings[value].axes}, shape.dims), devices)});
  }
  return arrays;
}

// Appends the sharding of each of `values`, which one OpSharding describes, and its tile.
absl::Status ReadShardings(absl::string_view bytes, const hlo::Function& function,
                           const std::vector<hlo::ValueId>& values, int64_t devices,
                           std::vector<Sharding>& shardings, std::vector<hlo::Type>& tiles) {
  std::vector<hlo::Type> types;
  types.reserve(values.size());
  for (const hlo::ValueId value : values) types.push_back(function.value_types[value]);
  hlo::ReadState state(bytes.size());
  const std::vector<hlo::Attributes> read = hlo::proto::ReadShardings({state, bytes}, types);
  TENON_RETURN_IF_ERROR(state.status());
  for (size_t i = 0; i < types.size(); ++i) {
    const hlo::Attribute* stated = read[i].Find(kShardingAttribute);
    if (stated == nullptr) {
      return Unimplemented("it gave %s a sharding that is not over the axes of a mesh",
                           ToString(types[i]));
    }
    TENON_ASSIGN_OR_RETURN(const Annotation annotation,
                           ReadAnnotation({}, *stated, types[i].shape.rank(), devices));
    shardings.push_back(annotation.sharding);
    tiles.emplace_back(types[i]).shape.dims = TileOf(types[i].shape.dims, annotation.sharding);
  }
  return absl::OkStatus();
}

absl::StatusOr<hlo::Function> ReadBody(absl::string_view program) {
  TENON_ASSIGN_OR_RETURN(hlo::Module module, hlo::Read(program));
  TENON_RETURN_IF_ERROR(hlo::Verify(module));
  hlo::UnwrapComposites(module);
  TENON_RETURN_IF_ERROR(InlineCalls(module));
  if (module.functions.size() > 1) return Unimplemented("a custom call in it names a function");
  return std::move(module.functions[0]);
}

absl::StatusOr<CustomBody> ReadAnswer(const CustomDivision& answer, const hlo::Function& function,
                                      const hlo::Op& op, int64_t devices) {
  CustomBody body;
  std::vector<hlo::Type> operands;
  std::vector<hlo::Type> results;
  for (size_t i = 0; i < op.operands.size(); ++i) {
    TENON_RETURN_IF_ERROR(ReadShardings(answer.operand_shardings.at(i), function, {op.operands[i]},
                                        devices, body.division.operands, operands));
  }
  TENON_RETURN_IF_ERROR(ReadShardings(answer.result_sharding, function, op.results, devices,
                                      body.division.results, results));
  TENON_ASSIGN_OR_RETURN(body.function, ReadBody(answer.program));
  std::vector<hlo::Type> taken;
  taken.reserve(operands.size());
  for (const hlo::ValueId argument : body.function.body.arguments) {
    taken.push_back(body.function.value_types[argument]);
  }
  if (taken == operands && body.function.result_types == results) return body;
  return Invalid("its program maps %s to %s, and its shardings give tiles of %s and %s",
                 ToString(taken), ToString(body.function.result_types), ToString(operands),
                 ToString(results));
}

}  // namespace

void RegisterCustomPartitioner(absl::string_view target, CustomPartitioner partitioner) {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  // The old one is released after the lock.
  std::swap(registry.partitioners[std::string(target)], partitioner);
}

bool HasCustomPartitioner(const hlo::Op& op) { return FindPartitioner(op) != nullptr; }

void StatedRule(RuleBuilder& b) {
  const hlo::Attributes& stated = b.op.attributes.Dictionary("sdy.sharding_rule");
  Rule rule = b.rule;
  for (const int64_t size : stated.Ints("factor_sizes")) {
    const bool is_whole = Has(stated.Ints("need_replication_factors"), rule.factors.size());
    rule.factors.push_back({size, is_whole ? Factor::Kind::kWhole : Factor::Kind::kParallel});
  }
  std::vector<hlo::Attribute> mappings = stated.List("operand_mappings");
  std::ranges::copy(stated.List("result_mappings"), std::back_inserter(mappings));
  if (mappings.size() != rule.arrays.size()) return;
  for (size_t i = 0; i < mappings.size(); ++i) {
    if (!ReadMapping(mappings[i], b.dims(i), rule, rule.arrays[i])) return;
  }
  b.rule = std::move(rule);
}

absl::StatusOr<CustomBody> AskPartitioner(const hlo::Function& function, const hlo::Op& op,
                                          const std::vector<Sharding>& shardings, int64_t devices) {
  const CustomCall call{Describe(function, op.operands, shardings, devices),
                        Describe(function, op.results, shardings, devices),
                        op.attributes.String("backend_config")};
  absl::StatusOr<CustomDivision> answer = FindPartitioner(op)(call);
  if (!answer.ok()) return WithContext(answer.status(), "its partitioner failed");
  absl::StatusOr<CustomBody> body = ReadAnswer(*answer, function, op, devices);
  if (!body.ok()) return WithContext(body.status(), "the answer of its partitioner");
  return body;
}

}  // namespace tenon::partition
