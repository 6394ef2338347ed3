// Attributes: the constant data of ops, functions and modules.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "core/base/shape.h"
#include "core/compiler/stablehlo/attribute_name.h"
#include "core/compiler/stablehlo/type.h"

namespace tenon::hlo {

// A constant tensor: row-major and little-endian, ByteSize(shape.type) bytes an element, booleans
// as 0 or 1. A splat holds one element. A tensor whose elements are all alike is always a splat,
// and an empty one never.
struct Literal {
  Shape shape;
  bool is_splat = false;
  std::shared_ptr<const std::string> bytes;

  bool operator==(const Literal& other) const;
};

// A number as the program encodes it.
struct Number {
  ElementType type;
  uint64_t bits;
};

class Attributes;

// One immutable value, cheap to copy. An attribute that Tenon has no use for may be read as an
// empty one, which holds nothing.
class Attribute {
 public:
  Attribute() = default;

  static Attribute Bool(bool value);  // A unit attribute is true.
  static Attribute Int(int64_t value);
  static Attribute Float(double value);
  static Attribute String(absl::string_view value);
  static Attribute Ints(Dims values);
  static Attribute Tensor(Literal value);
  static Attribute OfType(Type value);
  static Attribute List(std::vector<Attribute> values);
  static Attribute Dictionary(Attributes values);

  // Null unless it holds a T: bool, int64_t, double, std::string, Dims, Literal, Type,
  // std::vector<Attribute> or Attributes.
  template <typename T>
  const T* As() const;

  // The same value, which also remembers how it was encoded. Equality ignores that.
  Attribute EncodedAs(Number number) const;
  std::optional<Number> number() const;

  bool empty() const { return value_ == nullptr; }
  // How many lists and dictionaries enclose its innermost value.
  int depth() const;
  bool operator==(const Attribute& other) const;

 private:
  struct Value;

  template <typename T>
  static Attribute Holding(T value, int depth = 0);

  std::shared_ptr<const Value> value_;
};

// Attributes by name. The names are VHLO's: structs are flattened into one attribute per field.
// After verification an op has all of its attributes, defaults included, each of the right kind.
// One that is optional and absent reads as zero or empty.
class Attributes {
 public:
  using Map = std::map<std::string, Attribute, std::less<>>;

  bool Has(AttributeName name) const { return Find(name) != nullptr; }
  bool Bool(AttributeName name) const;
  int64_t Int(AttributeName name) const;
  double Float(AttributeName name) const;
  // A string, a symbol without its `@`, an enumerator as text spells it ("LT", "RFFT"), or a type
  // of a dot algorithm ("tf32").
  absl::string_view String(AttributeName name) const;
  // A list of those, such as `precision_config` or `called_computations`.
  std::vector<absl::string_view> Strings(AttributeName name) const;
  // A list of integers or booleans. `padding` is flattened: low, high, low, high ...
  Dims Ints(AttributeName name) const;
  const Literal& Tensor(AttributeName name) const;
  const std::vector<Attribute>& List(AttributeName name) const;
  const Attributes& Dictionary(AttributeName name) const;

  const Attribute* Find(absl::string_view name) const;
  void Set(absl::string_view name, Attribute value);
  // Removes an attribute and returns it, empty if it was absent.
  Attribute Take(absl::string_view name);

  // In the order of their names.
  Map::const_iterator begin() const { return entries_.begin(); }
  Map::const_iterator end() const { return entries_.end(); }
  bool empty() const { return entries_.empty(); }

  bool operator==(const Attributes&) const = default;

 private:
  template <typename T>
  const T& Get(absl::string_view name) const;

  Map entries_;
};

}  // namespace tenon::hlo
