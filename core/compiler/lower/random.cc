// Random numbers, from the counter-based generators of Salmon et al., "Parallel random numbers: as
// easy as 1, 2, 3". rng_bit_generator numbers its counters as XLA does, so a seed gives the same
// bits on both.
#include <algorithm>
#include <array>
#include <memory>
#include <numbers>

#include "core/compiler/elements/math.h"
#include "core/compiler/lower/ops.h"
#include "core/plan/external_call.h"

namespace tenon::lower {
namespace {

Scalar Low(Scalar x) { return ConvertU(x, ScalarType::kI32); }
Scalar High(Scalar x) { return Low(ShrU(x, 32)); }
Scalar Widen(Scalar x) { return ConvertU(x, ScalarType::kI64); }
Scalar Join(Scalar low, Scalar high) { return Widen(low) | Shl(Widen(high), 32); }

// Threefry-2x32 with 20 rounds.
Scalars Threefry(Scalar key, Scalar counter) {
  constexpr int kRotations[2][4] = {{13, 15, 26, 6}, {17, 29, 16, 24}};
  const std::array<Scalar, 3> keys = {Low(key), High(key), Low(key) ^ High(key) ^ 0x1BD11BDA};
  Scalar x = Low(counter) + keys[0];
  Scalar y = High(counter) + keys[1];
  for (int group = 0; group < 5; ++group) {
    for (int rotation : kRotations[group % 2]) {
      x = x + y;
      y = (Shl(y, rotation) | ShrU(y, 32 - rotation)) ^ x;
    }
    x = x + keys[(group + 1) % 3];
    y = y + keys[(group + 2) % 3] + (group + 1);
  }
  return {x, y};
}

// Philox-4x32 with 10 rounds.
Scalars Philox(Scalar key, Scalar counter_low, Scalar counter_high) {
  Scalars x = {Low(counter_low), High(counter_low), Low(counter_high), High(counter_high)};
  Scalar key_low = Low(key);
  Scalar key_high = High(key);
  for (int round = 0; round < 10; ++round) {
    const Scalar first = Widen(x[0]) * 0xD2511F53;
    const Scalar second = Widen(x[2]) * 0xCD9E8D57;
    x = {High(second) ^ x[1] ^ key_low, Low(second), High(first) ^ x[3] ^ key_high, Low(first)};
    key_low = key_low + 0x9E3779B9;
    key_high = key_high + 0xBB67AE85;
  }
  return x;
}

// An element takes one word of 32 bits, or two if it is wider.
int WordsPerElement(ElementType type) { return Info(type).bits > 32 ? 2 : 1; }

Stored ElementOfBlock(ElementType type, const Scalars& words, int position) {
  const Scalar bits = WordsPerElement(type) == 1
                          ? words[position]
                          : Join(words[2 * position], words[2 * position + 1]);
  return {type, {FromBits(type, bits)}};
}

// The words of rng_bit_generator's state: a key, then the counter from its low end.
using State = Scalars;

// Runs the generator once for each block of neighbours along `axis`, in row-major order.
Array GenerateBlocks(ArrayBuilder& arrays, const Shape& shape, int axis, int64_t block_size,
                     absl::FunctionRef<Scalars(Scalar number)> generator) {
  Dims blocks = shape.dims;
  blocks[axis] = CeilDiv(blocks[axis], block_size);
  Shape padded = shape;
  padded.dims[axis] = blocks[axis] * block_size;
  const Array filled = arrays.Generate(padded, blocks, [&](const Index& block) {
    const Scalars words =
        generator(Convert(Linearize(arrays.scalars(), block, blocks), ScalarType::kI64));
    ArrayBuilder::Placed elements;
    for (int i = 0; i < block_size; ++i) {
      Index index = block;
      index[axis] = block[axis] * block_size + i;
      elements.emplace_back(index, ElementOfBlock(shape.type, words, i));
    }
    return elements;
  });
  return arrays.Slice(filled, arrays.Origin(shape.rank()), shape.dims);
}

Array ThreefryBits(ArrayBuilder& arrays, Shape shape, State& state) {
  if (shape.dims.empty()) shape.dims = {1};
  // Pairs lie along the first even axis, or else the longest.
  auto paired = std::ranges::find_if(shape.dims, [](int64_t size) { return size % 2 == 0; });
  if (paired == shape.dims.end()) paired = std::ranges::max_element(shape.dims);
  const int64_t block_size = 2 / WordsPerElement(shape.type);
  const Array bits =
      GenerateBlocks(arrays, shape, paired - shape.dims.begin(), block_size,
                     [&](Scalar number) { return Threefry(state[0], state[1] + number); });
  *paired = CeilDiv(*paired, block_size);
  state[1] = state[1] + Product(shape.dims);
  return bits;
}

Array PhiloxBits(ArrayBuilder& arrays, const Shape& shape, State& state) {
  // In a state of two words, the key doubles as the counter's high end.
  const Scalar high = state.size() > 2 ? state[2] : state[0];
  const auto high_at = [&](Scalar low) {
    return high + ConvertU(LtU(low, state[1]), ScalarType::kI64);
  };
  const int64_t size = Product(shape.dims);
  const int64_t block_size = 4 / WordsPerElement(shape.type);
  const Array bits =
      GenerateBlocks(arrays, {shape.type, {size}}, 0, block_size, [&](Scalar number) {
        return Philox(state[0], state[1] + number, high_at(state[1] + number));
      });
  const Scalar next = state[1] + CeilDiv(size, block_size);
  if (state.size() > 2) state[2] = high_at(next);
  state[1] = next;
  return bits;
}

// In [0, 1), from 64 random bits.
Scalar Fraction(Scalar bits, ScalarType type) {
  if (type == ScalarType::kF32) return Convert(ShrU(High(bits), 8), type) * 0x1p-24;
  return Convert(ShrU(bits, 11), type) * 0x1p-53;
}

Stored UniformInteger(const Stored& a, const Stored& b, Scalar bits) {
  const Scalar low = ConvertElement(a, ElementType::kI64).parts[0];
  const Scalar span = ConvertElement(b, ElementType::kI64).parts[0] - low;
  return ConvertElement({ElementType::kI64, {low + RemU(bits, MaxU(span, 1))}}, a.type);
}

Stored UniformFloat(const Stored& a, const Stored& b, Scalar bits) {
  const Scalar low = Decode(a.type, a.parts[0]);
  const Scalar high = Decode(a.type, b.parts[0]);
  const Scalar value = Encode(a.type, MulAdd(Fraction(bits, low.type()), high - low, low));
  // Rounding may reach the end of the interval, which is excluded.
  return {a.type, {Select(Lt(Decode(a.type, value), high), value, a.parts[0])}};
}

// By the Box-Muller transform.
Stored Normal(const Stored& mean, const Stored& deviation, Scalar bits, Scalar more_bits) {
  const ElementType type = mean.type;
  const Scalar radius = Sqrt(Log(1.0 - Fraction(bits, ComputeType(type))) * -2.0);
  const Scalar angle = Fraction(more_bits, ComputeType(type)) * (2 * std::numbers::pi);
  return {type,
          {Encode(type, MulAdd(radius * Cos(angle), Decode(type, deviation.parts[0]),
                               Decode(type, mean.parts[0])))}};
}

// Two words from the runtime, which differ each time that any `rng` op runs.
State NewStream(const Site& site) {
  ArrayBuilder& arrays = site.arrays;
  const Shape shape{ElementType::kU64, {2}};
  const ExternalCall call{
      .target = "random_stream", .origin = Describe(site.op), .results = {shape}};
  const Tensors words =
      arrays.graph().External({std::make_shared<ExternalCall>(call), {{}}, /*has_effects=*/true},
                              {}, {ArrayBuilder::PackedType(shape)});
  State state;
  for (const int i : {0, 1}) {
    state.push_back(arrays.Load({shape, words}, {arrays.scalars().Index(i)}).parts[0]);
  }
  return state;
}

}  // namespace

Lowered LowerRngBitGenerator(const Site& site) {
  ArrayBuilder& arrays = site.arrays;
  const Array& initial = site.operands[0];
  const Shape& shape = site.results[1];

  State state;
  for (int i = 0; i < initial.dims()[0]; ++i) {
    state.push_back(arrays.Load(initial, {arrays.scalars().Index(i)}).parts[0]);
  }
  const Array bits = site.op.attributes.String("rng_algorithm") == "THREE_FRY"
                         ? ThreefryBits(arrays, shape, state)
                         : PhiloxBits(arrays, shape, state);
  const Array next = arrays.Map(initial.shape, [&](const Index& index) {
    Scalar word = state[0];
    for (int i = 1; i < state.size(); ++i) word = Select(Eq(index[0], i), state[i], word);
    return Stored{initial.type(), {word}};
  });
  return Arrays{next, arrays.Reshape(bits, shape.dims)};
}

Array LowerRng(const Site& site) {
  ArrayBuilder& arrays = site.arrays;
  ScalarGraph& scalars = arrays.scalars();
  const Shape& shape = site.results[0];
  const Stored a = arrays.LoadOnly(site.operands[0]);
  const Stored b = arrays.LoadOnly(site.operands[1]);
  const State stream = NewStream(site);
  const bool is_normal = site.op.attributes.String("rng_distribution") == "NORMAL";
  return arrays.Map(shape, [&](const Index& index) {
    const Scalar position = Convert(Linearize(scalars, index, shape.dims), ScalarType::kI64);
    const Scalars words = Philox(stream[0], position, stream[1]);
    const Scalar bits = Join(words[0], words[1]);
    if (!IsFloat(shape.type)) return UniformInteger(a, b, bits);
    return is_normal ? Normal(a, b, bits, Join(words[2], words[3])) : UniformFloat(a, b, bits);
  });
}

}  // namespace tenon::lower
