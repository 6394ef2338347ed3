// The element types of StableHLO, and one table of their properties.
#pragma once

#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace tenon {

// clang-format off
enum class ElementType : uint8_t {
  kBool,
  kI2, kI4, kI8, kI16, kI32, kI64,
  kU2, kU4, kU8, kU16, kU32, kU64,
  kF4E2M1FN, kF6E2M3FN, kF6E3M2FN,
  kF8E3M4, kF8E4M3, kF8E4M3FN, kF8E4M3FNUZ, kF8E4M3B11FNUZ, kF8E5M2, kF8E5M2FNUZ,
  kF8E5M3FNU, kF8E8M0FNU,
  kBF16, kF16, kF32, kF64,
  kC64, kC128,
};
// clang-format on

enum class ElementKind : uint8_t { kBool, kSigned, kUnsigned, kFloat, kComplex };

// How a float format spends its special encodings.
enum class Specials : uint8_t {
  kIeee,             // The top exponent holds the infinities and NaNs.
  kNanAllOnes,       // No infinity; NaN has every exponent and mantissa bit set.
  kNanNegativeZero,  // No infinity and no -0, whose encoding is NaN.
  kNone,             // Every encoding is a finite number.
};

struct FloatFormat {
  int exponent_bits = 0;
  int mantissa_bits = 0;  // Stored bits. f8E8M0FNU, which has none, has no sign or zero either.
  int bias = 0;
  Specials specials = Specials::kIeee;
};

struct ElementInfo {
  ElementType type;
  absl::string_view name;  // As StableHLO text spells it.
  ElementKind kind;
  int bits;
  FloatFormat format;  // Of a float, or of each part of a complex number.
};

absl::Span<const ElementInfo> AllElementTypes();
const ElementInfo& Info(ElementType type);
std::optional<ElementType> ElementTypeNamed(absl::string_view name);

inline absl::string_view Name(ElementType type) { return Info(type).name; }

// In memory, an element under 8 bits takes the low bits of a byte. Writers clear the other bits
// and readers ignore them.
inline int ByteSize(ElementType type) { return (Info(type).bits + 7) / 8; }

inline bool IsSigned(ElementType type) { return Info(type).kind == ElementKind::kSigned; }
inline bool IsUnsigned(ElementType type) { return Info(type).kind == ElementKind::kUnsigned; }
inline bool IsInteger(ElementType type) { return IsSigned(type) || IsUnsigned(type); }
inline bool IsFloat(ElementType type) { return Info(type).kind == ElementKind::kFloat; }
inline bool IsComplex(ElementType type) { return Info(type).kind == ElementKind::kComplex; }

// Of a float. Those without one are scales, and take a negative number for NaN.
inline bool HasSignBit(ElementType type) {
  const ElementInfo& info = Info(type);
  return info.bits > info.format.exponent_bits + info.format.mantissa_bits;
}

// The type of a complex number's parts; any other type is its own.
ElementType PartType(ElementType type);

}  // namespace tenon
