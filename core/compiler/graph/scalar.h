// The scalar graph: the arithmetic inside every kernel, on elements and on indices alike.
//
// Nodes are immutable, hash-consed and simplified as they are built, so equal expressions are the
// same node and an operand is always older than its user. Floats follow IEEE 754 exactly: nothing
// is reassociated, and only MulAdd may fuse.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/base/hash_table.h"

namespace tenon {

// Integers have no sign; their operations do. An index is a signed integer that never overflows
// and whose range is known: see index.h.
enum class ScalarType : uint8_t { kBool, kI8, kI16, kI32, kI64, kF32, kF64, kIndex };

constexpr bool IsFloat(ScalarType type) {
  return type == ScalarType::kF32 || type == ScalarType::kF64;
}
int BitWidth(ScalarType type);
inline int ByteSize(ScalarType type) { return (BitWidth(type) + 7) / 8; }
ScalarType IntegerOfWidth(int bits);
absl::string_view Name(ScalarType type);

// clang-format off
enum class Opcode : uint8_t {
  kConstant,     // `immediate` holds the bits, zero-extended.
  kAxis,         // A loop variable; `immediate` tells it from the others.
  kPlaceholder,  // Stands for a value that is bound later; `immediate` makes it unique.
  kLoad,         // Operands: guard, then the index. `immediate` is the tensor.
  kCallIf,       // Operands: condition, otherwise, then the arguments. `immediate` is the routine.
  kSum,          // An index: `immediate` plus each operand times its coefficient.
  kFloorDiv, kFloorMod,  // Of an index that is not negative, by `immediate`.
  kAdd, kSub, kMul, kDiv, kDivU, kRem, kRemU, kMin, kMax, kMinU, kMaxU,
  kNeg, kAbs, kSqrt, kFloor, kCeil, kTrunc, kRoundEven, kFma,
  kAnd, kOr, kXor, kShl, kShr, kShrU, kPopCount, kLeadingZeros,
  kEq, kNe, kLt, kLe, kLtU, kLeU,
  kSelect, kConvert, kConvertU, kBitcast,
};
// clang-format on

absl::string_view Name(Opcode opcode);

// Whether the two operands may trade places.
bool Commutes(Opcode opcode);
// A quotient or a remainder, signed or not.
bool Divides(Opcode opcode);
bool Compares(Opcode opcode);
bool Converts(Opcode opcode);  // By value or by bits.
// How many operands Apply takes for it. 0 for those that Apply does not build.
int Arity(Opcode opcode);

class ScalarGraph;
struct ScalarNode;

// A handle on a node. It is as cheap as a pointer, and null by default.
class Scalar {
 public:
  Scalar() = default;
  explicit Scalar(const ScalarNode* node) : node_(node) {}

  const ScalarNode* operator->() const { return node_; }
  bool is_null() const { return node_ == nullptr; }
  ScalarType type() const;
  ScalarGraph& graph() const;

  // The same node. Eq compares values.
  bool operator==(const Scalar&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, Scalar x) {
    return H::combine(std::move(state), x.node_);
  }

 private:
  const ScalarNode* node_ = nullptr;
};

using Scalars = absl::InlinedVector<Scalar, 4>;

// Both ends are included.
struct Interval {
  int64_t min = 0;
  int64_t max = 0;
};

struct ScalarNode {
  Opcode opcode;
  ScalarType type;
  int64_t immediate = 0;
  Scalars operands;
  absl::InlinedVector<int64_t, 4> coefficients;  // Of a kSum.
  Interval range;                                // Of an index.

  // The rest is filled in by the graph.
  ScalarGraph* graph = nullptr;
  int32_t id = 0;     // Counts up in order of creation.
  uint64_t axes = 0;  // The AxisBit of every axis that it depends on.
  bool has_loads = false;
  bool has_placeholders = false;
  mutable int64_t last_walk = 0;  // The latest walk over the graph that came by here.
};

// The axis that runs over the lanes of a vector. Only kernels use it.
inline constexpr int kLaneAxis = -1;

// Axes from 62 on share a bit, so a dependence on them may be reported where there is none.
constexpr uint64_t AxisBit(int64_t number) {
  return uint64_t{1} << (number == kLaneAxis ? 63 : std::min<int64_t>(number, 62));
}

// A function of scalars that kernels call rather than inline. It is compiled once.
struct Routine {
  std::string name;
  Scalars parameters;  // Placeholders.
  Scalar result;
};

class ScalarGraph {
 public:
  explicit ScalarGraph(bool has_fma, bool has_f64 = true) : has_fma_(has_fma), has_f64_(has_f64) {}
  ScalarGraph(const ScalarGraph&) = delete;
  ScalarGraph& operator=(const ScalarGraph&) = delete;

  // A constant of any type, from its bit pattern; bits above the type's width are dropped.
  Scalar Bits(ScalarType type, uint64_t bits);
  // A constant of any type, from its value.
  Scalar Number(ScalarType type, double value);
  Scalar Bool(bool value) { return Bits(ScalarType::kBool, value); }
  Scalar Index(int64_t value) { return Bits(ScalarType::kIndex, value); }

  // Loop variable `number`, which runs from 0 up to `extent`. It is 0 when the extent is 1.
  Scalar Axis(int number, int64_t extent);
  // A new node each time.
  Scalar Placeholder(ScalarType type);

  // The number of the routine called `name`; `body` builds it at the first request. A name stands
  // for the same function in every graph, and is a C identifier.
  int DefineRoutine(absl::string_view name, absl::Span<const ScalarType> parameters,
                    Scalar (*body)(absl::Span<const Scalar> parameters));
  const Routine& routine(int number) const { return routines_[number]; }

  bool has_fma() const { return has_fma_; }
  // Without it f64 still works, but is too slow for a common f32 function to lean on.
  bool has_f64() const { return has_f64_; }

  // A number with which to mark the nodes that a new walk has seen. Walks do not nest.
  int64_t BeginWalk() { return ++walks_; }

  // The node equal to `node`, added if it is new. Nothing is simplified: use the functions below.
  Scalar Intern(ScalarNode node);

 private:
  struct NodeHash {
    size_t operator()(const ScalarNode* node) const;
  };
  struct NodeEqual {
    bool operator()(const ScalarNode* a, const ScalarNode* b) const;
  };

  bool has_fma_;
  bool has_f64_;
  std::deque<ScalarNode> nodes_;
  HashSet<const ScalarNode*, NodeHash, NodeEqual> interned_;
  std::deque<Routine> routines_;
  int64_t placeholders_ = 0;
  int64_t walks_ = 0;
};

inline ScalarType Scalar::type() const { return node_->type; }
inline ScalarGraph& Scalar::graph() const { return *node_->graph; }

inline bool IsConstant(Scalar x) { return x->opcode == Opcode::kConstant; }
inline bool IsTrue(Scalar x) { return IsConstant(x) && x->immediate != 0; }
inline bool IsFalse(Scalar x) { return IsConstant(x) && x->immediate == 0; }
inline bool DependsOnAxis(Scalar x, int number) { return (x->axes & AxisBit(number)) != 0; }
// The value of a constant: an integer's with its sign extended, or a float's.
int64_t IntegerValue(Scalar constant);
double FloatValue(Scalar constant);

// Builds any operation from kAdd on, simplifying what it can. `type` is the result's.
Scalar Apply(Opcode opcode, ScalarType type, absl::Span<const Scalar> operands);

// An element of a tensor. See GraphBuilder::Load.
Scalar Load(ScalarType type, int tensor, absl::Span<const Scalar> index, Scalar guard);
inline Scalar LoadGuard(Scalar load) { return load->operands[0]; }
inline absl::Span<const Scalar> LoadIndex(Scalar load) {
  return absl::MakeConstSpan(load->operands).subspan(1);
}

// An operand beside a Scalar: a plain number becomes a constant of that Scalar's type.
class Operand {
 public:
  Operand(Scalar scalar) : scalar_(scalar) {}
  Operand(double number) : number_(number) {}
  template <std::integral T>
  Operand(T integer) : number_(static_cast<double>(integer)), integer_(integer) {}

  Scalar scalar() const { return scalar_; }
  Scalar Like(Scalar other) const;

 private:
  Scalar scalar_;
  double number_ = 0;
  std::optional<int64_t> integer_;
};

// The operands of each function have one type, and at least one of them is a Scalar. Plain names
// are signed or float; those that end in U are unsigned.

// Integers wrap around.
Scalar operator+(Operand x, Operand y);
Scalar operator-(Operand x, Operand y);
Scalar operator*(Operand x, Operand y);
Scalar operator-(Scalar x);
// Integer division rounds towards zero. The caller keeps out a zero divisor and MIN / -1, even
// where a Select would discard the result. Rem is for integers only.
Scalar operator/(Operand x, Operand y);
Scalar DivU(Operand x, Operand y);
Scalar Rem(Operand x, Operand y);
Scalar RemU(Operand x, Operand y);
// For floats these are IEEE's minimum and maximum: NaN spreads, and -0 is below +0. Where that
// does not matter, Select(Lt(x, y), x, y) is one instruction and these are several.
Scalar Min(Operand x, Operand y);
Scalar Max(Operand x, Operand y);
Scalar MinU(Operand x, Operand y);
Scalar MaxU(Operand x, Operand y);
Scalar Abs(Scalar x);

Scalar Sqrt(Scalar x);
Scalar Floor(Scalar x);
Scalar Ceil(Scalar x);
Scalar Trunc(Scalar x);
Scalar RoundEven(Scalar x);
// x * y + z with one rounding. It is slow on a target without the instruction.
Scalar Fma(Operand x, Operand y, Operand z);
// x * y + z, fused where the target can.
Scalar MulAdd(Operand x, Operand y, Operand z);

// For booleans and integers.
Scalar operator&(Operand x, Operand y);
Scalar operator|(Operand x, Operand y);
Scalar operator^(Operand x, Operand y);
Scalar Not(Scalar x);
// A count outside [0, width) gives a value that may only be discarded by a Select.
Scalar Shl(Operand x, Operand count);
Scalar Shr(Operand x, Operand count);
Scalar ShrU(Operand x, Operand count);
Scalar PopCount(Scalar x);
Scalar LeadingZeros(Scalar x);  // The width, for 0.

// With a NaN operand Ne is true and the others are false. Booleans take the unsigned forms.
Scalar Eq(Operand x, Operand y);
Scalar Ne(Operand x, Operand y);
Scalar Lt(Operand x, Operand y);
Scalar Le(Operand x, Operand y);
Scalar LtU(Operand x, Operand y);
Scalar LeU(Operand x, Operand y);
inline Scalar Gt(Operand x, Operand y) { return Lt(y, x); }
inline Scalar Ge(Operand x, Operand y) { return Le(y, x); }

// Both sides are computed.
Scalar Select(Scalar condition, Operand if_true, Operand if_false);
// `condition ? routine(arguments) : otherwise`, where the call costs nothing unless it is made.
Scalar CallIf(Scalar condition, int routine, absl::Span<const Scalar> arguments, Scalar otherwise);

// Converts by value; the integer side, or the source if both are integers, is signed for Convert
// and unsigned for ConvertU. A boolean source is 0 or 1; the result is never a boolean (use Ne) or
// an index (use ClampedIndex). A float is truncated, and one that does not fit, or NaN, gives a
// value that may only be discarded by a Select.
Scalar Convert(Scalar x, ScalarType type);
Scalar ConvertU(Scalar x, ScalarType type);
// Between a float and the integer of its width.
Scalar Bitcast(Scalar x, ScalarType type);

}  // namespace tenon
