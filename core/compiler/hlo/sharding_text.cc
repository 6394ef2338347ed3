#include "core/compiler/hlo/sharding_text.h"

#include <numeric>
#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/compiler/hlo/shapes.h"
#include "core/compiler/hlo/sharding.h"

namespace tenon::hlo {
namespace {

constexpr AttributeName kTextAttribute = "mhlo.sharding";

// Takes numbers with commas between them, and the brackets around them.
std::optional<Dims> TakeList(absl::string_view& text, absl::string_view open,
                             absl::string_view close) {
  if (!absl::ConsumePrefix(&text, open)) return std::nullopt;
  const absl::string_view list = text.substr(0, text.find_first_not_of("0123456789,"));
  text.remove_prefix(list.size());
  if (!absl::ConsumePrefix(&text, close)) return std::nullopt;
  Dims numbers;
  for (const absl::string_view digits : absl::StrSplit(list, ',')) {
    if (!absl::SimpleAtoi(digits, &numbers.emplace_back())) return std::nullopt;
  }
  return numbers;
}

// `0,2,1,3`, or the same as `<=[2,2]T(1,0)`.
std::optional<Dims> TakeDevices(absl::string_view& text) {
  if (!absl::ConsumePrefix(&text, "<=")) return TakeList(text, "", "");
  const std::optional<Dims> dims = TakeList(text, "[", "]");
  if (!dims) return std::nullopt;
  std::optional<Dims> order = Dims(dims->size());
  std::iota(order->begin(), order->end(), 0);
  if (absl::ConsumePrefix(&text, "T")) order = TakeList(text, "(", ")");
  if (!order) return std::nullopt;
  ReadState state(text.size());
  return proto::TransposedIota(state, *dims, *order);
}

Attribute ReadSharding(const Attributes& attributes, const Type& type) {
  if (type.kind != Type::Kind::kTensor) return {};
  absl::string_view text = attributes.String(kTextAttribute);
  const size_t rank = type.shape.rank();
  if (text == "{replicated}") return proto::ShardingOfTiles(Dims(rank, 1), {0}, rank);

  const std::optional<Dims> tiles = TakeList(text, "{devices=[", "]");
  const std::optional<Dims> devices = TakeDevices(text);
  const bool has_copies = absl::ConsumePrefix(&text, " last_tile_dim_replicate");
  if (!tiles || !devices || text != "}" || tiles->size() != rank + has_copies) return {};
  return proto::ShardingOfTiles(*tiles, *devices, rank);
}

void Restate(Attributes& attributes, const Type& type) {
  if (Attribute sharding = ReadSharding(attributes, type); !sharding.empty()) {
    attributes.Take(kTextAttribute);
    attributes.Set(proto::kShardyAttribute, std::move(sharding));
  }
}

void RestateConstraints(const Function& function, Region& region) {
  for (Op& op : region.ops) {
    for (Region& inner : op.regions) RestateConstraints(function, inner);
    if (op.kind != OpKind::kCustomCall || op.attributes.String("call_target_name") != "Sharding" ||
        op.operands.size() != 1 || op.results.size() != 1) {
      continue;
    }
    const Type& type = function.value_types[op.results[0]];
    Attribute sharding = ReadSharding(op.attributes, type);
    if (sharding.empty() || function.value_types[op.operands[0]] != type) continue;
    op.kind = OpKind::kSdyShardingConstraint;
    op.attributes = {};
    op.attributes.Set("sharding", std::move(sharding));
  }
}

}  // namespace

void RestateShardings(Function& function) {
  for (size_t i = 0; i < function.argument_attributes.size(); ++i) {
    Restate(function.argument_attributes[i], function.value_types[function.body.arguments[i]]);
  }
  for (size_t i = 0; i < function.result_attributes.size(); ++i) {
    Restate(function.result_attributes[i], function.result_types[i]);
  }
  RestateConstraints(function, function.body);
}

}  // namespace tenon::hlo
