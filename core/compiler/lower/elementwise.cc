// Constants, and the ops that compute each element from the same element of their operands.
#include <algorithm>
#include <cstring>

#include "core/compiler/lower/ops.h"
#include "core/compiler/stablehlo/checks/checks.h"

namespace tenon::lower {
namespace {

using ElementFunction = absl::FunctionRef<absl::StatusOr<Stored>(const std::vector<Stored>&)>;

// An operand of rank 0 stands for the same element everywhere.
Lowered MapOperands(const Site& site, ElementFunction function) {
  absl::Status status;
  Array result = site.arrays.Map(site.results[0], [&](const Index& index) {
    std::vector<Stored> elements;
    elements.reserve(site.operands.size());
    for (const Array& operand : site.operands) {
      elements.push_back(site.arrays.Load(operand, operand.rank() == 0 ? Index() : index));
    }
    absl::StatusOr<Stored> element = function(elements);
    status.Update(element.status());
    return element.ok() ? *std::move(element) : site.arrays.Zero(site.results[0].type);
  });
  if (!status.ok()) return status;
  return Arrays{std::move(result)};
}

// Reads the operand of a bitcast as runs of words, least significant first. A word is one part of
// an element, and a run is what one element of the wider type covers.
class Words {
 public:
  explicit Words(const Site& site)
      : arrays_(site.arrays),
        operand_(site.operands[0]),
        run_is_an_axis_(operand_.rank() > site.results[0].rank()) {}

  Scalar At(Index run, Scalar word) const {
    const int parts = PartCount(operand_.type());
    if (run_is_an_axis_) run.push_back(FloorDiv(word, parts));
    const Scalars element = arrays_.Load(operand_, run).parts;
    return ToBits(operand_.type(),
                  Select(Eq(FloorMod(word, parts), 0), element.front(), element.back()));
  }

 private:
  ArrayBuilder& arrays_;
  const Array& operand_;
  bool run_is_an_axis_;
};

// The `width` bits that make piece number `piece` of a run of words of `word_width` bits. What
// lies above them in the result is arbitrary.
Scalar PieceOfRun(const Words& words, const Index& run, Scalar piece, int width, int word_width) {
  if (width <= word_width) {
    const int pieces = word_width / width;
    const Scalar word = words.At(run, FloorDiv(piece, pieces));
    return pieces == 1 ? word : ShrU(word, Convert(FloorMod(piece, pieces) * width, word.type()));
  }
  const int count = width / word_width;
  const ScalarType type = IntegerOfWidth(RoundUp(width, 8));
  Scalar bits = piece.graph().Bits(type, 0);
  for (int i = 0; i < count; ++i) {
    bits = bits | Shl(ConvertU(words.At(run, piece * count + i), type), i * word_width);
  }
  return bits;
}

}  // namespace

Lowered MapElementwise(const Site& site, const hlo::Op& op) {
  Lowered result = MapOperands(site, [&](const std::vector<Stored>& elements) {
    return ApplyElementwise(op, elements, site.results[0].type);
  });
  if (!result.ok()) return WithContext(result.status(), Describe(site.op));
  return result;
}

Lowered LowerElementwise(const Site& site) { return MapElementwise(site, site.op); }

Lowered LowerBroadcasting(const Site& site) {
  hlo::Op plain = site.op;
  const std::string name(site.op.name().substr(kBroadcastingPrefix.size()));
  plain.kind = OpKindNamed(IsElementwise(OpKindNamed(name)) ? name : "chlo." + name);
  const Dims& dims = site.results[0].dims;
  Site broadcast = site;
  for (Array& operand : broadcast.operands) {
    const Dims axes = hlo::BroadcastAxes(site.op.attributes, operand.rank(), dims.size());
    operand = Broadcast(site.arrays, operand, axes, dims);
  }
  return MapElementwise(broadcast, plain);
}

Lowered LowerMap(const Site& site) {
  return MapOperands(site, [&](const std::vector<Stored>& elements) -> absl::StatusOr<Stored> {
    TENON_ASSIGN_OR_RETURN(const auto results, site.scope.Evaluate(site.op.regions[0], elements));
    return results[0];
  });
}

Array LowerBitcastConvert(const Site& site) {
  const Array& operand = site.operands[0];
  const Shape& shape = site.results[0];
  const int width = Info(PartType(shape.type)).bits;
  const int word_width = Info(PartType(operand.type())).bits;
  const int parts = PartCount(shape.type);
  const Words words(site);
  return site.arrays.Map(shape, [&](const Index& index) {
    const Index run(index.begin(), index.begin() + std::min(shape.rank(), operand.rank()));
    const Scalar first =
        run.size() < index.size() ? index.back() * parts : site.arrays.scalars().Index(0);
    Stored element{shape.type};
    for (int part = 0; part < parts; ++part) {
      const Scalar bits = PieceOfRun(words, run, first + part, width, word_width);
      element.parts.push_back(FromBits(shape.type, bits));
    }
    return element;
  });
}

Stored LiteralElement(ScalarGraph& scalars, const hlo::Literal& literal, int64_t position) {
  const ElementType type = literal.shape.type;
  const int part_size = ByteSize(PartType(type));
  const char* bytes = literal.bytes->data() + (literal.is_splat ? 0 : position * ByteSize(type));
  Stored element{type};
  for (int part = 0; part < PartCount(type); ++part) {
    uint64_t bits = 0;
    std::memcpy(&bits, bytes + part * part_size, part_size);
    element.parts.push_back(scalars.Bits(StorageType(type), bits));
  }
  return element;
}

Array LowerConstant(const Site& site) {
  ArrayBuilder& arrays = site.arrays;
  const hlo::Literal& literal = site.op.attributes.Tensor("value");
  const Shape& shape = site.results[0];
  const int64_t size = Product(shape.dims);
  if (size == 0) return arrays.Zeros(shape);
  if (size == 1 || literal.is_splat) {
    return arrays.Fill(shape.dims, LiteralElement(arrays.scalars(), literal, 0));
  }
  const TensorId packed = arrays.graph().Constant(ArrayBuilder::PackedType(shape), literal.bytes);
  return arrays.Unpack(shape, packed);
}

Array LowerConstantLike(const Site& site) {
  ScalarGraph& scalars = site.arrays.scalars();
  const hlo::Attributes& attributes = site.op.attributes;
  const Shape& shape = site.results[0];
  Stored value{ElementType::kBool, {scalars.Bool(attributes.Bool("value"))}};
  if (IsInteger(shape.type)) {
    value = {ElementType::kI64, {scalars.Bits(ScalarType::kI64, attributes.Int("value"))}};
  } else if (IsFloat(shape.type)) {
    value = {ElementType::kF64, {scalars.Number(ScalarType::kF64, attributes.Float("value"))}};
  }
  return site.arrays.Fill(shape.dims, ConvertElement(value, shape.type));
}

Array LowerIota(const Site& site) {
  const Shape& shape = site.results[0];
  const int64_t axis = site.Int("iota_dimension");
  const ElementType counter = shape.dims[axis] <= INT32_MAX ? ElementType::kI32 : ElementType::kI64;
  return site.arrays.Map(shape, [&](const Index& index) {
    return ConvertElement({counter, {Convert(index[axis], StorageType(counter))}}, shape.type);
  });
}

Array LowerDimensionSize(const Site& site) {
  const int64_t size = site.operands[0].dims()[site.Int("dimension")];
  return site.arrays.Fill(
      {}, {ElementType::kI32, {site.arrays.scalars().Bits(ScalarType::kI32, size)}});
}

}  // namespace tenon::lower
