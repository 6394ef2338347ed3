#include "core/compiler/kernel/words.h"

#include <algorithm>

#include "core/compiler/elements/elements.h"
#include "core/compiler/graph/products.h"

namespace tenon {
namespace {

// A product with fewer rows or columns is better off with its vectors along the summed axis, which
// only the pairs of i16 allow.
constexpr int64_t kMinSide = 5;
constexpr int64_t kMinTerms = 8;  // A shorter sum would be mostly padding.

int TermBits(const MatrixUnit& unit) { return Info(unit.factors).bits; }

// How many terms the unit takes at a step.
int64_t StepTerms(const MatrixUnit& unit) {
  return unit.form == MatrixUnit::Form::kTiles ? unit.terms * kAmxSide : unit.terms;
}

std::optional<Scalar> NarrowedConstant(ElementType type, Scalar x) {
  const Scalar bits = IsFloat(type) ? Encode(type, x) : Convert(x, StorageType(type));
  return Convert(Decode(type, bits), x.type()) == x ? std::optional(bits) : std::nullopt;
}

// Of a signed integer, as far as the way in which it was widened shows.
int64_t LargestMagnitude(Scalar x) {
  const auto of_type = [](Scalar y) { return int64_t{1} << (BitWidth(y.type()) - 1); };
  const bool widens = Converts(x->opcode) && !IsFloat(x->operands[0].type()) &&
                      BitWidth(x->operands[0].type()) < BitWidth(x.type());
  if (widens) {
    const Scalar source = x->operands[0];
    return x->opcode == Opcode::kConvert ? LargestMagnitude(source) : 2 * of_type(source);
  }
  const bool shifts = x->opcode == Opcode::kShr && IsConstant(x->operands[1]) &&
                      x->operands[1]->immediate < BitWidth(x.type());
  return shifts ? of_type(x) >> x->operands[1]->immediate : of_type(x);
}

bool IsLargeEnough(const Stage& product, const MatrixAxes& axes, const MatrixUnit& unit) {
  const int64_t side = std::min(ProductOf(product.parallel, axes.of_factor[0]),
                                ProductOf(product.parallel, axes.of_factor[1]));
  const int64_t least_length = std::max(StepTerms(unit) / 2, kMinTerms);
  return product.serial.back() >= least_length &&
         (side >= kMinSide || unit.id == MatrixUnit::Id::kPairs);
}

class WordPacker {
 public:
  WordPacker(const Stage& product, const MatrixUnit& unit)
      : unit_(unit),
        length_(product.serial.back()),
        words_(RoundUp(length_, StepTerms(unit)) / unit.terms),
        term_axis_(ScalarsOf(product).Axis(product.rank() - 1, length_)),
        word_axis_(ScalarsOf(product).Axis(product.rank() - 1, words_)) {}

  int64_t words() const { return words_; }

  // `bits` is a factor as it is stored.
  Scalar Word(Scalar bits) const {
    if (const Scalar whole = LoadTogether(bits); !whole.is_null()) return whole;
    const ScalarType type = WordType(unit_);
    Scalar word = bits.graph().Bits(type, 0);
    for (int term = 0; term < unit_.terms; ++term) {
      word = word | Shl(ConvertU(Term(bits, term), type), term * TermBits(unit_));
    }
    return word;
  }

 private:
  Scalar AtTerm(Scalar x, int term) const {
    const Scalar place = word_axis_ * unit_.terms + term;
    Rewriter at_place(GuardLoads(Lt(place, length_)));
    at_place.Bind(term_axis_, place);
    return at_place(x);
  }

  // One load of what `x` loads for all the terms of a word, if those lie side by side. Or null.
  Scalar LoadTogether(Scalar x) const {
    const int axis = static_cast<int>(term_axis_->immediate);
    if (x->opcode != Opcode::kLoad || length_ % unit_.terms != 0) return {};
    const int bits = BitWidth(x.type()) * unit_.terms;
    if (IsFloat(x.type()) || x.type() == ScalarType::kBool || bits > BitWidth(WordType(unit_)) ||
        Stride(Position(x), axis) != 1 || DependsOnAxis(LoadGuard(x), axis)) {
      return {};
    }
    const Scalar first = AtTerm(x, 0);
    if (first->opcode != Opcode::kLoad || !IsFalse(FloorMod(Position(first), unit_.terms)))
      return {};
    return Load(IntegerOfWidth(bits), LoadedTensor(x), {FloorDiv(Position(first), unit_.terms)},
                LoadGuard(first));
  }

  Scalar Term(Scalar bits, int term) const {
    const Scalar place = word_axis_ * unit_.terms + term;
    const Scalar inside = Lt(place, length_);
    Rewriter at_place(GuardLoads(inside));
    at_place.Bind(term_axis_, place);
    for (Scalar load : Loads({bits})) {
      const Scalar together = LoadTogether(load);
      if (together.is_null()) continue;
      at_place.Bind(load, Convert(ShrU(together, term * BitWidth(load.type())), load.type()));
    }
    return Select(inside, at_place(bits), 0);
  }

  const MatrixUnit& unit_;
  int64_t length_;
  int64_t words_;
  Scalar term_axis_;
  Scalar word_axis_;
};

// As an i32 or an f32. The term is shifted to the top of an i32 first.
Scalar TermOf(const MatrixUnit& unit, Scalar word, int term, bool is_unsigned) {
  const int bits = TermBits(unit);
  const Scalar half = Convert(ShrU(word, term * bits / 32 * 32), ScalarType::kI32);
  const Scalar top = Shl(half, 32 - bits - term * bits % 32);
  if (IsFloat(unit.factors)) return Bitcast(top & -(int64_t{1} << (32 - bits)), ScalarType::kF32);
  return is_unsigned ? ShrU(top, 32 - bits) : Shr(top, 32 - bits);
}

}  // namespace

std::optional<Scalar> Narrowed(ElementType type, Scalar x) {
  if (x.type() != (IsFloat(type) ? ScalarType::kF32 : ScalarType::kI32)) return std::nullopt;
  if (type == ElementType::kF32) {
    return IsTf32(x) ? std::optional(Bitcast(x, ScalarType::kI32)) : std::nullopt;
  }
  if (IsConstant(x)) return NarrowedConstant(type, x);
  if (x->opcode == Opcode::kSelect) {
    const Scalar condition = x->operands[0];
    const std::optional<Scalar> first = Narrowed(type, x->operands[1]);
    const std::optional<Scalar> second = Narrowed(type, x->operands[2]);
    if (!first || !second) return std::nullopt;
    const bool is_guarded_load =
        (*first)->opcode == Opcode::kLoad && LoadGuard(*first) == condition && IsFalse(*second);
    return is_guarded_load ? *first : Select(condition, *first, *second);
  }
  if (IsFloat(type)) return AsDecoded(type, x);
  if (x->opcode != Opcode::kConvert && x->opcode != Opcode::kConvertU) return std::nullopt;
  const int sign_bits = x->opcode == Opcode::kConvertU ? 1 : 0;
  if (BitWidth(x->operands[0].type()) + sign_bits > Info(type).bits) return std::nullopt;
  return Apply(x->opcode, StorageType(type), x->operands);
}

ScalarType WordType(const MatrixUnit& unit) { return IntegerOfWidth(TermBits(unit) * unit.terms); }

std::optional<MatrixUnit> ChooseUnit(const Stage& product, const MatrixAxes& axes,
                                     const Target& target) {
  for (const MatrixUnit& unit : target.matrix_units) {
    const auto fits = [&](Scalar factor) { return Narrowed(unit.factors, factor).has_value(); };
    if (IsLargeEnough(product, axes, unit) &&
        std::ranges::all_of(product.folds[0].elements, fits)) {
      return unit;
    }
  }
  return std::nullopt;
}

void PackInWords(Stage& product, const MatrixUnit& unit) {
  const WordPacker packer(product, unit);
  for (Scalar& factor : product.folds[0].elements) {
    factor = packer.Word(Narrowed(unit.factors, factor).value_or(factor));
  }
  product.serial.back() = packer.words();
}

std::optional<Scalars> AsNarrowProducts(const Stage& stage, int terms) {
  Scalars products;
  for (const Fold& fold : stage.folds) {
    if (fold.kind != Fold::Kind::kProducts) return std::nullopt;
    const std::optional<Scalar> first = Narrowed(ElementType::kI16, fold.elements[0]);
    const std::optional<Scalar> second = Narrowed(ElementType::kI16, fold.elements[1]);
    if (!first || !second ||
        LargestMagnitude(*first) * LargestMagnitude(*second) * terms > INT16_MAX) {
      return std::nullopt;
    }
    products.push_back(*first * *second);
  }
  return products;
}

Scalar AddWordProduct(const MatrixUnit& unit, Scalar sum, Scalar row_word, Scalar column_word) {
  for (int term = 0; term < unit.terms; ++term) {
    sum = MulAdd(TermOf(unit, row_word, term, unit.has_unsigned_rows),
                 TermOf(unit, column_word, term, false), sum);
  }
  return sum;
}

}  // namespace tenon
