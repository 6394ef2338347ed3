#include "tests/simulator/hip/operations.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>
#include <utility>

#include "tests/simulator/common/narrow_float.h"

namespace tenon::sim::hip {
namespace {

using Wide = unsigned __int128;
using SignedWide = __int128;

// An input of `bits` bits. `Word` is Slot or Wide.
template <typename Word>
struct Integer {
  using Signed = std::conditional_t<std::is_same_v<Word, Slot>, int64_t, SignedWide>;

  Word value;
  int bits;

  int padding() const { return 8 * sizeof(Word) - bits; }
  Word ones() const { return ~Word{0} >> padding(); }
  Signed most() const { return ones() >> 1; }
  Signed least() const { return -most() - 1; }
  Signed with_sign() const { return static_cast<Signed>(value << padding()) >> padding(); }
  // As a shift's count. One that is too large gives poison, for which hardware wraps it.
  int count() const { return value < bits ? value : value % bits; }
};

template <typename T>
T Input(const Op* op, const Slot* slot) {
  if constexpr (std::is_same_v<T, Integer<Slot>>) {
    return {slot[0], op->fields[kInputBitsField]};
  } else if constexpr (std::is_same_v<T, Integer<Wide>>) {
    return {Wide{slot[1]} << 64 | slot[0], op->fields[kInputBitsField]};
  } else {
    return FromSlot<T>(*slot);
  }
}

// LLVM lets arithmetic give this one NaN for all.
template <typename T>
void Output(const Op* op, Slot* slot, T value) {
  const int bits = op->fields[kResultBitsField];
  if constexpr (std::is_floating_point_v<T>) {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    slot[0] = std::bit_cast<Bits>(std::isnan(value) ? std::numeric_limits<T>::quiet_NaN() : value);
  } else if constexpr (sizeof(T) > sizeof(Slot)) {
    const Wide kept = static_cast<Wide>(value) & ~Wide{0} >> (128 - bits);
    slot[0] = static_cast<Slot>(kept);
    if (bits > 64) slot[1] = static_cast<Slot>(kept >> 64);
  } else {
    slot[0] = static_cast<Slot>(value) & ~Slot{0} >> (64 - bits);
  }
}

template <typename Function, typename... Inputs, size_t... kIndex>
auto Evaluate(const Op* op, const Slot* frame, std::index_sequence<kIndex...> /*inputs*/) {
  return Function()(Input<Inputs>(op, &frame[op->fields[kIndex + 1]])...);
}

template <typename Function, typename... Inputs>
const Op* Compute(const Op* op, Slot* frame, Thread& thread) {
  Output(op, &frame[op->fields[0]],
         Evaluate<Function, Inputs...>(op, frame, std::index_sequence_for<Inputs...>()));
  return Next(op, frame, thread);
}

template <typename Function, typename Result, typename... Inputs>
constexpr Handler HandlerOf(Result (Function::* /*call*/)(Inputs...) const) {
  return Compute<Function, Inputs...>;
}

// Hardware does not trap here, but LLVM may do anything with a kernel that could.
template <typename Word, bool kSigned, Handler kDivide>
const Op* CheckedDivision(const Op* op, Slot* frame, Thread& thread) {
  const auto a = Input<Integer<Word>>(op, &frame[op->fields[1]]);
  const auto b = Input<Integer<Word>>(op, &frame[op->fields[2]]);
  thread.at = op;
  if (b.value == 0) Bug(kLaunchFailed, "undefined: division by zero");
  if (kSigned && a.with_sign() == a.least() && b.with_sign() == -1) {
    Bug(kLaunchFailed, "undefined: the quotient overflows");
  }
  return kDivide(op, frame, thread);
}

// The operations on one type. Each is a lambda, whose parameters say how its inputs are read.
class Table {
 public:
  template <typename Function>
  void operator()(const char* name, Function /*function*/) {
    Add(name, HandlerOf(&Function::operator()));
  }

  template <typename Word, typename Function>
  void Division(const char* name, Function /*function*/) {
    constexpr Handler kDivide = HandlerOf(&Function::operator());
    Add(name, name[0] == 's' ? CheckedDivision<Word, true, kDivide>
                             : CheckedDivision<Word, false, kDivide>);
  }

  Handler Find(std::string_view name) const {
    const auto found = handlers_.find(name);
    return found == handlers_.end() ? nullptr : found->second;
  }

 private:
  [[gnu::noinline]] void Add(const char* name, Handler run) { handlers_.emplace(name, run); }

  std::unordered_map<std::string_view, Handler> handlers_;
};

template <typename Word>
void AddArithmetic(Table& row) {
  using I = Integer<Word>;
  row("add", [](I a, I b) { return a.value + b.value; });
  row("sub", [](I a, I b) { return a.value - b.value; });
  row("mul", [](I a, I b) { return a.value * b.value; });
  row.Division<Word>("udiv", [](I a, I b) { return a.value / b.value; });
  row.Division<Word>("urem", [](I a, I b) { return a.value % b.value; });
  row.Division<Word>("sdiv", [](I a, I b) { return a.with_sign() / b.with_sign(); });
  row.Division<Word>("srem", [](I a, I b) { return a.with_sign() % b.with_sign(); });
  row("llvm.abs", [](I a) { return a.with_sign() < 0 ? -a.value : a.value; });
  row("llvm.umin", [](I a, I b) { return std::min(a.value, b.value); });
  row("llvm.umax", [](I a, I b) { return std::max(a.value, b.value); });
  row("llvm.smin", [](I a, I b) { return std::min(a.with_sign(), b.with_sign()); });
  row("llvm.smax", [](I a, I b) { return std::max(a.with_sign(), b.with_sign()); });
  row("getelementptr", [](I index, Slot stride, Slot base) {
    return base + static_cast<Slot>(index.with_sign()) * stride;
  });
}

template <typename Word>
void AddComparisons(Table& row) {
  using I = Integer<Word>;
  row("icmp eq", [](I a, I b) { return a.value == b.value; });
  row("icmp ne", [](I a, I b) { return a.value != b.value; });
  row("icmp ult", [](I a, I b) { return a.value < b.value; });
  row("icmp ule", [](I a, I b) { return a.value <= b.value; });
  row("icmp ugt", [](I a, I b) { return a.value > b.value; });
  row("icmp uge", [](I a, I b) { return a.value >= b.value; });
  row("icmp slt", [](I a, I b) { return a.with_sign() < b.with_sign(); });
  row("icmp sle", [](I a, I b) { return a.with_sign() <= b.with_sign(); });
  row("icmp sgt", [](I a, I b) { return a.with_sign() > b.with_sign(); });
  row("icmp sge", [](I a, I b) { return a.with_sign() >= b.with_sign(); });
  row("llvm.ucmp",
      [](I a, I b) -> SignedWide { return (a.value > b.value) - (a.value < b.value); });
  row("llvm.scmp", [](I a, I b) -> SignedWide {
    return (a.with_sign() > b.with_sign()) - (a.with_sign() < b.with_sign());
  });
  row("select", [](I a, I b, bool first) { return first ? a.value : b.value; });
}

template <typename I>
bool SumOverflows(I a, I b) {
  return b.with_sign() < 0 ? a.with_sign() < a.least() - b.with_sign()
                           : a.with_sign() > a.most() - b.with_sign();
}

template <typename I>
bool DifferenceOverflows(I a, I b) {
  return b.with_sign() < 0 ? a.with_sign() > a.most() + b.with_sign()
                           : a.with_sign() < a.least() + b.with_sign();
}

template <typename Word>
void AddOverflows(Table& row) {
  using I = Integer<Word>;
  row("llvm.uadd.with.overflow", [](I a, I b) { return a.value > a.ones() - b.value; });
  row("llvm.usub.with.overflow", [](I a, I b) { return a.value < b.value; });
  row("llvm.umul.with.overflow",
      [](I a, I b) { return b.value != 0 && a.value > a.ones() / b.value; });
  row("llvm.sadd.with.overflow", [](I a, I b) { return SumOverflows(a, b); });
  row("llvm.ssub.with.overflow", [](I a, I b) { return DifferenceOverflows(a, b); });
  row("llvm.smul.with.overflow", [](I a, I b) {
    typename I::Signed product;
    return __builtin_mul_overflow(a.with_sign(), b.with_sign(), &product) || product < a.least() ||
           product > a.most();
  });
  row("llvm.uadd.sat", [](I a, I b) { return a.value + std::min(b.value, a.ones() - a.value); });
  row("llvm.usub.sat", [](I a, I b) { return a.value - std::min(a.value, b.value); });
  row("llvm.sadd.sat", [](I a, I b) {
    if (SumOverflows(a, b)) return a.with_sign() < 0 ? a.least() : a.most();
    return a.with_sign() + b.with_sign();
  });
  row("llvm.ssub.sat", [](I a, I b) {
    if (DifferenceOverflows(a, b)) return a.with_sign() < 0 ? a.least() : a.most();
    return a.with_sign() - b.with_sign();
  });
}

int BitLength(Wide x) {
  const auto high = static_cast<Slot>(x >> 64);
  return high != 0 ? 64 + std::bit_width(high) : std::bit_width(static_cast<Slot>(x));
}

int SetBits(Wide x) {
  return std::popcount(static_cast<Slot>(x)) + std::popcount(static_cast<Slot>(x >> 64));
}

// Reverses the order of the groups of `group` bits.
template <typename Word>
Word Reverse(Integer<Word> a, int group) {
  Word reversed = 0;
  for (int bit = 0; bit < a.bits; bit += group) {
    reversed = reversed << group | (a.value >> bit & ((1U << group) - 1));
  }
  return reversed;
}

template <typename Word>
void AddBitOperations(Table& row) {
  using I = Integer<Word>;
  row("and", [](I a, I b) { return a.value & b.value; });
  row("or", [](I a, I b) { return a.value | b.value; });
  row("xor", [](I a, I b) { return a.value ^ b.value; });
  row("shl", [](I a, I b) { return a.value << b.count(); });
  row("lshr", [](I a, I b) { return a.value >> b.count(); });
  row("ashr", [](I a, I b) { return a.with_sign() >> b.count(); });
  row("llvm.fshl", [](I high, I low, I by) {
    return high.value << by.count() | low.value >> 1 >> (by.bits - 1 - by.count());
  });
  row("llvm.fshr", [](I high, I low, I by) {
    return low.value >> by.count() | high.value << 1 << (by.bits - 1 - by.count());
  });
  row("llvm.ctpop", [](I a) -> Word { return SetBits(a.value); });
  row("llvm.ctlz", [](I a) -> Word { return a.bits - BitLength(a.value); });
  row("llvm.cttz", [](I a) -> Word { return SetBits(~a.value & (a.value - 1) & a.ones()); });
  row("llvm.bitreverse", [](I a) { return Reverse(a, 1); });
  row("llvm.bswap", [](I a) { return Reverse(a, 8); });
}

template <typename Word>
Table IntegerTable() {
  using I = Integer<Word>;
  Table row;
  AddArithmetic<Word>(row);
  AddComparisons<Word>(row);
  AddOverflows<Word>(row);
  AddBitOperations<Word>(row);
  row("trunc", [](I a) { return a.value; });
  row("zext", [](I a) -> Wide { return a.value; });
  row("sext", [](I a) -> SignedWide { return a.with_sign(); });
  // The bits of a half count as an integer.
  row("fpext f32", [](I a) { return static_cast<float>(kHalf.Decode(a.value)); });
  row("uitofp f32", [](I a) { return static_cast<float>(a.value); });
  row("uitofp f64", [](I a) { return static_cast<double>(a.value); });
  row("sitofp f32", [](I a) { return static_cast<float>(a.with_sign()); });
  row("sitofp f64", [](I a) { return static_cast<double>(a.with_sign()); });
  return row;
}

template <typename F>
void AddFloatComparisons(Table& row) {
  row("fcmp oeq", [](F a, F b) { return a == b; });
  row("fcmp one", [](F a, F b) { return a < b || a > b; });
  row("fcmp olt", [](F a, F b) { return a < b; });
  row("fcmp ole", [](F a, F b) { return a <= b; });
  row("fcmp ogt", [](F a, F b) { return a > b; });
  row("fcmp oge", [](F a, F b) { return a >= b; });
  row("fcmp ord", [](F a, F b) { return !std::isunordered(a, b); });
  row("fcmp ueq", [](F a, F b) { return !(a < b || a > b); });
  row("fcmp une", [](F a, F b) { return a != b; });
  row("fcmp ult", [](F a, F b) { return !(a >= b); });
  row("fcmp ule", [](F a, F b) { return !(a > b); });
  row("fcmp ugt", [](F a, F b) { return !(a <= b); });
  row("fcmp uge", [](F a, F b) { return !(a < b); });
  row("fcmp uno", [](F a, F b) { return std::isunordered(a, b); });
}

// The bit of llvm.is.fpclass's mask that stands for `bits`.
template <typename F>
int ClassOf(Slot bits) {
  const F x = FromSlot<F>(bits);
  if (std::isnan(x)) return bits >> (std::numeric_limits<F>::digits - 2) & 1;
  const int size = x == 0 ? 0 : std::isinf(x) ? 3 : std::isnormal(x) ? 2 : 1;
  return std::signbit(x) ? 5 - size : 6 + size;
}

// A value out of range gives poison, for which this gives bits that no caller would hope for.
template <typename F>
SignedWide ToInteger(F x) {
  constexpr Slot kPoison = 0x5555555555555555;
  return std::abs(x) < F{0x1p127} ? static_cast<SignedWide>(x) : kPoison;
}

template <typename F>
Table FloatTable() {
  static constexpr Slot kSign = Slot{1} << (8 * sizeof(F) - 1);
  Table row;
  AddFloatComparisons<F>(row);
  row("fadd", [](F a, F b) { return a + b; });
  row("fsub", [](F a, F b) { return a - b; });
  row("fmul", [](F a, F b) { return a * b; });
  row("fdiv", [](F a, F b) { return a / b; });
  row("llvm.fma", [](F a, F b, F c) { return std::fma(a, b, c); });
  row("llvm.sqrt", [](F a) { return std::sqrt(a); });
  row("llvm.floor", [](F a) { return std::floor(a); });
  row("llvm.ceil", [](F a) { return std::ceil(a); });
  row("llvm.trunc", [](F a) { return std::trunc(a); });
  row("llvm.roundeven", [](F a) { return std::nearbyint(a); });
  row("llvm.minimum",
      [](F a, F b) { return std::isnan(a) || a < b || (a == b && std::signbit(a)) ? a : b; });
  row("llvm.maximum",
      [](F a, F b) { return std::isnan(a) || a > b || (a == b && std::signbit(b)) ? a : b; });
  row("fpext f64", [](F a) { return static_cast<double>(a); });
  row("fptrunc f32", [](F a) { return static_cast<float>(a); });
  row("fptrunc f16", [](F a) { return kHalf.Encode(a); });
  row("fptosi", [](F a) { return ToInteger(a); });
  row("fptoui", [](F a) { return ToInteger(a); });
  // These keep a NaN's bits.
  row("fneg", [](Slot a) { return a ^ kSign; });
  row("llvm.fabs", [](Slot a) { return a & ~kSign; });
  row("llvm.copysign", [](Slot a, Slot b) { return (a & ~kSign) | (b & kSign); });
  row("llvm.is.fpclass", [](Slot a, Slot classes) { return classes >> ClassOf<F>(a); });
  row("select", [](Slot a, Slot b, bool first) { return first ? a : b; });
  return row;
}

}  // namespace

Handler FindOperation(std::string_view name, ScalarType input) {
  // Never destroyed: threads of the host may call in while it exits.
  static const Table* const tables = new Table[4]{IntegerTable<Slot>(), IntegerTable<Wide>(),
                                                  FloatTable<float>(), FloatTable<double>()};
  return tables[input.is_float ? 2 + (input.bits == 64) : input.is_wide()].Find(name);
}

}  // namespace tenon::sim::hip
