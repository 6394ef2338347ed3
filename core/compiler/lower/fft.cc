// Fourier transforms of any length in O(n log n).
//
// A transform along one axis works on "lines": an array [outer, length, inner]. Each pass is a
// Stockham step, which sorts as it goes, and is vectorised along `inner` wherever there is a batch.
// Only the forward transform is built: the inverse is the same with the parts swapped.
#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <memory>
#include <numbers>
#include <string>
#include <utility>

#include "core/compiler/elements/arithmetic.h"
#include "core/compiler/lower/ops.h"

namespace tenon::lower {
namespace {

using Number = std::complex<double>;
using Numbers = std::vector<Number>;

// A prime factor up to this is a butterfly in straight-line code, whose size is its square.
constexpr int64_t kMaxButterfly = 23;
// One up to this is a product with a matrix, at that many multiplications for each element. A
// larger one is a convolution.
constexpr int64_t kMaxMatrix = 256;
// The batch that fills a vector. A batch of this size is worth two transposes.
constexpr int64_t kVectorBatch = 8;
// Passes over an array up to this size run from one core's cache.
constexpr int64_t kCachedBytes = 64 << 10;

// exp(-2 pi i k / n), exact where it is a whole number of quarter turns.
Number Root(int64_t k, int64_t n) {
  k %= n;
  const int64_t quarters = (8 * k + n) / (2 * n);
  const double angle = std::numbers::pi / 2 * static_cast<double>(4 * k - quarters * n) / n;
  Number root(std::cos(angle), -std::sin(angle));
  for (int turn = 0; turn < quarters; ++turn) root = {root.imag(), -root.real()};
  return root;
}

// The transform of a table whose length is a power of two.
Numbers TransformByHalves(Numbers x) {
  const int64_t half = x.size() / 2;
  Numbers y(x.size());
  for (int64_t stride = 1; stride <= half; stride *= 2) {
    for (int64_t first = 0; first < half; first += stride) {
      const Number twiddle = Root(first, 2 * half);
      for (int64_t i = first; i < first + stride; ++i) {
        y[first + i] = x[i] + x[i + half];
        y[first + i + stride] = (x[i] - x[i + half]) * twiddle;
      }
    }
    std::swap(x, y);
  }
  return x;
}

// The same for a length with a small odd factor, from the transforms of that many interleaved
// parts.
Numbers TransformTable(const Numbers& x) {
  const int64_t length = x.size();
  const int64_t parts = length >> std::countr_zero(x.size());
  Numbers y(length);
  for (int64_t j = 0; j < parts; ++j) {
    Numbers part;
    for (int64_t i = j; i < length; i += parts) part.push_back(x[i]);
    part = TransformByHalves(std::move(part));
    for (int64_t k = 0; k < length; ++k) y[k] += part[k % part.size()] * Root(j * k, length);
  }
  return y;
}

// The shortest quick length of transform that is at least `least`.
int64_t PaddedLength(int64_t least) {
  int64_t shortest = INT64_MAX;
  for (const int64_t odd : {1, 3, 5}) {
    shortest = std::min<int64_t>(shortest, odd * std::bit_ceil<uint64_t>(CeilDiv(least, odd)));
  }
  return shortest;
}

// The radices whose product is `length`: powers of two up to 8, and odd primes. The smallest is
// first, because whatever computes the operand is compiled once for each load of that pass.
Dims Radices(int64_t length) {
  Dims radices;
  int twos = std::countr_zero(static_cast<uint64_t>(length));
  length >>= twos;
  while (twos > 0) {
    const int taken = twos == 4 ? 2 : std::min(twos, 3);  // 4 x 4 is better than 8 x 2.
    radices.push_back(1 << taken);
    twos -= taken;
  }
  for (int64_t radix = 3; radix * radix <= length; radix += 2) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  if (length > 1) radices.push_back(length);
  std::ranges::sort(radices);
  return radices;
}

Complex Scale(Complex x, double factor) { return {x.re * factor, x.im * factor}; }

// Unlike Multiply, this fuses where the target can.
Complex Times(Complex x, Complex y) {
  return {MulAdd(x.re, y.re, -(x.im * y.im)), MulAdd(x.re, y.im, x.im * y.re)};
}

// x * Root(eighths, 8), for up to three eighths.
Complex Rotate(Complex x, int eighths) {
  if (eighths >= 2) x = TimesMinusI(x);
  return eighths % 2 == 0 ? x : Scale(Add(x, TimesMinusI(x)), std::numbers::sqrt2 / 2);
}

// Outputs k and n - k share their products, as do inputs j and n - j.
std::vector<Complex> OddButterfly(const std::vector<Complex>& x) {
  const int n = x.size();
  std::vector<Complex> y(n, x[0]);
  for (int k = 1; 2 * k < n; ++k) {
    y[0] = Add(y[0], Add(x[k], x[n - k]));
    Complex even = x[0];
    Complex odd;
    for (int j = 1; 2 * j < n; ++j) {
      const Number root = Root(j * k, n);
      const Complex sum = Add(x[j], x[n - j]);
      const Complex difference = Subtract(x[j], x[n - j]);
      even = {MulAdd(sum.re, root.real(), even.re), MulAdd(sum.im, root.real(), even.im)};
      odd = j == 1 ? Scale(difference, root.imag())
                   : Complex{MulAdd(difference.re, root.imag(), odd.re),
                             MulAdd(difference.im, root.imag(), odd.im)};
    }
    y[k] = {even.re - odd.im, even.im + odd.re};
    y[n - k] = {even.re + odd.im, even.im - odd.re};
  }
  return y;
}

// The transform of one radix, in straight-line code.
std::vector<Complex> Butterfly(const std::vector<Complex>& x) {
  const int n = x.size();
  if (n % 2 == 1) return OddButterfly(x);
  std::vector<Complex> halves[2];
  for (int j = 0; j < n; ++j) halves[j % 2].push_back(x[j]);
  const std::vector<Complex> even = Butterfly(halves[0]);
  const std::vector<Complex> odd = Butterfly(halves[1]);
  std::vector<Complex> y(n);
  for (int k = 0; k < n / 2; ++k) {
    const Complex turned = Rotate(odd[k], 8 * k / n);
    y[k] = Add(even[k], turned);
    y[k + n / 2] = Subtract(even[k], turned);
  }
  return y;
}

template <typename Float>
std::shared_ptr<const std::string> PartBytes(const Numbers& numbers, int part) {
  auto bytes = std::make_shared<std::string>();
  bytes->reserve(numbers.size() * sizeof(Float));
  for (const Number& number : numbers) {
    const Float value = part == 0 ? number.real() : number.imag();
    bytes->append(reinterpret_cast<const char*>(&value), sizeof(value));
  }
  return bytes;
}

Array Swapped(Array x) {
  std::swap(x.parts[0], x.parts[1]);
  if (!x.uniform.empty()) std::swap(x.uniform[0], x.uniform[1]);
  return x;
}

int64_t Length(const Array& lines) { return lines.dims()[1]; }

// The index of another element of the same line.
Index AlongLine(const Index& index, Scalar position) { return {index[0], position, index.back()}; }

// How much of a batch goes through the passes side by side. A large array is cut into narrow
// strips, each of which stays in the cache.
int64_t StripWidth(int64_t batch, const Shape& shape) {
  if (ByteSize(shape) <= kCachedBytes) return batch;
  const int64_t least = PartType(shape.type) == ElementType::kF64 ? kVectorBatch : 2 * kVectorBatch;
  for (int64_t width = least; width <= 8 * kVectorBatch; width += kVectorBatch) {
    if (batch % width == 0) return width;
  }
  return batch;
}

// Applies `transform` to the lines along one axis, which may change their length and type.
Array AlongAxis(ArrayBuilder& arrays, const Array& x, int axis,
                absl::FunctionRef<Array(const Array& lines)> transform) {
  Dims dims = x.dims();
  const int64_t outer = Product(absl::MakeSpan(dims).first(axis));
  const int64_t inner = Product(absl::MakeSpan(dims).subspan(axis + 1));
  // The lines of a strip come from the inner axes if there are enough, or else from the outer.
  const bool from_inner = inner >= kVectorBatch || outer < kVectorBatch;
  const int64_t inner_width = from_inner ? StripWidth(inner, x.shape) : 1;
  const int64_t outer_width = from_inner ? 1 : StripWidth(outer, x.shape);
  const Dims exchange = {0, 3, 2, 1, 4};

  const Dims split = {outer / outer_width, outer_width, dims[axis], inner / inner_width,
                      inner_width};
  const Array strips = arrays.Transpose(arrays.Reshape(x, split), exchange);
  const Array lines = transform(
      arrays.Reshape(strips, {split[0] * split[3], dims[axis], outer_width * inner_width}));
  Dims transformed = strips.dims();
  transformed[2] = Length(lines);
  dims[axis] = Length(lines);
  return arrays.Reshape(arrays.Transpose(arrays.Reshape(lines, transformed), exchange), dims);
}

// The transforms of lines, in one complex type. None of them divides by the length.
class Transforms {
 public:
  Transforms(ArrayBuilder& arrays, ElementType type) : arrays_(arrays), type_(type) {}

  Array Forward(Array lines) {
    int64_t stride = 1;
    for (int64_t radix : Radices(Length(lines))) {
      lines = radix <= kMaxButterfly ? Pass(lines, radix, stride) : LongPass(lines, radix, stride);
      stride *= radix;
    }
    return lines;
  }

  Array Backward(const Array& lines) { return Swapped(Forward(Swapped(lines))); }

  // Real lines of even length go through a transform of half that length, with even elements as
  // its real parts and odd elements as its imaginary parts.
  Array RealForward(const Array& lines) {
    const int64_t half = Length(lines) / 2;
    if (Length(lines) % 2 == 1) {
      const Array whole = Forward(arrays_.Convert(lines, type_));
      return Map(lines, half + 1,
                 [&](const Index& index) { return LoadSpectrum(whole, index, Eq(index[1], 0)); });
    }
    const Array packed = Forward(Map(lines, half, [&](const Index& index) {
      const auto part = [&](int parity) {
        return arrays_.Load(lines, AlongLine(index, index[1] * 2 + parity)).parts[0];
      };
      return Complex{part(0), part(1)};
    }));
    const Array roots =
        Table(half + 1, [&](int64_t k) { return Root(k, 2 * half) * Number(0, -1); });
    return Store(lines, half + 1, [&](const Index& index) {
      const Scalar k = index[1];
      const Complex x = Load(packed, AlongLine(index, FloorMod(k, half)));
      const Complex mirror = Load(packed, AlongLine(index, FloorMod(half - k, half)));
      return Scale(Untangle(x, mirror, Load(roots, {k})), 0.5);
    });
  }

  Array RealBackward(const Array& lines, int64_t length) {
    if (length % 2 == 1) {
      const Array whole = Map(lines, length, [&](const Index& index) {
        const Scalar k = index[1];
        const Complex x = LoadSpectrum(lines, AlongLine(index, Min(k, length - k)), Eq(k, 0));
        return Select(Le(k, length / 2), x, Conjugate(x));
      });
      return arrays_.Convert(Backward(whole), PartType(type_));
    }
    const int64_t half = length / 2;
    const Array roots =
        Table(half, [&](int64_t k) { return std::conj(Root(k, length)) * Number(0, 1); });
    const Array packed = Backward(Store(lines, half, [&](const Index& index) {
      const Scalar k = index[1];
      return Untangle(LoadSpectrum(lines, index, Eq(k, 0)),
                      LoadSpectrum(lines, AlongLine(index, half - k), Eq(k, 0)), Load(roots, {k}));
    }));
    const Shape shape{PartType(type_), Resized(lines, length).dims};
    return arrays_.Generate(shape, packed.dims(), [&](const Index& index) {
      const Complex pair = Load(packed, index);
      return ArrayBuilder::Placed{{AlongLine(index, index[1] * 2), {shape.type, {pair.re}}},
                                  {AlongLine(index, index[1] * 2 + 1), {shape.type, {pair.im}}}};
    });
  }

 private:
  using Formula = absl::FunctionRef<Complex(const Index&)>;

  // Splits `stride` interleaved transforms into `radix` times as many shorter ones.
  Array Pass(const Array& lines, int radix, int64_t stride) {
    const int64_t rest = Length(lines) / (radix * stride);
    Array twiddles;
    if (rest > 1) {
      twiddles = Table((radix - 1) * rest,
                       [&](int64_t i) { return Root((i / rest + 1) * (i % rest), radix * rest); });
    }
    const Dims space = {lines.dims()[0], rest, stride, lines.dims()[2]};
    return arrays_.Generate(lines.shape, space, [&](const Index& point) {
      const Scalar step = point[1];
      const Scalar transform = point[2];
      std::vector<Complex> x(radix);
      for (int j = 0; j < radix; ++j) {
        x[j] = Load(lines, AlongLine(point, (step + j * rest) * stride + transform));
      }
      x = Butterfly(x);
      ArrayBuilder::Placed outputs;
      for (int k = 0; k < radix; ++k) {
        if (k > 0 && rest > 1) x[k] = Times(x[k], Load(twiddles, {step + (k - 1) * rest}));
        outputs.emplace_back(AlongLine(point, (step * radix + k) * stride + transform),
                             AsStored(x[k]));
      }
      return outputs;
    });
  }

  // A Pass whose butterflies are transforms of lines themselves.
  Array LongPass(const Array& lines, int64_t radix, int64_t stride) {
    const int64_t outer = lines.dims()[0];
    const int64_t rest = Length(lines) / (radix * stride);
    const int64_t width = stride * lines.dims()[2];
    const Array x = arrays_.Reshape(lines, {outer, radix, rest * width});
    const auto convolve = [&](const Array& strips) { return Bluestein(strips); };
    const Array y = radix <= kMaxMatrix ? MatrixTransform(x) : AlongAxis(arrays_, x, 1, convolve);
    if (rest == 1) return arrays_.Reshape(y, lines.dims());

    const Array twiddles =
        Table(radix * rest, [&](int64_t i) { return Root(i / radix * (i % radix), radix * rest); });
    const Array turned = arrays_.Map({type_, {outer, rest, radix, width}}, [&](const Index& point) {
      const Scalar step = point[1];
      const Scalar k = point[2];
      return AsStored(Times(Load(y, {point[0], k, step * width + point[3]}),
                            Load(twiddles, {step * radix + k})));
    });
    return arrays_.Reshape(turned, lines.dims());
  }

  // OddButterfly as one product of real matrices. Its batch has the cosines, which multiply the
  // sums of inputs j and n - j, and the sines, which multiply their differences.
  Array MatrixTransform(const Array& lines) {
    GraphBuilder& graph = arrays_.graph();
    const int64_t n = Length(lines);
    const int64_t half = n / 2 + 1;
    const TensorType type{StorageType(type_), {2, lines.dims()[0], half, 2, lines.dims()[2]}};
    const auto at = [&](int kind, const Index& index, Scalar row, int part) {
      return Index{arrays_.scalars().Index(kind), index[0], row, arrays_.scalars().Index(part),
                   index[2]};
    };
    const TensorId pairs =
        graph.Generate({type}, Resized(lines, half).dims, [&](const Index& index) {
          const Scalar j = index[1];
          const Complex x = Load(lines, index);
          const Complex mirror = Select(Eq(j, 0), AsComplex(arrays_.Zero(type_)),
                                        Load(lines, AlongLine(index, n - Max(j, 1))));
          return std::vector<Element>{{0, at(0, index, j, 0), x.re + mirror.re},
                                      {0, at(0, index, j, 1), x.im + mirror.im},
                                      {0, at(1, index, j, 0), x.re - mirror.re},
                                      {0, at(1, index, j, 1), x.im - mirror.im}};
        })[0];
    const int64_t square = half * half;
    const TensorId roots = Table(2 * square, [&](int64_t i) {
                             const Number root = Root(i % square / half * (i % half), n);
                             return i < square ? root.real() : root.imag();
                           }).parts[0];
    const TensorId sums = graph.Contract(
        type, {half},
        [&](const Index& kept, const Index& j) {
          return graph.Load(roots, {(kept[0] * half + kept[2]) * half + j[0]});
        },
        [&](Index kept, const Index& j) {
          kept[2] = j[0];
          return graph.Load(pairs, kept);
        });
    return Store(lines, n, [&](const Index& index) {
      const Scalar k = Min(Min(index[1], n - index[1]), half - 1);
      const auto sum = [&](int kind) {
        return Complex{graph.Load(sums, at(kind, index, k, 0)),
                       graph.Load(sums, at(kind, index, k, 1))};
      };
      return Add(sum(0), Select(Lt(index[1], half), TimesI(sum(1)), TimesMinusI(sum(1))));
    });
  }

  // As jk = (j^2 + k^2 - (k - j)^2) / 2, a transform is a convolution between two products with a
  // chirp.
  Array Bluestein(const Array& lines) {
    const int64_t length = Length(lines);
    const int64_t padded = PaddedLength(2 * length - 1);
    Numbers roots(length);
    Numbers filter(padded);
    for (int64_t k = 0; k < length; ++k) {
      roots[k] = Root(__int128{k} * k % (2 * length), 2 * length);
      filter[k] = filter[(padded - k) % padded] = std::conj(roots[k]) / static_cast<double>(padded);
    }
    const Array chirp = Table(roots);
    const Array response = Table(TransformTable(filter));

    const Array spectrum = Forward(Store(lines, padded, [&](const Index& index) {
      const Scalar inside = Lt(index[1], length);
      const Complex x = Times(AsComplex(arrays_.Load(lines, index, inside)),
                              AsComplex(arrays_.Load(chirp, {index[1]}, inside)));
      return Select(inside, x, AsComplex(arrays_.Zero(type_)));
    }));
    const Array convolved = Backward(Store(lines, padded, [&](const Index& index) {
      return Times(Load(spectrum, index), Load(response, {index[1]}));
    }));
    return Map(lines, length, [&](const Index& index) {
      return Times(Load(convolved, index), Load(chirp, {index[1]}));
    });
  }

  // Between the spectrum of a real line and that of its packed half, in either direction.
  static Complex Untangle(Complex x, Complex mirror, Complex root) {
    return Add(Add(x, Conjugate(mirror)), Times(Subtract(x, Conjugate(mirror)), root));
  }

  // The ends of a real line's spectrum are real, whatever the operand holds there.
  Complex LoadSpectrum(const Array& lines, const Index& index, Scalar is_end) {
    const Complex x = Load(lines, index);
    return {x.re, Select(is_end, 0.0, x.im)};
  }

  Array Table(const Numbers& numbers) {
    Array table{{type_, {static_cast<int64_t>(numbers.size())}}};
    for (int part = 0; part < 2; ++part) {
      table.parts.push_back(arrays_.graph().Constant({StorageType(type_), table.dims()},
                                                     type_ == ElementType::kC64
                                                         ? PartBytes<float>(numbers, part)
                                                         : PartBytes<double>(numbers, part)));
    }
    return table;
  }

  Array Table(int64_t size, absl::FunctionRef<Number(int64_t)> entry) {
    Numbers numbers(size);
    for (int64_t i = 0; i < size; ++i) numbers[i] = entry(i);
    return Table(numbers);
  }

  Shape Resized(const Array& lines, int64_t length) const {
    return {type_, {lines.dims()[0], length, lines.dims()[2]}};
  }

  // As many lines as `lines`, of `length` elements.
  Array Map(const Array& lines, int64_t length, Formula formula) {
    return arrays_.Map(Resized(lines, length),
                       [&](const Index& index) { return AsStored(formula(index)); });
  }

  // The same, but never fused into a pass, where it would be compiled once for each of its loads.
  Array Store(const Array& lines, int64_t length, Formula formula) {
    const Shape shape = Resized(lines, length);
    return arrays_.Generate(shape, shape.dims, [&](const Index& index) {
      return ArrayBuilder::Placed{{index, AsStored(formula(index))}};
    });
  }

  static Complex AsComplex(const Stored& x) { return {x.parts[0], x.parts[1]}; }
  Stored AsStored(Complex x) const { return {type_, {x.re, x.im}}; }
  Complex Load(const Array& array, const Index& index) {
    return AsComplex(arrays_.Load(array, index));
  }

  ArrayBuilder& arrays_;
  ElementType type_;
};

Array Scaled(ArrayBuilder& arrays, const Array& x, double factor) {
  return arrays.Map(x.shape, [&](const Index& index) {
    Stored element = arrays.Load(x, index);
    for (Scalar& part : element.parts) part = part * factor;
    return element;
  });
}

}  // namespace

Array LowerFft(const Site& site) {
  ArrayBuilder& arrays = site.arrays;
  const Shape& shape = site.results[0];
  Array x = site.operands[0];
  if (x.empty() || Product(shape.dims) == 0) return arrays.Zeros(shape);

  const absl::string_view kind = site.op.attributes.String("fft_type");
  const bool is_inverse = kind == "IFFT" || kind == "IRFFT";
  const bool is_real = kind == "RFFT" || kind == "IRFFT";
  const Dims lengths = site.Ints("fft_length");
  const int first = x.rank() - lengths.size();
  const int last = x.rank() - 1;
  Transforms transforms(arrays, IsComplex(shape.type) ? shape.type : x.type());

  if (is_real && !is_inverse) {
    x = AlongAxis(arrays, x, last,
                  [&](const Array& lines) { return transforms.RealForward(lines); });
  }
  for (int axis = first; axis <= (is_real ? last - 1 : last); ++axis) {
    x = AlongAxis(arrays, x, axis, [&](const Array& lines) {
      return is_inverse ? transforms.Backward(lines) : transforms.Forward(lines);
    });
  }
  if (is_real && is_inverse) {
    x = AlongAxis(arrays, x, last, [&](const Array& lines) {
      return transforms.RealBackward(lines, shape.dims[last]);
    });
  }
  if (!is_inverse) return x;
  return Scaled(arrays, x, 1.0 / Product(absl::MakeSpan(shape.dims).subspan(first)));
}

}  // namespace tenon::lower
