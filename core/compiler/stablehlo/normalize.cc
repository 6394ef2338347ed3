#include "core/compiler/stablehlo/normalize.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/compiler/stablehlo/literal.h"
#include "core/compiler/stablehlo/structs.h"

namespace tenon::hlo {
namespace {

using List = std::vector<Attribute>;

bool Declares(const OpInfo& info, absl::string_view name) {
  return std::ranges::any_of(info.attributes,
                             [&](const AttributeInfo& own) { return own.name == name; });
}

absl::Status FlattenStructs(const OpInfo& info, Attributes& attributes) {
  for (absl::string_view name : {"algorithm", "dimension_numbers", "dot_dimension_numbers",
                                 "ragged_dot_dimension_numbers", "scatter_dimension_numbers"}) {
    if (attributes.Find(name) == nullptr) continue;
    const Attribute whole = attributes.Take(name);
    const auto* fields = whole.As<Attributes>();
    if (fields == nullptr) return Invalid("`%s` must be a struct of named fields", name);
    for (const auto& [field, value] : *fields) {
      if (!Declares(info, field)) return Invalid("`%s` has no field `%.99s`", name, field);
      attributes.Set(field, value);
    }
  }
  const Attribute handle = attributes.Take("channel_handle");
  if (const auto* fields = handle.As<Attributes>()) {
    attributes.Set("channel_id", Attribute::Int(fields->Int("handle")));
    if (Declares(info, "channel_type")) {
      attributes.Set("channel_type", Attribute::Int(fields->Int("type")));
    }
  }
  return absl::OkStatus();
}

std::optional<Dims> IntsOfTensor(const Literal& tensor, bool pairs) {
  const Shape& shape = tensor.shape;
  const int64_t count = Product(shape.dims);
  const bool fits = pairs ? shape.rank() == 2 && shape.dims[1] == 2 : shape.rank() <= 1;
  if ((!fits && count != 0) || count > 2 * kMaxRank || IsFloat(shape.type) || IsComplex(shape.type))
    return {};
  Dims values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = DecodeInteger(shape.type, ElementBits(tensor, i));
  return values;
}

std::optional<Dims> IntsOfList(const List& list, bool pairs) {
  if (list.size() > kMaxRank) return {};
  Dims values;
  for (const Attribute& element : list) {
    if (pairs) {
      const auto* inner = element.As<List>();
      const std::optional<Dims> pair = inner != nullptr ? IntsOfList(*inner, false) : std::nullopt;
      if (!pair || pair->size() != 2) return {};
      values.insert(values.end(), pair->begin(), pair->end());
    } else if (const auto* number = element.As<int64_t>()) {
      values.push_back(*number);
    } else if (const auto* flag = element.As<bool>()) {
      values.push_back(*flag ? 1 : 0);
    } else {
      return {};
    }
  }
  return values;
}

Attribute ToInts(const Attribute& value, bool pairs) {
  std::optional<Dims> values;
  if (const auto* tensor = value.As<Literal>()) values = IntsOfTensor(*tensor, pairs);
  if (const auto* list = value.As<List>()) values = IntsOfList(*list, pairs);
  return values ? Attribute::Ints(*std::move(values)) : value;
}

Attribute Convert(const AttributeInfo& info, const Attribute& value) {
  if (info.kind == AttributeKind::kInts) return ToInts(value, false);
  if (info.kind == AttributeKind::kPairs) return ToInts(value, true);
  if (const auto* list = value.As<List>();
      info.fallback == Default::kDefaultPrecisions && list != nullptr && list->size() == 1) {
    return Attribute::List({list->front(), Attribute::String("DEFAULT")});
  }
  if (info.kind != AttributeKind::kString) return value;
  if (const auto* type = value.As<Type>()) return Attribute::String(ToString(*type));
  const auto* number = value.As<int64_t>();
  if (number != nullptr && static_cast<uint64_t>(*number) < info.enumerators.size()) {
    return Attribute::String(info.enumerators[*number]);
  }
  return value;
}

// VHLO has no optional attributes: for an absent one it writes the type `none` or something empty.
bool StandsForAbsent(const Attribute& value) {
  if (const auto* type = value.As<Type>()) return type->name == "none";
  if (const auto* tensor = value.As<Literal>()) return tensor->bytes->empty();
  if (const auto* list = value.As<List>()) return list->empty();
  if (const auto* dictionary = value.As<Attributes>()) return dictionary->empty();
  const auto* ints = value.As<Dims>();
  return ints != nullptr && ints->empty();
}

Attribute Zero(const AttributeInfo& info) {
  switch (info.kind) {
    case AttributeKind::kBool: return Attribute::Bool(false);
    case AttributeKind::kInt: return Attribute::Int(0);
    case AttributeKind::kInts: return Attribute::Ints({});
    case AttributeKind::kList:
    case AttributeKind::kStrings: return Attribute::List({});
    case AttributeKind::kDictionary: return Attribute::Dictionary({});
    default: return Attribute::String(info.enumerators.empty() ? "" : info.enumerators[0]);
  }
}

Attribute DefaultValue(const AttributeInfo& info, int window_axes) {
  switch (info.fallback) {
    case Default::kRequired:
    case Default::kAbsent: break;
    case Default::kZero: return Zero(info);
    case Default::kOne:
      return info.kind == AttributeKind::kBool ? Attribute::Bool(true) : Attribute::Int(1);
    case Default::kMinusOne: return Attribute::Int(-1);
    case Default::kOnesPerWindowAxis: return Attribute::Ints(Dims(window_axes, 1));
    case Default::kZerosPerWindowAxis:
      return Attribute::Ints(Dims(window_axes * (info.kind == AttributeKind::kPairs ? 2 : 1), 0));
    case Default::kDefaultPrecisions: return Attribute::List(List(2, Attribute::String("DEFAULT")));
    case Default::kDefaultAccuracy:
      return MakeResultAccuracy(0, 0, 0, Attribute::String("DEFAULT"));
  }
  return {};
}

// Any stride past the end of an axis takes one element, so one that would overflow can be less.
void LimitStrides(Attributes& attributes) {
  const Attribute* given = attributes.Find("strides");
  const Dims* values = given != nullptr ? given->As<Dims>() : nullptr;
  if (values == nullptr || values->size() > kMaxRank) return;
  Dims strides = *values;
  for (int64_t& stride : strides) stride = std::min(stride, kMaxTensorBytes);
  attributes.Set("strides", Attribute::Ints(std::move(strides)));
}

}  // namespace

absl::Status NormalizeAttributes(const OpInfo& info, int rank, Attributes& attributes) {
  if (info.attributes.empty()) return absl::OkStatus();
  TENON_RETURN_IF_ERROR(FlattenStructs(info, attributes));
  const bool convolves = Declares(info, "feature_group_count");
  const int window_axes = convolves ? std::max(rank - 2, 0) : rank;
  for (const AttributeInfo& own : info.attributes) {
    const Attribute* given = attributes.Find(own.name);
    if (given != nullptr && (own.fallback == Default::kRequired || !StandsForAbsent(*given))) {
      attributes.Set(own.name, Convert(own, *given));
    } else if (Attribute value = DefaultValue(own, window_axes); !value.empty()) {
      attributes.Set(own.name, std::move(value));
    } else {
      attributes.Take(own.name);
    }
  }
  if (info.name == "slice") LimitStrides(attributes);
  return absl::OkStatus();
}

}  // namespace tenon::hlo
