#include "core/compiler/stablehlo/attributes.h"

#include <algorithm>
#include <utility>
#include <variant>

namespace tenon::hlo {

bool Literal::operator==(const Literal& other) const {
  return shape == other.shape && is_splat == other.is_splat &&
         (bytes == other.bytes || (bytes && other.bytes && *bytes == *other.bytes));
}

struct Attribute::Value {
  std::variant<bool, int64_t, double, std::string, Dims, Literal, Type, std::vector<Attribute>,
               Attributes>
      held;
  int depth;
  std::optional<Number> number;
};

template <typename T>
Attribute Attribute::Holding(T value, int depth) {
  Attribute attribute;
  attribute.value_ = std::make_shared<const Value>(Value{std::move(value), depth});
  return attribute;
}

Attribute Attribute::Bool(bool value) { return Holding(value); }
Attribute Attribute::Int(int64_t value) { return Holding(value); }
Attribute Attribute::Float(double value) { return Holding(value); }
Attribute Attribute::String(absl::string_view value) { return Holding(std::string(value)); }
Attribute Attribute::Ints(Dims values) { return Holding(std::move(values)); }
Attribute Attribute::Tensor(Literal value) { return Holding(std::move(value)); }
Attribute Attribute::OfType(Type value) { return Holding(std::move(value)); }

Attribute Attribute::List(std::vector<Attribute> values) {
  int depth = 0;
  for (const Attribute& value : values) depth = std::max(depth, value.depth());
  return Holding(std::move(values), depth + 1);
}

Attribute Attribute::Dictionary(Attributes values) {
  int depth = 0;
  for (const auto& [name, value] : values) depth = std::max(depth, value.depth());
  return Holding(std::move(values), depth + 1);
}

Attribute Attribute::EncodedAs(Number number) const {
  Attribute encoded;
  encoded.value_ = std::make_shared<const Value>(Value{value_->held, value_->depth, number});
  return encoded;
}

std::optional<Number> Attribute::number() const { return empty() ? std::nullopt : value_->number; }

int Attribute::depth() const { return empty() ? 0 : value_->depth; }

template <typename T>
const T* Attribute::As() const {
  return empty() ? nullptr : std::get_if<T>(&value_->held);
}

template const bool* Attribute::As() const;
template const int64_t* Attribute::As() const;
template const double* Attribute::As() const;
template const std::string* Attribute::As() const;
template const Dims* Attribute::As() const;
template const Literal* Attribute::As() const;
template const Type* Attribute::As() const;
template const std::vector<Attribute>* Attribute::As() const;
template const Attributes* Attribute::As() const;

bool Attribute::operator==(const Attribute& other) const {
  return value_ == other.value_ || (value_ && other.value_ && value_->held == other.value_->held);
}

template <typename T>
const T& Attributes::Get(absl::string_view name) const {
  static const T kAbsent{};
  const Attribute* attribute = Find(name);
  const T* value = attribute != nullptr ? attribute->As<T>() : nullptr;
  return value != nullptr ? *value : kAbsent;
}

bool Attributes::Bool(AttributeName name) const { return Get<bool>(name); }
int64_t Attributes::Int(AttributeName name) const { return Get<int64_t>(name); }
double Attributes::Float(AttributeName name) const { return Get<double>(name); }
Dims Attributes::Ints(AttributeName name) const { return Get<Dims>(name); }
const Literal& Attributes::Tensor(AttributeName name) const { return Get<Literal>(name); }
absl::string_view Attributes::String(AttributeName name) const { return Get<std::string>(name); }

std::vector<absl::string_view> Attributes::Strings(AttributeName name) const {
  std::vector<absl::string_view> strings;
  for (const Attribute& element : List(name)) {
    if (const auto* string = element.As<std::string>()) strings.emplace_back(*string);
  }
  return strings;
}

const std::vector<Attribute>& Attributes::List(AttributeName name) const {
  return Get<std::vector<Attribute>>(name);
}

const Attributes& Attributes::Dictionary(AttributeName name) const { return Get<Attributes>(name); }

const Attribute* Attributes::Find(absl::string_view name) const {
  const auto entry = entries_.find(name);
  return entry == entries_.end() ? nullptr : &entry->second;
}

void Attributes::Set(absl::string_view name, Attribute value) {
  entries_.insert_or_assign(std::string(name), std::move(value));
}

Attribute Attributes::Take(absl::string_view name) {
  const auto entry = entries_.find(name);
  return entry == entries_.end() ? Attribute() : std::move(entries_.extract(entry).mapped());
}

}  // namespace tenon::hlo
