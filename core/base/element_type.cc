#include "core/base/element_type.h"

namespace tenon {
namespace {

using enum ElementType;
using enum Specials;
using Kind = ElementKind;

// In the order of the enum.
constexpr ElementInfo kElementTypes[] = {
    {kBool, "i1", Kind::kBool, 1},
    {kI2, "i2", Kind::kSigned, 2},
    {kI4, "i4", Kind::kSigned, 4},
    {kI8, "i8", Kind::kSigned, 8},
    {kI16, "i16", Kind::kSigned, 16},
    {kI32, "i32", Kind::kSigned, 32},
    {kI64, "i64", Kind::kSigned, 64},
    {kU2, "ui2", Kind::kUnsigned, 2},
    {kU4, "ui4", Kind::kUnsigned, 4},
    {kU8, "ui8", Kind::kUnsigned, 8},
    {kU16, "ui16", Kind::kUnsigned, 16},
    {kU32, "ui32", Kind::kUnsigned, 32},
    {kU64, "ui64", Kind::kUnsigned, 64},
    {kF4E2M1FN, "f4E2M1FN", Kind::kFloat, 4, {2, 1, 1, kNone}},
    {kF6E2M3FN, "f6E2M3FN", Kind::kFloat, 6, {2, 3, 1, kNone}},
    {kF6E3M2FN, "f6E3M2FN", Kind::kFloat, 6, {3, 2, 3, kNone}},
    {kF8E3M4, "f8E3M4", Kind::kFloat, 8, {3, 4, 3, kIeee}},
    {kF8E4M3, "f8E4M3", Kind::kFloat, 8, {4, 3, 7, kIeee}},
    {kF8E4M3FN, "f8E4M3FN", Kind::kFloat, 8, {4, 3, 7, kNanAllOnes}},
    {kF8E4M3FNUZ, "f8E4M3FNUZ", Kind::kFloat, 8, {4, 3, 8, kNanNegativeZero}},
    {kF8E4M3B11FNUZ, "f8E4M3B11FNUZ", Kind::kFloat, 8, {4, 3, 11, kNanNegativeZero}},
    {kF8E5M2, "f8E5M2", Kind::kFloat, 8, {5, 2, 15, kIeee}},
    {kF8E5M2FNUZ, "f8E5M2FNUZ", Kind::kFloat, 8, {5, 2, 16, kNanNegativeZero}},
    {kF8E5M3FNU, "f8E5M3FNU", Kind::kFloat, 8, {5, 3, 15, kNanAllOnes}},
    {kF8E8M0FNU, "f8E8M0FNU", Kind::kFloat, 8, {8, 0, 127, kNanAllOnes}},
    {kBF16, "bf16", Kind::kFloat, 16, {8, 7, 127, kIeee}},
    {kF16, "f16", Kind::kFloat, 16, {5, 10, 15, kIeee}},
    {kF32, "f32", Kind::kFloat, 32, {8, 23, 127, kIeee}},
    {kF64, "f64", Kind::kFloat, 64, {11, 52, 1023, kIeee}},
    {kC64, "complex<f32>", Kind::kComplex, 64, {8, 23, 127, kIeee}},
    {kC128, "complex<f64>", Kind::kComplex, 128, {11, 52, 1023, kIeee}},
};

}  // namespace

absl::Span<const ElementInfo> AllElementTypes() { return kElementTypes; }

const ElementInfo& Info(ElementType type) { return kElementTypes[static_cast<int>(type)]; }

std::optional<ElementType> ElementTypeNamed(absl::string_view name) {
  for (const ElementInfo& info : kElementTypes) {
    if (info.name == name) return info.type;
  }
  return std::nullopt;
}

ElementType PartType(ElementType type) {
  if (type == kC64) return kF32;
  return type == kC128 ? kF64 : type;
}

}  // namespace tenon
