// A few rows times a large matrix, as in decoding a small batch, run at the speed of memory only
// if the matrix is read in whole rows and never packed. So each row becomes a fold of its own.
#include <algorithm>

#include "core/compiler/graph/access.h"
#include "core/compiler/graph/partial_folds.h"
#include "core/compiler/graph/products.h"
#include "core/compiler/optimize/passes.h"

namespace tenon {
namespace {

constexpr int64_t kMaxRows = 4;                  // More run out of registers.
constexpr int64_t kMinMatrixElements = 1 << 20;  // A smaller one is likely to be in a cache.
constexpr int64_t kMinColumns = 256;             // Shorter rows do not stream.
constexpr int64_t kMaxEpilogueCost = 60;         // In instructions. Each row has its own copy.

// The axis of the rows, if the stage is such a product.
std::optional<int> FewRows(const Stage& stage) {
  const std::optional<MatrixAxes> axes = AsMatrixProduct(stage);
  if (!axes || !axes->batch.empty() || Cost(Reachable(Roots(stage))) > kMaxEpilogueCost) {
    return std::nullopt;
  }
  for (int side : {0, 1}) {
    const std::vector<int>& rows = axes->of_factor[side];
    const int columns = axes->of_factor[1 - side].back();
    const auto runs_along_columns = [&](Scalar load) {
      return !DependsOnAxis(load, columns) || Stride(Position(load), columns) == 1;
    };
    if (rows.size() == 1 && stage.parallel[rows[0]] <= kMaxRows &&
        stage.points() / stage.parallel[rows[0]] >= kMinMatrixElements &&
        stage.parallel[columns] >= kMinColumns &&
        std::ranges::all_of(Loads({stage.folds[0].elements[1 - side]}), runs_along_columns)) {
      return rows[0];
    }
  }
  return std::nullopt;
}

Stage WithFoldPerRow(const Stage& product, int row_axis) {
  ScalarGraph& scalars = ScalarsOf(product);
  Stage unrolled{.kind = product.kind, .parallel = product.parallel, .serial = product.serial};
  unrolled.parallel.erase(unrolled.parallel.begin() + row_axis);
  for (int64_t row = 0; row < product.parallel[row_axis]; ++row) {
    Index point = Axes(scalars, unrolled.extents());
    point.insert(point.begin() + row_axis, scalars.Index(row));
    Stage copy = product;
    Reindex(copy, point, unrolled.parallel, unrolled.serial);
    const Fold& fold = copy.folds[0];
    const Scalar sum = scalars.Placeholder(fold.initial[0].type());
    unrolled.folds.push_back(SumOfProducts(sum, fold.elements));
    Rewriter with_own_sum;
    with_own_sum.Bind(fold.combiner.left[0], sum);
    RewriteRoots(copy, with_own_sum);
    unrolled.final_stores.insert(unrolled.final_stores.end(), copy.final_stores.begin(),
                                 copy.final_stores.end());
  }
  return unrolled;
}

}  // namespace

void UnrollFewRows(Graph& graph) {
  ExpandStages(graph, [](Stage stage) {
    const std::optional<int> rows = FewRows(stage);
    return std::vector<Stage>{rows ? WithFoldPerRow(stage, *rows) : std::move(stage)};
  });
}

}  // namespace tenon
