#include "core/compiler/kernel/cpu/orientation.h"

#include <cmath>

#include "core/compiler/graph/products.h"

namespace tenon {
namespace {

using AxisList = std::vector<int>;

constexpr double kTransposing = 6;  // In rough cycles, for each vector.

// Rough cycles with factor `b` supplying the columns, which are the vector lanes.
double OrientationCost(const Stage& stage, const MatrixAxes& axes, int b, int lanes) {
  const Scalars& factors = stage.folds[0].elements;
  const AxisList& rows = axes.of_factor[1 - b];
  const AxisList& columns = axes.of_factor[b];
  const AxisList summed = AxisRange(stage.parallel.size(), stage.rank());
  const double m = ProductOf(stage.parallel, rows);
  const double k = Product(stage.serial);
  const double vectors = CeilDiv(ProductOf(stage.parallel, columns), lanes);
  const bool stores_rows = Stride(Position(stage.final_stores[0]), columns.back()) == 1;
  const bool a_is_plain =
      factors[1 - b]->opcode == Opcode::kLoad && rows.size() == 1 && summed.size() == 1;
  const double packing_a = a_is_plain ? 0
                                      : std::min(PackingCost(stage, factors[1 - b], rows, lanes),
                                                 PackingCost(stage, factors[1 - b], summed, lanes));
  return m * k / lanes * packing_a + vectors * (m * k * (vectors == 1 ? 1.25 : 1) +
                                                k * PackingCost(stage, factors[b], columns, lanes) +
                                                m * (stores_rows ? 1 : kTransposing));
}

// The same for a dot tile, whose lanes lie along the summed axes.
double DotCost(const Stage& stage, const MatrixAxes& axes, int b, int lanes) {
  constexpr double kJoiningLanes = 12;
  const Scalars& factors = stage.folds[0].elements;
  const AxisList summed = AxisRange(stage.parallel.size(), stage.rank());
  const double m = ProductOf(stage.parallel, axes.of_factor[1 - b]);
  const double n = ProductOf(stage.parallel, axes.of_factor[b]);
  const double vectors = CeilDiv(Product(stage.serial), lanes);
  return m * n * (vectors + kJoiningLanes) +
         vectors * (m * PackingCost(stage, factors[1 - b], summed, lanes) +
                    n * PackingCost(stage, factors[b], summed, lanes));
}

}  // namespace

double PackingCost(const Stage& stage, Scalar factor, const AxisList& axes, int lanes) {
  const std::vector<Scalar> loads = Loads({factor});
  const bool is_guarded = !loads.empty() && !IsTrue(LoadGuard(loads[0]));
  const double across = is_guarded ? 2 * lanes : kTransposing;
  if (loads.empty() || axes.empty()) return across;
  const int64_t stride = std::abs(Stride(Position(loads[0]), axes.back()).value_or(lanes));
  if (stride == 0 || stride > kMaxShuffledStride) return across;
  const int64_t run = stage.extents()[axes.back()];
  return 2.0 * stride * RoundUp(run, lanes) / run;
}

Orientation ChooseOrientation(const Stage& stage, const MatrixAxes& axes, const Target& target,
                              const std::optional<MatrixUnit>& unit) {
  const ScalarType type = stage.folds[0].initial[0].type();
  const int lanes = target.vector_bytes / ByteSize(type);
  Orientation best;
  double least = INFINITY;
  const auto consider = [&](int b, const RegisterTile& tile, double cost) {
    if (cost < least) best = {b, tile};
    least = std::min(least, cost);
  };
  for (int b : {1, 0}) {
    const int64_t m = ProductOf(stage.parallel, axes.of_factor[1 - b]);
    const int64_t n = ProductOf(stage.parallel, axes.of_factor[b]);
    consider(b, ChooseRegisterTile(target, type, unit, m, n),
             OrientationCost(stage, axes, b, lanes));
    if (const auto tile = ChooseDotTile(target, type, unit, m, n)) {
      consider(b, *tile, DotCost(stage, axes, b, lanes));
    }
  }
  return best;
}

}  // namespace tenon
