#include "tests/simulator/cuda/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <string>
#include <unordered_map>
#include <utility>

#include "tests/simulator/common/narrow_float.h"

namespace tenon::sim::ptx {
namespace {

template <typename T>
constexpr uint32_t kBits = 8 * sizeof(T);

template <typename T>
std::string Suffix() {
  const char* kind = std::is_floating_point_v<T> ? ".f" : std::is_signed_v<T> ? ".s" : ".u";
  return kind + std::to_string(kBits<T>);
}

template <typename Function, typename... Inputs, size_t... kIndex>
Slot Evaluate(const Op* op, const Slot* frame, std::index_sequence<kIndex...> /*inputs*/) {
  const auto result = Function()(FromSlot<Inputs>(frame[op->fields[kIndex + 1]])...);
  // As on hardware, every NaN that 32-bit arithmetic gives is the same.
  if constexpr (std::is_same_v<decltype(result), const float>) {
    if (std::isnan(result)) return 0x7fffffff;
  }
  return ToSlot(result);
}

template <typename Function, typename... Inputs>
const Op* Compute(const Op* op, Slot* frame, Thread& thread) {
  frame[op->fields[0]] =
      Evaluate<Function, Inputs...>(op, frame, std::index_sequence_for<Inputs...>());
  return Next(op, frame, thread);
}

template <typename Function, typename Result, typename... Inputs>
constexpr Arithmetic Describe(Result (Function::* /*call*/)(Inputs...) const) {
  return {Compute<Function, Inputs...>, 1 + sizeof...(Inputs)};
}

using Table = std::unordered_map<std::string, Arithmetic>;

// Adds instructions that end in one type suffix. Each is a lambda, whose parameters say how the
// operands are read. A result may carry rubbish above its width, since no reader looks there.
class Rows {
 public:
  Rows(Table& table, std::string suffix) : table_(table), suffix_(std::move(suffix)) {}

  template <typename Function>
  void operator()(const char* name, Function /*function*/) const {
    Add(name, Describe(&Function::operator()));
  }

 private:
  [[gnu::noinline]] void Add(const char* name, Arithmetic arithmetic) const {
    table_.emplace(name + suffix_, arithmetic);
  }

  Table& table_;
  std::string suffix_;
};

uint64_t LowBits(uint32_t count) { return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

// The result of dividing by zero is unspecified, and there is no trap.
template <typename T>
Slot Divide(T a, T b) {
  if (b == 0) return ~Slot{0};
  return std::is_signed_v<T> && b == static_cast<T>(-1) ? -ToSlot(a) : ToSlot(a / b);
}

template <typename T>
Slot HighProduct(T a, T b) {
  using Wide = std::conditional_t<std::is_signed_v<T>, __int128, unsigned __int128>;
  return static_cast<Slot>(static_cast<Wide>(a) * b >> kBits<T>);
}

template <typename T>
T ShiftRight(T a, uint32_t count) {
  if (count < kBits<T>) return a >> count;
  return std::is_signed_v<T> ? a >> (kBits<T> - 1) : 0;
}

template <typename T>
Slot ExtractField(T a, uint8_t start, uint8_t length) {
  if (length == 0) return 0;
  const Slot field = ToSlot(ShiftRight(a, start));
  if (length >= 64) return field;
  const bool negative = std::is_signed_v<T> && (field >> (length - 1) & 1) != 0;
  return negative ? field | ~LowBits(length) : field & LowBits(length);
}

Slot InsertField(Slot field, Slot base, uint8_t start, uint8_t length) {
  if (start >= 64) return base;
  const Slot mask = LowBits(length) << start;
  return (base & ~mask) | (field << start & mask);
}

Slot Join(uint32_t low, uint32_t high) { return Slot{high} << 32 | low; }

uint32_t Permute(uint32_t a, uint32_t b, uint32_t selectors) {
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i, selectors >>= 4) {
    uint32_t byte = Join(a, b) >> 8 * (selectors & 7) & 0xff;
    if ((selectors & 8) != 0) byte = byte >= 0x80 ? 0xff : 0;
    result |= byte << 8 * i;
  }
  return result;
}

template <typename T>
T ReverseBits(T a) {
  T result = 0;
  for (uint32_t i = 0; i < kBits<T>; ++i) result |= (a >> i & 1) << (kBits<T> - 1 - i);
  return result;
}

template <typename T>
void AddComparisons(const Rows& add) {
  add("setp.eq", [](T a, T b) { return a == b; });
  add("setp.ne", [](T a, T b) { return a < b || a > b; });
  add("setp.lt", [](T a, T b) { return a < b; });
  add("setp.le", [](T a, T b) { return a <= b; });
  add("setp.gt", [](T a, T b) { return a > b; });
  add("setp.ge", [](T a, T b) { return a >= b; });
}

void AddMoves(const Rows& add) {
  add("mov", [](Slot a) { return a; });
  add("selp", [](Slot a, Slot b, bool first) { return first ? a : b; });
}

template <typename T>
void AddInteger(Table& table) {
  const Rows add(table, Suffix<T>());
  AddMoves(add);
  AddComparisons<T>(add);
  add("add", [](Slot a, Slot b) { return a + b; });
  add("sub", [](Slot a, Slot b) { return a - b; });
  add("mul.lo", [](Slot a, Slot b) { return a * b; });
  add("mad.lo", [](Slot a, Slot b, Slot c) { return a * b + c; });
  add("mul.hi", [](T a, T b) { return HighProduct(a, b); });
  add("div", [](T a, T b) { return Divide(a, b); });
  add("rem", [](T a, T b) { return ToSlot(a) - Divide(a, b) * ToSlot(b); });
  add("min", [](T a, T b) { return std::min(a, b); });
  add("max", [](T a, T b) { return std::max(a, b); });
  add("shr", [](T a, uint32_t count) { return ShiftRight(a, count); });
  if constexpr (kBits<T> < 64) {
    add("mul.wide", [](T a, T b) { return ToSlot(a) * ToSlot(b); });
    add("mad.wide", [](T a, T b, Slot c) { return ToSlot(a) * ToSlot(b) + c; });
  }
  if constexpr (kBits<T> > 16) {
    add("bfe", [](T a, uint8_t start, uint8_t length) { return ExtractField(a, start, length); });
  }
  if constexpr (std::is_signed_v<T>) {
    add("neg", [](Slot a) { return -a; });
    add("abs", [](T a) { return a < 0 ? -ToSlot(a) : ToSlot(a); });
    add("max.relu", [](T a, T b) { return std::max({a, b, T{0}}); });
    add("min.relu", [](T a, T b) { return std::max(std::min(a, b), T{0}); });
  }
}

template <typename T, typename Function>
uint32_t OnHalves(uint32_t a, uint32_t b, Function function) {
  const uint16_t low = function(static_cast<T>(a), static_cast<T>(b));
  const uint16_t high = function(static_cast<T>(a >> 16), static_cast<T>(b >> 16));
  return uint32_t{high} << 16 | low;
}

template <typename T>
void AddPairs(Table& table) {
  const Rows add(table, Suffix<T>() + "x2");
  add("add", [](uint32_t a, uint32_t b) { return OnHalves<T>(a, b, std::plus()); });
  add("min", [](uint32_t a, uint32_t b) { return OnHalves<T>(a, b, std::ranges::min); });
  add("max", [](uint32_t a, uint32_t b) { return OnHalves<T>(a, b, std::ranges::max); });
}

template <typename T>
void AddLogic(const Rows& add) {
  add("and", [](T a, T b) { return a & b; });
  add("or", [](T a, T b) { return a | b; });
  add("xor", [](T a, T b) { return a ^ b; });
}

template <typename T>
void AddBits(Table& table) {
  const Rows add(table, ".b" + std::to_string(kBits<T>));
  AddMoves(add);
  AddLogic<Slot>(add);
  add("not", [](Slot a) { return ~a; });
  add("setp.eq", [](T a, T b) { return a == b; });
  add("setp.ne", [](T a, T b) { return a != b; });
  add("shl", [](Slot a, uint32_t count) { return count < kBits<T> ? a << count : 0; });
  add("shr", [](T a, uint32_t count) { return ShiftRight(a, count); });
  if constexpr (kBits<T> > 16) {
    add("popc", [](T a) { return std::popcount(a); });
    add("clz", [](T a) { return std::countl_zero(a); });
    add("brev", [](T a) { return ReverseBits(a); });
    add("bfi", [](T a, T b, uint8_t at, uint8_t length) { return InsertField(a, b, at, length); });
  }
}

void AddWordShuffles(Table& table) {
  using Word = uint32_t;
  const Rows add(table, ".b32");
  add("prmt", [](Word a, Word b, Word selectors) { return Permute(a, b, selectors); });
  add("shf.l.wrap", [](Word a, Word b, Word n) { return Join(a, b) << n % 32 >> 32; });
  add("shf.r.wrap", [](Word a, Word b, Word n) { return Join(a, b) >> n % 32; });
  add("shf.l.clamp", [](Word a, Word b, Word n) { return Join(a, b) << std::min(n, 32U) >> 32; });
  add("shf.r.clamp", [](Word a, Word b, Word n) { return Join(a, b) >> std::min(n, 32U); });
}

void AddPredicates(Table& table) {
  const Rows add(table, ".pred");
  AddLogic<bool>(add);
  add("mov", [](bool a) { return a; });
  add("not", [](bool a) { return !a; });
}

float Flush(float a) { return std::fpclassify(a) == FP_SUBNORMAL ? std::copysign(0.0F, a) : a; }

// These ignore one NaN, and put -0 below +0.
template <typename T>
T Minimum(T a, T b) {
  return std::isnan(b) || a < b || (a == b && std::signbit(a)) ? a : b;
}

template <typename T>
T Maximum(T a, T b) {
  return std::isnan(b) || a > b || (a == b && !std::signbit(a)) ? a : b;
}

template <typename T>
void AddFloat(Table& table) {
  constexpr Slot kSign = Slot{1} << (kBits<T> - 1);
  const Rows add(table, Suffix<T>());
  AddMoves(add);
  AddComparisons<T>(add);
  add("setp.equ", [](T a, T b) { return !(a < b || a > b); });
  add("setp.neu", [](T a, T b) { return a != b; });
  add("setp.ltu", [](T a, T b) { return !(a >= b); });
  add("setp.leu", [](T a, T b) { return !(a > b); });
  add("setp.gtu", [](T a, T b) { return !(a <= b); });
  add("setp.geu", [](T a, T b) { return !(a < b); });
  add("setp.num", [](T a, T b) { return !std::isunordered(a, b); });
  add("setp.nan", [](T a, T b) { return std::isunordered(a, b); });
  // Without ".rn" the driver may fuse these, so those forms stay unknown.
  add("add.rn", [](T a, T b) { return a + b; });
  add("sub.rn", [](T a, T b) { return a - b; });
  add("mul.rn", [](T a, T b) { return a * b; });
  add("div.rn", [](T a, T b) { return a / b; });
  add("rcp.rn", [](T a) { return 1 / a; });
  add("sqrt.rn", [](T a) { return std::sqrt(a); });
  add("fma.rn", [](T a, T b, T c) { return std::fma(a, b, c); });
  add("neg", [](T a) { return -a; });
  add("abs", [](T a) { return std::abs(a); });
  add("copysign", [](Slot sign, Slot a) { return (sign & kSign) | (a & ~kSign); });
  add("min", [](T a, T b) { return Minimum(a, b); });
  add("max", [](T a, T b) { return Maximum(a, b); });
  if constexpr (kBits<T> == 32) {
    add("add.rn.ftz", [](T a, T b) { return Flush(Flush(a) + Flush(b)); });
    add("min.NaN", [](T a, T b) { return std::isunordered(a, b) ? a + b : Minimum(a, b); });
    add("max.NaN", [](T a, T b) { return std::isunordered(a, b) ? a + b : Maximum(a, b); });
  }
}

// From a float that is a whole number already. An integer saturates.
template <typename To, typename From>
To FromWhole(From a) {
  if constexpr (std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(a)) return kBits<From> == 32 && kBits<To> < 64 ? 0 : Slot{1} << (kBits<To> - 1);
    if (a <= static_cast<From>(Limits::min())) return Limits::min();
    if (a >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(a);
}

template <typename To, typename From>
void AddConversion(Table& table) {
  constexpr bool kToFloat = std::is_floating_point_v<To>;
  const Rows add(table, Suffix<To>() + Suffix<From>());
  if constexpr (std::is_integral_v<From>) {
    add(kToFloat ? "cvt.rn" : "cvt", [](From a) { return static_cast<To>(a); });
  } else if constexpr (std::is_same_v<To, From>) {
    add("cvt.rzi", [](From a) { return std::trunc(a); });
    add("cvt.rni", [](From a) { return std::nearbyint(a); });
    add("cvt.rmi", [](From a) { return std::floor(a); });
    add("cvt.rpi", [](From a) { return std::ceil(a); });
  } else if constexpr (kToFloat) {
    add(kBits<To> == 32 ? "cvt.rn" : "cvt", [](From a) { return static_cast<To>(a); });
  } else {
    add("cvt.rzi", [](From a) { return FromWhole<To>(std::trunc(a)); });
  }
}

void AddNarrowConversions(Table& table) {
  const Rows add(table, "");
  add("cvt.f32.f16", [](uint16_t a) { return static_cast<float>(kHalf.Decode(a)); });
  // The back end moves a change of sign in front of a conversion from half.
  add("abs.f16", [](uint16_t a) { return kHalf.Encode(std::abs(kHalf.Decode(a))); });
  add("neg.f16", [](uint16_t a) { return kHalf.Encode(-kHalf.Decode(a)); });
  add("cvt.rn.f16.f32", [](float a) { return kHalf.Encode(a); });
  add("cvt.rn.bf16.f32", [](float a) { return kBFloat16.Encode(a); });
  add("cvt.rn.f16x2.f32",
      [](float a, float b) { return uint32_t{kHalf.Encode(a)} << 16 | kHalf.Encode(b); });
  add("cvt.rn.bf16x2.f32",
      [](float a, float b) { return uint32_t{kBFloat16.Encode(a)} << 16 | kBFloat16.Encode(b); });
}

template <typename... Types>
struct Conversions {
  template <typename To>
  static void AddTo(Table& table) {
    (AddConversion<To, Types>(table), ...);
  }
  static void Add(Table& table) { (AddTo<Types>(table), ...); }
};

template <typename... Unsigned>
void AddWidths(Table& table) {
  (AddBits<Unsigned>(table), ...);
  (AddInteger<Unsigned>(table), ...);
  (AddInteger<std::make_signed_t<Unsigned>>(table), ...);
}

Table MakeTable() {
  Table table;
  AddWidths<uint16_t, uint32_t, uint64_t>(table);
  AddPairs<int16_t>(table);
  AddPairs<uint16_t>(table);
  AddWordShuffles(table);
  AddPredicates(table);
  AddFloat<float>(table);
  AddFloat<double>(table);
  AddNarrowConversions(table);
  Conversions<int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, float,
              double>::Add(table);
  return table;
}

}  // namespace

const Arithmetic* FindArithmetic(std::string_view mnemonic) {
  static const Table& table = *new Table(MakeTable());
  const auto found = table.find(std::string(mnemonic));
  return found == table.end() ? nullptr : &found->second;
}

}  // namespace tenon::sim::ptx
