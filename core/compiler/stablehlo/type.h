// The types of a Module's values.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/base/shape.h"
#include "core/compiler/stablehlo/attribute_name.h"

namespace tenon::hlo {

// A stored integer q stands for (q - zero point) * scale.
struct Quantization {
  ElementType expressed = ElementType::kF32;
  int64_t min = 0;
  int64_t max = 0;
  int64_t axis = -1;  // Along which the scales and zero points vary, or -1 if there is one of each.
  std::vector<double> scales;
  std::vector<int64_t> zero_points;

  bool operator==(const Quantization&) const = default;
};

// In a verified module, uniform_quantize and uniform_dequantize convert between plain integers and
// floats. This attribute of theirs holds the quantized type that the integers had.
inline constexpr AttributeName kQuantizedTypeAttribute = "tenon.quantized_type";

struct Type {
  enum class Kind : uint8_t {
    kTensor,
    kToken,
    kTuple,
    kFuture,
    kBuffer,  // `memref`.
    // No value of a verified module has one of these.
    kQuantized,  // A tensor whose `shape` has the storage type.
    kScalar,     // An element type on its own, which may be quantized.
    kFunction,   // `elements` is a tuple of arguments and a tuple of results.
    kOpaque,     // Known by `name` alone.
  };

  Kind kind = Kind::kTensor;
  Shape shape;                 // Of a tensor.
  std::vector<Type> elements;  // Of a tuple or a future.
  std::shared_ptr<const Quantization> quantization;
  std::string name;

  bool operator==(const Type& other) const;
};

Type TensorType(ElementType element, Dims dims = {});
Type ScalarType(ElementType element);
Type TokenType();
Type TupleType(std::vector<Type> elements);
Type FutureType(std::vector<Type> elements);
Type FunctionType(std::vector<Type> arguments, std::vector<Type> results);
Type OpaqueType(absl::string_view name);

// These are opaque where Tenon has no such element type.
Type ScalarNamed(absl::string_view name);  // `index` is i64.
Type QuantizedOf(const Type& storage, const Type& expressed, Quantization quantization);
Type ComplexOf(const Type& part);
Type TensorOf(const Type& element, Dims dims);
Type BufferOf(const Type& element, Dims dims);
Type UnrankedTensorOf(const Type& element);

// Whether it, or a type within it, has a size written `?`.
bool HasDynamicSize(const Type& type);
// Gives each dynamic size of `type` the size in the same place of `known`, if there is one.
void FillDynamicSizes(Type& type, const Type& known);

// As text spells it, with a long list cut short.
std::string ToString(const Type& type);
std::string ToString(absl::Span<const Type> types);

}  // namespace tenon::hlo
