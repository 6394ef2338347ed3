#include "core/compiler/stablehlo/bytecode/type_table.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/compiler/stablehlo/text/reader.h"

namespace tenon::hlo::bytecode {
namespace {

// The types that have no fields, by code.
struct NamedCode {
  uint64_t code;
  absl::string_view name;
};

constexpr NamedCode kVhloScalars[] = {
    {0, "i1"},
    {2, "bf16"},
    {3, "f16"},
    {4, "f32"},
    {5, "f64"},
    {6, "f8E4M3FN"},
    {7, "f8E5M2"},
    {9, "index"},
    {10, "i4"},
    {11, "i8"},
    {12, "i16"},
    {13, "i32"},
    {14, "i64"},
    {15, "ui4"},
    {16, "ui8"},
    {17, "ui16"},
    {18, "ui32"},
    {19, "ui64"},
    {26, "!shape.witness"},
    {27, "f8E4M3FNUZ"},
    {28, "f8E5M2FNUZ"},
    {29, "f8E4M3B11FNUZ"},
    {31, "i2"},
    {32, "ui2"},
    {33, "none"},
    {34, "tf32"},
    {35, "f8E4M3"},
    {36, "f8E3M4"},
    {37, "f4E2M1FN"},
    {38, "f6E2M3FN"},
    {39, "f6E3M2FN"},
    {40, "f8E8M0FNU"},
    {43, "f8E5M3FNU"},
};

constexpr NamedCode kBuiltinScalars[] = {
    {1, "index"},   {3, "bf16"},      {4, "f16"},         {5, "f32"},         {6, "f64"},
    {7, "f80"},     {8, "f128"},      {12, "none"},       {21, "tf32"},       {22, "f8E5M2"},
    {23, "f8E4M3"}, {24, "f8E4M3FN"}, {25, "f8E5M2FNUZ"}, {26, "f8E4M3FNUZ"}, {27, "f8E4M3B11FNUZ"},
    {28, "f8E3M4"}, {29, "f4E2M1FN"}, {30, "f6E2M3FN"},   {31, "f6E3M2FN"},   {32, "f8E8M0FNU"},
};

std::optional<Type> FindScalar(absl::Span<const NamedCode> scalars, uint64_t code) {
  for (const NamedCode& scalar : scalars) {
    if (scalar.code == code) return ScalarNamed(scalar.name);
  }
  return std::nullopt;
}

Type ReadBuiltinInteger(Cursor& in) {
  constexpr uint64_t kUnsigned = 2;
  const uint64_t packed = in.Unsigned();
  return ScalarNamed(absl::StrCat((packed & 3) == kUnsigned ? "ui" : "i", packed >> 2));
}

}  // namespace

Type TypeTable::At(Cursor& in, uint64_t index) {
  // A type that contains itself ends at this limit.
  const ReadState::Nested nested(state_, ReadState::Nested::kValue);
  if (!in.CheckIndex(index, decoded_.size(), "type")) return {};
  if (!decoded_[index]) decoded_[index] = std::make_unique<Type>(Decode(file_.types[index]));
  return state_.Copy(*decoded_[index]);
}

std::vector<Type> TypeTable::ReadList(Cursor& in) {
  std::vector<Type> types;
  for (uint64_t left = in.Count(); left > 0 && state_.ok(); --left) types.push_back(Read(in));
  return types;
}

Type TypeTable::Decode(const Entry& entry) {
  if (!entry.is_binary) return text::ReadEmbeddedType(entry.bytes);
  Cursor in(state_, entry.bytes);
  const uint64_t code = in.Unsigned();
  std::optional<Type> type;
  if (entry.dialect == "vhlo") type = DecodeVhlo(code, in);
  if (entry.dialect == "builtin") type = DecodeBuiltin(code, in);
  if (entry.dialect == "stablehlo" && code == 0) type = TokenType();
  if (type) return *std::move(type);
  return OpaqueType(Format("!%.32s<code %d>", entry.dialect, code));
}

std::optional<Type> TypeTable::DecodeVhlo(uint64_t code, Cursor& in) {
  switch (code) {
    case 1: return ComplexOf(Read(in));
    case 8: return ReadFunction(in);
    case 21: in.Unsigned(); [[fallthrough]];  // The bounds of dynamic sizes.
    case 20: return ReadShaped(in, TensorOf);
    case 22: return TokenType();
    case 23: return TupleType(ReadList(in));
    case 24: return ReadQuantized(in, /*per_axis=*/false);
    case 25: return UnrankedTensorOf(Read(in));
    case 30: return ReadQuantized(in, /*per_axis=*/true);
    case 41: return ReadShaped(in, BufferOf);
    case 42: return FutureType(ReadList(in));
    default: return FindScalar(kVhloScalars, code);
  }
}

std::optional<Type> TypeTable::DecodeBuiltin(uint64_t code, Cursor& in) {
  switch (code) {
    case 0: return ReadBuiltinInteger(in);
    case 2: return ReadFunction(in);
    case 9: return ComplexOf(Read(in));
    case 14: in.Unsigned(); [[fallthrough]];  // The bounds of dynamic sizes.
    case 13: return ReadShaped(in, TensorOf);
    case 15: return TupleType(ReadList(in));
    case 18: return UnrankedTensorOf(Read(in));
    default: return FindScalar(kBuiltinScalars, code);
  }
}

Type TypeTable::ReadShaped(Cursor& in, Type (*make)(const Type&, Dims)) {
  Shape shape{.dims = in.SignedList()};
  if (shape.dims.size() > kMaxRank) state_.Fail(CheckShape(shape));
  return make(Read(in), std::move(shape.dims));
}

Type TypeTable::ReadFunction(Cursor& in) {
  std::vector<Type> arguments = ReadList(in);
  return FunctionType(std::move(arguments), ReadList(in));
}

Type TypeTable::ReadQuantized(Cursor& in, bool per_axis) {
  const bool is_signed = (in.Unsigned() & 1) != 0;
  const int bits = Info(Read(in).shape.type).bits;
  const Type storage = ScalarNamed(absl::StrCat(is_signed ? "i" : "ui", bits));
  const Type expressed = Read(in);
  Quantization quantization;
  if (per_axis) {
    quantization.axis = static_cast<int64_t>(in.Unsigned());
  } else {
    quantization.scales = {in.Double()};
    quantization.zero_points = {in.Signed()};
  }
  quantization.min = in.Signed();
  quantization.max = in.Signed();
  if (per_axis) {
    quantization.scales.resize(in.Count());
    for (double& scale : quantization.scales) scale = in.Double();
    const Dims zero_points = in.SignedList();
    quantization.zero_points.assign(zero_points.begin(), zero_points.end());
  }
  return QuantizedOf(storage, expressed, std::move(quantization));
}

}  // namespace tenon::hlo::bytecode
