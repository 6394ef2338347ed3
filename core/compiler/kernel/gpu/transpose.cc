// A map that reads along one axis and writes along another goes through tiles in shared memory, so
// that both its reads and its writes coalesce.
#include "core/compiler/kernel/gpu/stages.h"
#include "core/compiler/kernel/point.h"

namespace tenon {
namespace {

constexpr int kSide = kWarpThreads;
constexpr int kPaddedSide = kSide + 1;  // Puts the elements of a column in different banks.
constexpr int kRowsAtOnce = kBlockThreads / kSide;
constexpr size_t kMaxTiles = 4;  // One for each transposed load, in shared memory.
constexpr int64_t kLargestTileBytes = sizeof(int64_t) * kSide * kPaddedSide;

struct Transposition {
  int written_axis = 0;
  int read_axis = 0;
  std::vector<Scalar> loads;
};

std::optional<Transposition> FindTransposition(const Stage& stage, const GpuLimits& gpu) {
  if (!stage.is_map()) return std::nullopt;
  std::vector<int> axes = AxisRange(0, stage.rank());
  std::erase_if(axes, [&](int axis) { return stage.parallel[axis] < kSide / 2; });
  const auto written = std::ranges::find_if(
      axes, [&](int axis) { return Stride(Position(stage.stores[0]), axis) == 1; });
  if (written == axes.end()) return std::nullopt;
  for (int read : axes) {
    std::vector<Scalar> loads = Loads(Roots(stage));
    std::erase_if(loads, [&](Scalar load) {
      return Stride(Position(load), read) != 1 ||
             std::abs(Stride(Position(load), *written).value_or(0)) <= kMaxShuffledStride;
    });
    loads.resize(std::min<size_t>(
        {loads.size(), kMaxTiles, static_cast<size_t>(gpu.shared_bytes / kLargestTileBytes)}));
    if (!loads.empty()) return Transposition{*written, read, std::move(loads)};
  }
  return std::nullopt;
}

}  // namespace

bool EmitTiledTranspose(KernelBuilder& builder, const Stage& stage) {
  const std::optional<Transposition> found =
      FindTransposition(stage, *builder.context().target.gpu);
  if (!found) return false;
  ScalarGraph& scalars = builder.scalars();
  const int written = found->written_axis;
  const int read = found->read_axis;
  Dims tiles = stage.parallel;
  for (int axis : {written, read}) tiles[axis] = CeilDiv(tiles[axis], kSide);

  const Scalar thread = builder.Thread(kBlockThreads);
  ForBlocks(builder, Product(tiles), [&](Scalar block) {
    const Index tile = Delinearize(block, tiles);
    Point point(builder, stage);
    for (int axis = 0; axis < stage.rank(); ++axis) point[axis] = tile[axis];
    // Visits the tile with neighbouring threads along `fast`.
    const auto for_points = [&](int fast, int slow, absl::FunctionRef<void()> body) {
      builder.For(scalars.Index(kSide / kRowsAtOnce), [&](Scalar round) {
        point[fast] = tile[fast] * kSide + FloorMod(thread, kSide);
        point[slow] = tile[slow] * kSide + round * kRowsAtOnce + FloorDiv(thread, kSide);
        builder.If(Lt(point[fast], stage.parallel[fast]) & Lt(point[slow], stage.parallel[slow]),
                   body);
      });
    };
    const Index axes = Axes(scalars, stage.parallel);
    const Scalar place = FloorMod(axes[written], kSide) * kPaddedSide + FloorMod(axes[read], kSide);
    Tensors shared;
    for (Scalar load : found->loads) {
      shared.push_back(builder.Scratch(load.type(), int64_t{kSide} * kPaddedSide));
    }
    for_points(read, written, [&] {
      Rewriter at_point = point.Rewrite();
      for (size_t i = 0; i < shared.size(); ++i) {
        builder.Store(shared[i], at_point(place), at_point(found->loads[i]));
      }
    });
    builder.Barrier();
    for (size_t i = 0; i < shared.size(); ++i) {
      const Scalar load = found->loads[i];
      point.Replace(load, LoadAt(load.type(), shared[i], place));
    }
    for_points(written, read, [&] { point.Step(State()); });
  });
  return true;
}

}  // namespace tenon
