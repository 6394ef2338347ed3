// A tiled group on a GPU: one sweep over the columns, which optimize/fuse_sweeps.cc describes.
//
// A block owns a tile of rows. For each block of columns, its threads get the wide products in
// their registers, and compute the other wide tensors there. A reduction folds them in place. A
// product over the columns takes them through shared memory, as its resident factor.
//
// A block that a mask hides throughout has code of its own, with the mask known to be false. That
// needs no proof, since it computes the same values.
#include <bit>
#include <deque>

#include "core/compiler/graph/partial_folds.h"
#include "core/compiler/graph/products.h"
#include "core/compiler/kernel/gpu/stages.h"
#include "core/compiler/kernel/gpu/sweep_inputs.h"
#include "core/compiler/kernel/gpu/tile_product.h"
#include "core/compiler/kernel/words.h"

namespace tenon {
namespace {

struct Member {
  TiledStage tiled;
  std::optional<TileProduct> product;
  Variables sums;  // Of a fold over the columns. A reduction has one for each fold and place.

  bool is_wide_product() const { return product && !tiled.folds_columns(); }
  Scalar accumulator() const { return tiled.stage.folds[0].combiner.left[0]; }
};

class SweepEmitter {
 public:
  SweepEmitter(KernelBuilder& builder, const Group& group)
      : builder_(builder),
        scalars_(builder.scalars()),
        tiling_(*group.tiling),
        row_axis_(static_cast<int>(tiling_.extents.size()) - 2),
        thread_(builder.Thread(kBlockThreads)),
        tile_(tiling_.extents.size(), scalars_.Index(0)) {
    std::vector<std::optional<BlockProductForm>> forms;
    MatrixUnit::Form layout = MatrixUnit::Form::kMma;
    for (size_t i = 0; i < group.stages.size(); ++i) {
      members_.emplace_back().tiled = {group.stages[i], tiling_.axes[i]};
      forms.push_back(FormOf(members_[i].tiled));
      if (forms[i] && forms[i]->unit) layout = forms[i]->unit->form;
    }
    int64_t words = tiling_.tile_rows * staging_stride();
    for (size_t i = 0; i < forms.size(); ++i) {
      if (!forms[i]) continue;
      TileProduct& product = members_[i].product.emplace(builder, *std::move(forms[i]), layout);
      words = std::max(words, product.SharedWords());
      if (places_.empty()) places_ = product.Places();  // The first product is a wide one.
    }
    shared_ = builder.Scratch(kWord, words);
    for (Member& member : members_) {
      if (member.product) member.product->Place(shared_);
    }
    inputs_ = InlineWideTensors(group, OwnInputs());
  }

  void Emit() {
    const std::optional<SweepMask> mask = FindSweepMask(inputs_, WideSums());
    const TiledStage& fold = members_.back().tiled;
    std::vector<int> block_axes;
    std::vector<int> loop_axes;
    for (int axis = 0; axis < std::ssize(tile_); ++axis) {
      (fold.is_serial(fold.axes[axis]) ? loop_axes : block_axes).push_back(axis);
    }
    ForBlocks(builder_, Product(TileCounts(block_axes)), [&](Scalar block) {
      MoveTo(block_axes, block);
      for (Member& member : members_) Start(member);
      builder_.For(scalars_.Index(Product(TileCounts(loop_axes))), [&](Scalar step) {
        MoveTo(loop_axes, step);
        const Scalar is_shown = mask ? IsAnywhere(mask->is_shown) : scalars_.Bool(true);
        builder_.If(is_shown, [&] { FoldBlock(inputs_); });
        builder_.If(Not(is_shown), [&] { FoldBlock(mask->hidden); });
      });
      MoveTo(loop_axes, scalars_.Index(0));
      for (Member& member : members_) Finish(member);
    });
  }

 private:
  int64_t staging_stride() const { return tiling_.tile_columns + 1; }
  Scalar FirstRow() const { return tile_[row_axis_] * tiling_.tile_rows; }
  Scalar FirstColumn() const { return tile_.back() * tiling_.tile_columns; }

  std::optional<BlockProductForm> FormOf(const TiledStage& tiled) const {
    const Stage& stage = tiled.stage;
    const std::vector<int> own = OwnAxes(tiled);
    if (own.empty()) return std::nullopt;
    const int a = DependsOnAxis(stage.folds[0].elements[0], tiled.row_axis()) ? 0 : 1;
    const auto side = static_cast<int>(tiling_.tile_columns);
    BlockProductForm form{.stage = stage,
                          .summed = own,
                          .rows = {a, {tiled.row_axis()}, static_cast<int>(tiling_.tile_rows)},
                          .columns = {1 - a, {tiled.column_axis()}, side}};
    if (tiled.folds_columns()) {
      const int width = std::bit_ceil<uint32_t>(ProductOf(stage.parallel, own));
      form.summed = {tiled.column_axis()};
      form.rows.resident_terms = side;
      form.columns = {1 - a, own, std::max(width, kMinTileColumns)};
    }
    form.unit = ChooseUnit(stage, {.of_factor = {form.rows.axes, form.columns.axes}},
                           builder_.context().target);
    if (form.is_cooperative()) form.unit.reset();  // Threads must know which sums are theirs.
    return form;
  }

  Dims TileCounts(absl::Span<const int> axes) const {
    Dims sizes(row_axis_, 1);
    sizes.insert(sizes.end(), {tiling_.tile_rows, tiling_.tile_columns});
    Dims counts;
    for (int axis : axes) counts.push_back(CeilDiv(tiling_.extents[axis], sizes[axis]));
    return counts;
  }

  void MoveTo(absl::Span<const int> axes, Scalar number) {
    const Index place = Delinearize(number, TileCounts(axes));
    for (size_t i = 0; i < axes.size(); ++i) tile_[axes[i]] = place[i];
  }

  void MoveToBatch(Point& point, const TiledStage& tiled) const {
    for (int axis = 0; axis < row_axis_; ++axis) point[tiled.axes[axis]] = tile_[axis];
  }

  SweepInputs OwnInputs() {
    SweepInputs own(members_.size());
    for (size_t i = 0; i < members_.size(); ++i) {
      Member& member = members_[i];
      if (!member.tiled.folds_columns()) continue;
      if (member.product) {
        own[i] = {member.product->rows().TermBits()};
        continue;
      }
      for (const Fold& fold : member.tiled.stage.folds) {
        own[i].insert(own[i].end(), fold.elements.begin(), fold.elements.end());
      }
    }
    return own;
  }

  Scalars WideSums() const {
    Scalars sums;
    for (const Member& member : members_) {
      if (member.is_wide_product()) sums.push_back(member.accumulator());
    }
    return sums;
  }

  // Takes the shared axes to a place of the tile. Past the edges, it repeats the last.
  Rewriter At(const TilePoint& place) const {
    Index point = tile_;
    point[row_axis_] = Min(FirstRow() + place.row, tiling_.extents[row_axis_] - 1);
    point.back() = Min(FirstColumn() + place.column, tiling_.extents.back() - 1);
    Rewriter rewriter;
    rewriter.Bind(Axes(scalars_, tiling_.extents), point);
    return rewriter;
  }

  // Whether `condition` holds at any place of the current block. All threads get the same answer.
  Scalar IsAnywhere(Scalar condition) {
    Scalar any = scalars_.Bool(false);
    for (const TilePoint& place : places_) any = any | At(place)(condition);
    any = ConvertU(any, kWord);
    const int warp_size = builder_.context().target.gpu->warp_size;
    for (int distance = 1; distance < warp_size; distance *= 2) {
      any = any | builder_.WarpShuffle(any, distance);
    }
    builder_.Store(
        {shared_, {FloorDiv(thread_, warp_size)}, any, Eq(FloorMod(thread_, warp_size), 0)});
    builder_.Barrier();
    const int warps = kBlockThreads / warp_size;
    const Scalar all = builder_.LoadNow(kWord, shared_, builder_.Lane(warps));
    builder_.Barrier();
    return Ne(JoinLanes(builder_, Opcode::kOr, all, warps), 0);
  }

  Scalar IsInside(const TilePoint& place) const {
    return Lt(FirstColumn() + place.column, tiling_.extents.back());
  }

  void Start(Member& member) {
    if (!member.tiled.folds_columns()) return;
    if (member.product) {
      member.sums = member.product->NewSums();
      return;
    }
    for (const Fold& fold : member.tiled.stage.folds) {
      const Scalar nothing = Identity(scalars_, *fold.join, fold.initial[0].type());
      for (size_t i = 0; i < places_.size(); ++i)
        member.sums.push_back(builder_.NewVariable(nothing));
    }
  }

  Scalars MultiplyWide(Member& member) {
    TileProduct& product = *member.product;
    MoveToBatch(product.point(), member.tiled);
    product.MoveTo(FirstRow(), FirstColumn());
    const Variables sums = product.NewSums();
    product.Accumulate(sums, scalars_.Index(0), product.slices());
    return product.Values(sums);
  }

  // For each of this thread's places, with the wide products that `inputs` need.
  std::vector<Rewriter> ComputeBlock(const SweepInputs& inputs) {
    std::vector<Rewriter> block;
    block.reserve(places_.size());
    for (const TilePoint& place : places_) block.push_back(At(place));
    for (Member& member : members_) {
      if (!member.is_wide_product() || !NeedsSum(inputs, member.accumulator())) continue;
      const Scalars sums = MultiplyWide(member);
      for (size_t i = 0; i < block.size(); ++i) block[i].Bind(member.accumulator(), sums[i]);
    }
    return block;
  }

  void FoldInPlace(const Member& member, size_t place, absl::Span<const Scalar> elements) {
    const std::vector<Fold>& folds = member.tiled.stage.folds;
    for (size_t i = 0; i < folds.size(); ++i) {
      const KernelBuilder::Variable sum = member.sums[i * places_.size() + place];
      const Scalar before = builder_.Get(sum);
      const size_t count = folds[i].elements.size();
      const Scalar after = Combine(folds[i].combiner, {before}, elements.first(count))[0];
      builder_.Set(sum, Select(IsInside(places_[place]), after, before));
      elements.remove_prefix(count);
    }
  }

  // It is computed now, since a barrier would have all that it loads, and so all of it, done again.
  Scalar ResidentTerm(size_t place, Scalar bits) {
    return builder_.Wrap(builder_.Emit(Select(IsInside(places_[place]), bits, 0)), bits.type());
  }

  void MultiplyResident(Member& member, const Scalars& terms) {
    TileProduct& product = *member.product;
    for (size_t i = 0; i < places_.size(); ++i) {
      product.rows().StoreTerm(places_[i].row, places_[i].column, terms[i]);
    }
    MoveToBatch(product.point(), member.tiled);
    product.MoveTo(FirstRow(), scalars_.Index(0));
    const int slices = product.rows().resident_slices();
    product.AccumulateApart(member.sums, tile_.back() * slices, slices);
  }

  // One place after another, so that few values are alive at once.
  void FoldBlock(const SweepInputs& inputs) {
    std::vector<Rewriter> block = ComputeBlock(inputs);
    std::vector<Scalars> terms(members_.size());
    for (size_t place = 0; place < places_.size(); ++place) {
      for (size_t i = 0; i < members_.size(); ++i) {
        if (!members_[i].tiled.folds_columns()) continue;
        const Scalars here = block[place](inputs[i]);
        if (members_[i].product) {
          terms[i].push_back(ResidentTerm(place, here[0]));
        } else {
          FoldInPlace(members_[i], place, here);
        }
      }
    }
    for (size_t i = 0; i < members_.size(); ++i) {
      if (!terms[i].empty()) MultiplyResident(members_[i], terms[i]);
    }
  }

  // Each of the first threads joins what the block has gathered for one row.
  KernelBuilder::Variable JoinRow(const Fold& fold,
                                  absl::Span<const KernelBuilder::Variable> sums) {
    const ScalarType type = fold.initial[0].type();
    for (size_t i = 0; i < places_.size(); ++i) {
      builder_.Store(shared_, places_[i].row * staging_stride() + places_[i].column,
                     builder_.Get(sums[i]));
    }
    builder_.Barrier();
    const KernelBuilder::Variable total =
        builder_.NewVariable(Identity(scalars_, *fold.join, type));
    builder_.If(Lt(thread_, tiling_.tile_rows), [&] {
      builder_.For(scalars_.Index(tiling_.tile_columns), [&](Scalar column) {
        const Scalar part = builder_.LoadNow(type, shared_, thread_ * staging_stride() + column);
        builder_.Set(total, JoinParts(fold, {builder_.Get(total)}, {part})[0]);
      });
    });
    builder_.Barrier();
    return total;
  }

  void FinishReduction(const Member& member) {
    const Stage& stage = member.tiled.stage;
    Variables totals;
    for (size_t i = 0; i < stage.folds.size(); ++i) {
      totals.push_back(JoinRow(
          stage.folds[i], absl::MakeSpan(member.sums).subspan(i * places_.size(), places_.size())));
    }
    Point point(builder_, stage);
    MoveToBatch(point, member.tiled);
    const Scalar row = FirstRow() + thread_;
    point[member.tiled.row_axis()] = row;
    builder_.If(Lt(thread_, tiling_.tile_rows) & Lt(row, tiling_.extents[row_axis_]), [&] {
      State state = point.Initial();
      for (size_t i = 0; i < state.size(); ++i) {
        state[i] = JoinParts(stage.folds[i], {state[i]}, {builder_.Get(totals[i])})[0];
      }
      point.Finish(state);
    });
  }

  void Finish(Member& member) {
    if (!member.tiled.folds_columns()) return;
    if (!member.product) return FinishReduction(member);
    MoveToBatch(member.product->point(), member.tiled);
    member.product->Store(member.sums);
  }

  KernelBuilder& builder_;
  ScalarGraph& scalars_;
  const GroupTiling& tiling_;
  const int row_axis_;  // Among the shared axes.
  const Scalar thread_;
  std::deque<Member> members_;
  std::vector<TilePoint> places_;  // Of this thread, in a block of a wide tensor.
  SweepInputs inputs_;
  TensorId shared_ = 0;
  Index tile_;  // The current one's number along each shared axis.
};

}  // namespace

void EmitSweep(KernelBuilder& builder, const Group& group) { SweepEmitter(builder, group).Emit(); }

}  // namespace tenon
