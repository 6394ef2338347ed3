#include "core/compiler/optimize/library_product.h"

#include "core/compiler/elements/elements.h"
#include "core/compiler/graph/access.h"
#include "core/compiler/graph/products.h"

namespace tenon {
namespace {

// A smaller product gains more from a fused epilogue than from the library.
constexpr int64_t kMinMultiplies = 1 << 24;

// The axes of a matrix's batches, rows and columns.
using Sides = std::array<std::vector<int>, 3>;

// The stride of `position` along `axes`, if they act as one axis.
std::optional<int64_t> JointStride(Scalar position, const Dims& extents,
                                   const std::vector<int>& axes) {
  std::optional<int64_t> stride = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    const std::optional<int64_t> inner = Stride(position, axes[i]);
    if (!inner || (i > 0 && stride != *inner * extents[axes[i]])) return std::nullopt;
    stride = inner;
  }
  return stride;
}

std::optional<PlanMatrix> AsMatrix(TensorId tensor, ElementType type, Scalar position,
                                   const Dims& extents, const Sides& sides) {
  const Affine sum = ToAffine(position);
  const auto is_axis = [](const Term& term) { return term.atom->opcode == Opcode::kAxis; };
  if (sum.constant != 0 || !std::ranges::all_of(sum.terms, is_axis)) return std::nullopt;
  const auto batch = JointStride(position, extents, sides[0]);
  const auto row = JointStride(position, extents, sides[1]);
  const auto column = JointStride(position, extents, sides[2]);
  if (!batch || !row || !column || std::max(*row, *column) > INT32_MAX) return std::nullopt;
  const bool is_row_major = *column == 1 && *row >= ProductOf(extents, sides[2]);
  const bool is_column_major = *row == 1 && *column >= ProductOf(extents, sides[1]);
  if (*batch < 0 || !(is_row_major || is_column_major)) return std::nullopt;
  return PlanMatrix{tensor, type, *batch, *row, *column};
}

std::optional<PlanMatrix> AsFactor(Scalar factor, const Dims& extents, const Sides& sides) {
  using enum ElementType;
  const std::vector<Scalar> loads = Loads({factor});
  if (loads.size() != 1 || !IsTrue(LoadGuard(loads[0]))) return std::nullopt;
  for (ElementType type : {kF16, kBF16, kF32, kF64}) {
    if (StorageType(type) == loads[0].type() && Decode(type, loads[0]) == factor) {
      return AsMatrix(LoadedTensor(loads[0]), type, Position(loads[0]), extents, sides);
    }
  }
  return std::nullopt;
}

// The type in which a product stores its sums, if that is all that it does with them.
std::optional<ElementType> ResultType(Scalar stored, Scalar sum) {
  using enum ElementType;
  if (!IsFloat(sum.type())) return std::nullopt;
  if (stored == sum) return sum.type() == ScalarType::kF32 ? kF32 : kF64;
  for (ElementType narrow : {kF16, kBF16}) {
    if (sum.type() == ScalarType::kF32 && Encode(narrow, sum) == stored) return narrow;
  }
  return std::nullopt;
}

}  // namespace

std::optional<PlanProduct> AsLibraryProduct(const Stage& stage, const Target& target) {
  if (!target.has_matrix_library || stage.points() < kMinMultiplies) return std::nullopt;
  const std::optional<MatrixAxes> axes = AsMatrixProduct(stage);
  if (!axes || stage.final_stores.size() != 1) return std::nullopt;
  const Fold& fold = stage.folds[0];
  const Store& store = stage.final_stores[0];
  const std::optional<ElementType> type = ResultType(store.value, fold.combiner.left[0]);
  if (!type) return std::nullopt;

  const Dims extents = stage.extents();
  const int second = Stride(Position(store), axes->of_factor[1].back()) == 1 ? 1 : 0;
  const std::vector<int>& rows = axes->of_factor[1 - second];
  const std::vector<int>& columns = axes->of_factor[second];
  const std::vector<int> summed = AxisRange(stage.parallel.size(), stage.rank());
  const auto a = AsFactor(fold.elements[1 - second], extents, {axes->batch, rows, summed});
  const auto b = AsFactor(fold.elements[second], extents, {axes->batch, summed, columns});
  const auto c =
      AsMatrix(store.tensor, *type, Position(store), extents, {axes->batch, rows, columns});
  if (!a || !b || !c || a->type != b->type || c->column_stride != 1) return std::nullopt;
  if (ByteSize(*type) == 2 && *type != a->type) return std::nullopt;
  const PlanProduct product{*a,
                            *b,
                            *c,
                            ProductOf(extents, axes->batch),
                            ProductOf(extents, rows),
                            ProductOf(extents, columns),
                            Product(stage.serial)};
  const bool fits =
      std::max({product.batches, product.rows, product.columns, product.depth}) <= INT32_MAX;
  return fits ? std::optional(product) : std::nullopt;
}

}  // namespace tenon
