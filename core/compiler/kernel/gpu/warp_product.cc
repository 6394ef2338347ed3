// Products of narrow factors on a GPU's matrix units (tensor cores). A block owns one tile.
#include "core/compiler/graph/products.h"
#include "core/compiler/kernel/gpu/stages.h"
#include "core/compiler/kernel/gpu/tile_product.h"
#include "core/compiler/kernel/words.h"

namespace tenon {
namespace {

// The largest tile leaves each thread 64 sums, so that two blocks fit a multiprocessor's registers.
constexpr int kMaxSide = 128;
// About one for each multiprocessor of a large GPU. With fewer, smaller tiles are used.
constexpr int64_t kEnoughBlocks = 128;
// Two padded slices, as all units but NVIDIA's have.
constexpr int64_t kSharedBytesPerLine = sizeof(int32_t) * 2 * (kSliceWords + kVectorWords);

// How many there are along the batches, the rows and the columns.
Dims Tiles(const BlockProductForm& form, const MatrixAxes& axes) {
  const Dims& extents = form.stage.parallel;
  return {ProductOf(extents, axes.batch),
          CeilDiv(ProductOf(extents, form.rows.axes), form.rows.tile),
          CeilDiv(ProductOf(extents, form.columns.axes), form.columns.tile)};
}

// The sides double in turn while they are mostly filled, they fit, and enough blocks are left.
BlockProductForm ChooseForm(const Stage& product, const MatrixAxes& axes, const MatrixUnit& unit,
                            const GpuLimits& gpu) {
  const int b = ColumnFactor(product, axes);
  const int columns = std::max(kMinTileColumns, LeastTileColumns(unit, gpu));
  BlockProductForm form{.stage = product,
                        .unit = unit,
                        .summed = AxisRange(product.parallel.size(), product.rank()),
                        .rows = {1 - b, axes.of_factor[1 - b], kMinTileRows},
                        .columns = {b, axes.of_factor[b], columns}};
  for (BlockProductForm::Side* side : {&form.rows, &form.columns, &form.rows}) {
    const int64_t extent = ProductOf(product.parallel, side->axes);
    const int larger = std::min(2 * side->tile, kMaxSide);
    const bool is_filled = FillsLargerTiles(extent, side->tile, larger);
    const int lines = form.rows.tile + form.columns.tile - side->tile + larger;
    const bool fits = lines * kSharedBytesPerLine <= gpu.shared_bytes;
    if (is_filled && fits && Product(Tiles(form, axes)) >= 2 * kEnoughBlocks) side->tile = larger;
  }
  return form;
}

}  // namespace

bool EmitWarpProduct(KernelBuilder& builder, const Stage& stage) {
  const std::optional<MatrixAxes> axes = AsTiledProduct(stage);
  if (!axes) return false;
  const std::optional<MatrixUnit> unit = ChooseUnit(stage, *axes, builder.context().target);
  if (!unit) return false;

  const BlockProductForm form = ChooseForm(stage, *axes, *unit, *builder.context().target.gpu);
  const Dims tiles = Tiles(form, *axes);
  TileProduct product(builder, form, unit->form);
  product.Place(builder.Scratch(kWord, product.SharedWords()));
  ForBlocks(builder, Product(tiles), [&](Scalar block) {
    const Index tile = Delinearize(block, tiles);
    product.point().MoveTo(axes->batch, tile[0]);
    product.MoveTo(tile[1] * form.rows.tile, tile[2] * form.columns.tile);
    const Variables sums = product.NewSums();
    product.Accumulate(sums, builder.scalars().Index(0), product.slices());
    product.Store(sums);
  });
  return true;
}

}  // namespace tenon
