#include "core/pjrt/shapes.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/base/limits.h"
#include "core/pjrt/guard.h"
#include "core/runtime/host_array.h"

namespace tenon {
namespace {

struct TypePair {
  ElementType ours;
  PJRT_Buffer_Type theirs;
};

constexpr TypePair kTypes[] = {
    {ElementType::kF32, PJRT_Buffer_Type_F32},
    {ElementType::kI32, PJRT_Buffer_Type_S32},
    {ElementType::kBool, PJRT_Buffer_Type_PRED},
    {ElementType::kI2, PJRT_Buffer_Type_S2},
    {ElementType::kI4, PJRT_Buffer_Type_S4},
    {ElementType::kI8, PJRT_Buffer_Type_S8},
    {ElementType::kI16, PJRT_Buffer_Type_S16},
    {ElementType::kI64, PJRT_Buffer_Type_S64},
    {ElementType::kU2, PJRT_Buffer_Type_U2},
    {ElementType::kU4, PJRT_Buffer_Type_U4},
    {ElementType::kU8, PJRT_Buffer_Type_U8},
    {ElementType::kU16, PJRT_Buffer_Type_U16},
    {ElementType::kU32, PJRT_Buffer_Type_U32},
    {ElementType::kU64, PJRT_Buffer_Type_U64},
    {ElementType::kBF16, PJRT_Buffer_Type_BF16},
    {ElementType::kF16, PJRT_Buffer_Type_F16},
    {ElementType::kF64, PJRT_Buffer_Type_F64},
    {ElementType::kC64, PJRT_Buffer_Type_C64},
    {ElementType::kC128, PJRT_Buffer_Type_C128},
    {ElementType::kF4E2M1FN, PJRT_Buffer_Type_F4E2M1FN},
    {ElementType::kF6E2M3FN, PJRT_Buffer_Type_F6E2M3FN},
    {ElementType::kF6E3M2FN, PJRT_Buffer_Type_F6E3M2FN},
    {ElementType::kF8E3M4, PJRT_Buffer_Type_F8E3M4},
    {ElementType::kF8E4M3, PJRT_Buffer_Type_F8E4M3},
    {ElementType::kF8E4M3FN, PJRT_Buffer_Type_F8E4M3FN},
    {ElementType::kF8E4M3FNUZ, PJRT_Buffer_Type_F8E4M3FNUZ},
    {ElementType::kF8E4M3B11FNUZ, PJRT_Buffer_Type_F8E4M3B11FNUZ},
    {ElementType::kF8E5M2, PJRT_Buffer_Type_F8E5M2},
    {ElementType::kF8E5M2FNUZ, PJRT_Buffer_Type_F8E5M2FNUZ},
    {ElementType::kF8E5M3FNU, PJRT_Buffer_Type_F8E5M3FNU},
    {ElementType::kF8E8M0FNU, PJRT_Buffer_Type_F8E8M0FNU},
};

Dims DenseStrides(absl::Span<const int64_t> minor_to_major, const Shape& shape) {
  Dims strides(shape.rank());
  int64_t stride = ByteSize(shape.type);
  for (const int64_t axis : minor_to_major) {
    strides[axis] = stride;
    stride *= shape.dims[axis];
  }
  return strides;
}

absl::StatusOr<Dims> ReadTiledLayout(const PJRT_Buffer_MemoryLayout_Tiled& layout,
                                     const Shape& shape) {
  if (layout.num_tiles > 0) return Unimplemented("Tenon has no layouts with tiles");
  TENON_ASSIGN_OR_RETURN(const auto order, ReadList("minor_to_major", layout.minor_to_major,
                                                    layout.minor_to_major_size));
  if (!std::ranges::is_permutation(order, MinorToMajor(shape.rank()))) {
    return Invalid("minor_to_major is {%s}, which is not an order of the axes of %s",
                   absl::StrJoin(order, ","), ToString(shape));
  }
  return DenseStrides(order, shape);
}

absl::StatusOr<Dims> ReadStridedLayout(const PJRT_Buffer_MemoryLayout_Strides& layout,
                                       const Shape& shape) {
  TENON_ASSIGN_OR_RETURN(const auto strides,
                         ReadList("byte_strides", layout.byte_strides, layout.num_byte_strides));
  if (strides.size() != shape.rank()) {
    return Invalid("the layout has %d strides for %s", strides.size(), ToString(shape));
  }
  Dims order(shape.rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t axis) { return strides[axis]; });
  Dims dense = DenseStrides(order, shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape.dims[axis] == 1 || dense[axis] == strides[axis] || ByteSize(shape) == 0) continue;
    return Unimplemented("the byte strides {%s} leave gaps in %s, or overlap: use a dense layout",
                         absl::StrJoin(strides, ","), ToString(shape));
  }
  return dense;
}

}  // namespace

PJRT_Buffer_Type ToBufferType(ElementType type) {
  return std::ranges::find(kTypes, type, &TypePair::ours)->theirs;
}

absl::StatusOr<Shape> ReadShape(PJRT_Buffer_Type type, const int64_t* dims, size_t rank) {
  if (type == PJRT_Buffer_Type_TOKEN) return Shape{ElementType::kBool, {0}};
  const TypePair* pair = std::ranges::find(kTypes, type, &TypePair::theirs);
  if (pair == std::end(kTypes)) {
    return Invalid("PJRT_Buffer_Type %d is not an element type of StableHLO",
                   static_cast<int>(type));
  }
  if (rank > kMaxRank) return Invalid("the rank is %d; the limit is %d", rank, kMaxRank);
  TENON_ASSIGN_OR_RETURN(const auto sizes, ReadList("dims", dims, rank));
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; })) {
    return Invalid("dims is {%s}: a size cannot be negative", absl::StrJoin(sizes, ","));
  }
  Shape shape{pair->ours, Dims(sizes.begin(), sizes.end())};
  TENON_RETURN_IF_ERROR(CheckShape(shape));
  return shape;
}

absl::StatusOr<Dims> ReadLayout(const PJRT_Buffer_MemoryLayout* layout, const Shape& shape) {
  if (layout == nullptr) return DenseStrides(MinorToMajor(shape.rank()), shape);
  switch (layout->type) {
    case PJRT_Buffer_MemoryLayout_Type_Tiled: return ReadTiledLayout(layout->tiled, shape);
    case PJRT_Buffer_MemoryLayout_Type_Strides: return ReadStridedLayout(layout->strides, shape);
  }
  return Invalid("the layout's type is %d, neither tiled nor strides",
                 static_cast<int>(layout->type));
}

absl::Status CheckRowMajor(const PJRT_Buffer_MemoryLayout* layout, const Shape& shape) {
  if (layout == nullptr || ByteSize(shape) == 0) return absl::OkStatus();
  TENON_ASSIGN_OR_RETURN(const Dims strides, ReadLayout(layout, shape));
  if (HostArray{nullptr, ByteSize(shape.type), shape.dims, strides}.IsRowMajor()) {
    return absl::OkStatus();
  }
  return Unimplemented("arrays on a device are row-major: use the default layout for this %s",
                       ToString(shape));
}

absl::Span<const int64_t> MinorToMajor(int rank) {
  static constexpr auto kDescending = [] {
    std::array<int64_t, kMaxRank> axes;
    std::iota(axes.rbegin(), axes.rend(), 0);
    return axes;
  }();
  return absl::MakeSpan(kDescending).last(rank);
}

}  // namespace tenon
