// Arrays of every element type, written as literals:
//
//   F32({1, 2, 3})                   tensor<3xf32>
//   I8({1, 2, 3, 4, 5, 6}, {2, 3})   tensor<2x3xi8>
//   BF16.Scalar(0.5)                 tensor<bf16>
//   C64({{1, 2}, {3, 4}})            tensor<2xcomplex<f32>>
//   F32(vector_of_any_number, dims)
//   FromBits(F16.type, {0x7c01})     the given encodings
//
// Floats round to the nearest value of the type, ties to even. Integers keep their low bits.
#pragma once

#include <complex>
#include <cstdint>
#include <limits>
#include <ostream>
#include <vector>

#include "loader/array.h"

namespace tenon::host {

// How GoogleTest shows an array.
void PrintTo(const Array& array, std::ostream* out);

}  // namespace tenon::host

namespace tenon::test {

using host::Array;
using Dims = std::vector<int64_t>;

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// A complex element takes two of `parts`.
Array FromBits(PJRT_Buffer_Type type, const std::vector<uint64_t>& parts, const Dims& dims);
Array FromBits(PJRT_Buffer_Type type, const std::vector<uint64_t>& parts);

Array MakeArray(PJRT_Buffer_Type type, const std::vector<int64_t>& values, const Dims& dims);
Array MakeArray(PJRT_Buffer_Type type, const std::vector<uint64_t>& values, const Dims& dims);
Array MakeArray(PJRT_Buffer_Type type, const std::vector<double>& values, const Dims& dims);
Array MakeArray(PJRT_Buffer_Type type, const std::vector<std::complex<double>>& values,
                const Dims& dims);

// The elements of any real type, or the parts of complex ones, in row-major order.
std::vector<double> ToDoubles(const Array& array);

// Makes arrays of one element type from values of type T.
template <typename T>
struct ArrayMaker {
  PJRT_Buffer_Type type;

  template <typename U = T>
  Array operator()(const std::vector<U>& values, const Dims& dims) const {
    return MakeArray(type, std::vector<T>(values.begin(), values.end()), dims);
  }
  template <typename U = T>
  Array operator()(const std::vector<U>& values) const {
    return (*this)(values, {static_cast<int64_t>(values.size())});
  }
  Array Scalar(T value) const { return MakeArray(type, std::vector<T>{value}, {}); }
};

inline constexpr ArrayMaker<int64_t> Bools = {PJRT_Buffer_Type_PRED};
inline constexpr ArrayMaker<int64_t> I2 = {PJRT_Buffer_Type_S2};
inline constexpr ArrayMaker<int64_t> I4 = {PJRT_Buffer_Type_S4};
inline constexpr ArrayMaker<int64_t> I8 = {PJRT_Buffer_Type_S8};
inline constexpr ArrayMaker<int64_t> I16 = {PJRT_Buffer_Type_S16};
inline constexpr ArrayMaker<int64_t> I32 = {PJRT_Buffer_Type_S32};
inline constexpr ArrayMaker<int64_t> I64 = {PJRT_Buffer_Type_S64};
inline constexpr ArrayMaker<uint64_t> U2 = {PJRT_Buffer_Type_U2};
inline constexpr ArrayMaker<uint64_t> U4 = {PJRT_Buffer_Type_U4};
inline constexpr ArrayMaker<uint64_t> U8 = {PJRT_Buffer_Type_U8};
inline constexpr ArrayMaker<uint64_t> U16 = {PJRT_Buffer_Type_U16};
inline constexpr ArrayMaker<uint64_t> U32 = {PJRT_Buffer_Type_U32};
inline constexpr ArrayMaker<uint64_t> U64 = {PJRT_Buffer_Type_U64};
inline constexpr ArrayMaker<double> F4E2M1FN = {PJRT_Buffer_Type_F4E2M1FN};
inline constexpr ArrayMaker<double> F6E2M3FN = {PJRT_Buffer_Type_F6E2M3FN};
inline constexpr ArrayMaker<double> F6E3M2FN = {PJRT_Buffer_Type_F6E3M2FN};
inline constexpr ArrayMaker<double> F8E3M4 = {PJRT_Buffer_Type_F8E3M4};
inline constexpr ArrayMaker<double> F8E4M3 = {PJRT_Buffer_Type_F8E4M3};
inline constexpr ArrayMaker<double> F8E4M3FN = {PJRT_Buffer_Type_F8E4M3FN};
inline constexpr ArrayMaker<double> F8E4M3FNUZ = {PJRT_Buffer_Type_F8E4M3FNUZ};
inline constexpr ArrayMaker<double> F8E4M3B11FNUZ = {PJRT_Buffer_Type_F8E4M3B11FNUZ};
inline constexpr ArrayMaker<double> F8E5M2 = {PJRT_Buffer_Type_F8E5M2};
inline constexpr ArrayMaker<double> F8E5M2FNUZ = {PJRT_Buffer_Type_F8E5M2FNUZ};
inline constexpr ArrayMaker<double> F8E5M3FNU = {PJRT_Buffer_Type_F8E5M3FNU};
inline constexpr ArrayMaker<double> F8E8M0FNU = {PJRT_Buffer_Type_F8E8M0FNU};
inline constexpr ArrayMaker<double> BF16 = {PJRT_Buffer_Type_BF16};
inline constexpr ArrayMaker<double> F16 = {PJRT_Buffer_Type_F16};
inline constexpr ArrayMaker<double> F32 = {PJRT_Buffer_Type_F32};
inline constexpr ArrayMaker<double> F64 = {PJRT_Buffer_Type_F64};
inline constexpr ArrayMaker<std::complex<double>> C64 = {PJRT_Buffer_Type_C64};
inline constexpr ArrayMaker<std::complex<double>> C128 = {PJRT_Buffer_Type_C128};

}  // namespace tenon::test
