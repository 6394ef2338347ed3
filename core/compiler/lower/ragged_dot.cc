// chlo.ragged_dot, whose left operand has an axis that is divided into groups at run time.
//
// Each group is cut into tiles of one fixed length, so the work is one batched product with a batch
// entry for each tile. No tile mixes two groups into one result. The price is a tile for each group
// that is only partly filled.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "core/compiler/lower/dot.h"
#include "core/compiler/lower/ops.h"

namespace tenon::lower {
namespace {

// What a tile costs beyond its multiplications, in positions of the ragged axis: it reads a group's
// whole matrix or writes a whole partial sum, which takes about as long as so many rows do.
constexpr double kTileOverhead = 16;

Index Prefix(const Index& index, int count) { return {index.begin(), index.begin() + count}; }

Index Appended(Index index, Scalar last) {
  index.push_back(last);
  return index;
}

// The tile length that balances the overhead of tiles against the waste in those partly filled.
int64_t BalancedTileLength(int64_t extent, int64_t groups) {
  if (groups == 1) return extent;
  const double best = std::sqrt(kTileOverhead * extent / groups);
  // The power of two that is nearest by ratio.
  const auto length = std::bit_floor(static_cast<uint64_t>(best * std::numbers::sqrt2));
  return std::clamp<int64_t>(length, 1, extent);
}

// The tiles of a ragged axis. There is a set for each `outer` index, that of all but the last axis
// of the group sizes. A negative size counts as 0, and groups end where the axis does.
class Tiles {
 public:
  Tiles(ArrayBuilder& arrays, const Array& sizes, int64_t extent, int64_t length)
      : arrays_(arrays),
        dims_(sizes.dims()),
        extent_(extent),
        length_(length),
        groups_(dims_.back()),
        count_((extent + std::min(groups_, extent) * (length - 1)) / length) {
    ends_ = RunningTotals(extent_, [&](const Index& outer, Scalar group) {
      return arrays.LoadIndex(sizes, Appended(outer, group), 0, extent_);
    });
    tile_ends_ = RunningTotals(count_, [&](const Index& outer, Scalar group) {
      const Scalar size = Max(At(ends_, outer, group) - Before(ends_, outer, group), 0);
      return FloorDiv(size + (length_ - 1), length_);
    });
    tile_groups_ = Tabulate(count_, groups_ - 1, [&](const Index& outer, Scalar tile) {
      return Search(tile_ends_, outer, tile);
    });
    firsts_ = Tabulate(count_, extent_, [&](const Index& outer, Scalar tile) {
      const Scalar group = Group(outer, tile);
      return Before(ends_, outer, group) + (tile - Before(tile_ends_, outer, group)) * length_;
    });
  }

  int outer_rank() const { return dims_.size() - 1; }
  int64_t length() const { return length_; }
  // Enough for any sizes. The tiles left over hold nothing.
  int64_t count() const { return count_; }

  Scalar Group(const Index& outer, Scalar tile) const { return At(tile_groups_, outer, tile); }

  // The position at which a tile's window starts. A window never passes the end of the axis.
  Scalar Start(const Index& outer, Scalar tile) const {
    return Min(At(firsts_, outer, tile), extent_ - length_);
  }

  // Whether a position in a tile's window is the tile's own.
  Scalar Holds(const Index& outer, Scalar tile, Scalar position) const {
    return Le(At(firsts_, outer, tile), position) &
           Lt(position, At(ends_, outer, Group(outer, tile)));
  }

  // Whether any group holds a position.
  Scalar Covers(const Index& outer, Scalar position) const {
    return Lt(position, At(ends_, outer, arrays_.scalars().Index(groups_ - 1)));
  }

  // Indices of at most `most`, by outer index and then by group, tile or position.
  struct Table {
    Array array;
    int64_t most = 0;
  };

  Scalar At(const Table& table, const Index& outer, Scalar entry) const {
    return arrays_.LoadIndex(table.array, Appended(outer, entry), 0, table.most);
  }

  // The tile that holds each covered position.
  Table TilesOfPositions() const {
    return Tabulate(extent_, count_ - 1, [&](const Index& outer, Scalar position) {
      const Scalar group = Search(ends_, outer, position);
      const Scalar offset = Max(position - Before(ends_, outer, group), 0);
      return Before(tile_ends_, outer, group) + FloorDiv(offset, length_);
    });
  }

 private:
  using Entry = absl::FunctionRef<Scalar(const Index& outer, Scalar entry)>;

  Scalar Evaluate(Entry entry, const Index& index) const {
    return Convert(entry(Prefix(index, outer_rank()), index.back()), ScalarType::kI64);
  }

  Table Tabulate(int64_t size, int64_t most, Entry entry) const {
    Shape shape{ElementType::kI64, dims_};
    shape.dims.back() = size;
    const auto place = [&](const Index& index) {
      return ArrayBuilder::Placed{{index, {shape.type, {Evaluate(entry, index)}}}};
    };
    return {arrays_.Generate(shape, shape.dims, place), most};
  }

  // For each group, the sum of `amount` over it and those before it.
  Table RunningTotals(int64_t most, Entry amount) const {
    const Scalar left = arrays_.Placeholder(ElementType::kI64).parts[0];
    const Scalar right = arrays_.Placeholder(ElementType::kI64).parts[0];
    const Tensors totals = arrays_.graph().Scan(
        dims_, outer_rank(), /*reverse=*/false, arrays_.Zero(ElementType::kI64).parts,
        [&](const Index& index) { return Scalars{Evaluate(amount, index)}; },
        {{left}, {right}, {left + right}});
    return {{{ElementType::kI64, dims_}, totals}, most};
  }

  // The running total of the groups before this one.
  Scalar Before(const Table& totals, const Index& outer, Scalar group) const {
    return Select(Lt(0, group), At(totals, outer, Max(group - 1, 0)), arrays_.scalars().Index(0));
  }

  // The first group whose running total exceeds `value`, or else the last, by bisection.
  Scalar Search(const Table& totals, const Index& outer, Scalar value) const {
    Scalar group = arrays_.scalars().Index(0);
    for (int64_t left = groups_; left > 1; left -= left / 2) {
      const Scalar middle = group + left / 2;
      group = Select(Le(At(totals, outer, middle - 1), value), middle, group);
    }
    return group;
  }

  ArrayBuilder& arrays_;
  Dims dims_;
  int64_t extent_;
  int64_t length_;
  int64_t groups_;
  int64_t count_;
  Table ends_;         // By group: the position after it,
  Table tile_ends_;    // and the tile after it.
  Table tile_groups_;  // By tile: its group,
  Table firsts_;       // and the first position that is its own.
};

Dims ReducedSizes(const DotSide& side) {
  Dims sizes;
  for (int64_t axis : side.reduced_axes) sizes.push_back(side.array.dims()[axis]);
  return sizes;
}

// The ragged axis is free, and each group has a right-hand matrix of its own. A tile multiplies its
// whole window by that matrix, and the rows that are not its own are left unread.
Array MultiplyGroupsOfRows(const Site& site, const DotSide& lhs, DotSide rhs, int64_t ragged) {
  ArrayBuilder& arrays = site.arrays;
  const Shape& result = site.results[0];
  const Array& sizes = site.operands[2];
  const ElementType type = SumType(site);
  const int batch = lhs.batch_axes.size();
  const auto is_before = [&](int64_t axis) { return axis < ragged; };
  const int axis = batch + ragged - std::ranges::count_if(lhs.batch_axes, is_before) -
                   std::ranges::count_if(lhs.reduced_axes, is_before);  // Of the result.
  const int64_t extent = result.dims[axis];
  const Tiles tiles(arrays, sizes, extent, BalancedTileLength(extent, sizes.dims().back()));
  rhs.reduced_axes.push_back(site.Ints("rhs_group_dimensions")[0]);

  // The products have the result's axes, with the ragged one as two: a tile, and a row of it.
  Shape tiled{type, result.dims};
  tiled.dims[axis] = tiles.length();
  tiled.dims.insert(tiled.dims.begin() + axis, tiles.count());
  const auto outer = [&](const Index& index) { return Prefix(index, tiles.outer_rank()); };
  const auto untiled = [&](Index index) {
    index[axis] = tiles.Start(outer(index), index[axis]) + index[axis + 1];
    index.erase(index.begin() + axis + 1);
    return index;
  };
  const auto left = [&](const Index& kept, const Index& within) {
    return ConvertElement(arrays.Load(lhs.array, lhs.At(untiled(kept), within, batch)), type);
  };
  const auto right = [&](const Index& kept, const Index& within) {
    const Scalar group = tiles.Group(outer(kept), kept[axis]);
    const Index index = rhs.At(untiled(kept), Appended(within, group), batch + lhs.FreeCount());
    return ConvertElement(arrays.Load(rhs.array, index), type);
  };
  const Array products =
      arrays.Convert(Contract(arrays, tiled, ReducedSizes(lhs), left, right), result.type);

  const Tiles::Table holders = tiles.TilesOfPositions();
  return arrays.Map(result, [&](Index index) {
    const Scalar position = index[axis];
    const Scalar tile = tiles.At(holders, outer(index), position);
    const Scalar row = position - tiles.Start(outer(index), tile);
    const Scalar is_covered = tiles.Covers(outer(index), position);
    index[axis] = Min(Max(row, 0), tiles.length() - 1);
    index.insert(index.begin() + axis, tile);
    return Choose(is_covered, arrays.Load(products, index), arrays.Zero(result.type));
  });
}

// For each group, the sum of its tiles among `partials`, whose axes are the outer ones, the tile,
// and the free ones. Of the outer axes, the first `batch` are kept.
Array AddTiles(ArrayBuilder& arrays, const Tiles& tiles, const Array& partials, int batch,
               const Shape& shape) {
  const int tile_axis = tiles.outer_rank();
  const int kept_outer = std::min(batch, tile_axis);
  Combiner add{arrays.Placeholder(shape.type).parts, arrays.Placeholder(shape.type).parts};
  for (int part = 0; part < add.left.size(); ++part) {
    add.results.push_back(add.left[part] + add.right[part]);
  }
  const auto write = [&](const Index& point) {
    Index index = {tiles.Group(Prefix(point, tile_axis), point[tile_axis])};
    index.insert(index.end(), point.begin(), point.begin() + kept_outer);
    index.insert(index.end(), point.begin() + tile_axis + 1, point.end());
    return Write{index, arrays.scalars().Bool(true), arrays.Load(partials, point).parts};
  };
  return {shape, arrays.graph().Update(arrays.Zeros(shape).parts, partials.dims(), write, add,
                                       Collisions::kAny)};
}

// The ragged axis is summed over, and each group has a result of its own. Both factors are zero
// outside a tile's own positions, lest another group's infinity make a NaN.
Array SumGroups(const Site& site, const DotSide& lhs, const DotSide& rhs, int64_t ragged) {
  ArrayBuilder& arrays = site.arrays;
  const Shape& result = site.results[0];
  const Array& sizes = site.operands[2];
  const ElementType type = SumType(site);
  const int batch = lhs.batch_axes.size();
  const int64_t extent = lhs.array.dims()[ragged];
  const int64_t groups = sizes.dims().back();
  // At most three tiles to a group on average, since each takes the memory of a group's result.
  const Tiles tiles(arrays, sizes, extent,
                    std::max(BalancedTileLength(extent, groups), CeilDiv(extent, 2 * groups)));

  // The outer axes are the batch's, then those that are summed over before the ragged one.
  const int tile_axis = tiles.outer_rank();
  const int kept_outer = std::min(batch, tile_axis);
  const int summed_outer = tile_axis - kept_outer;
  const int along = std::ranges::find(lhs.reduced_axes, ragged) - lhs.reduced_axes.begin();
  Dims reduced = ReducedSizes(lhs);
  reduced[along] = tiles.length();
  reduced.erase(reduced.begin(), reduced.begin() + summed_outer);
  Shape tiled{type, sizes.dims()};
  tiled.dims.back() = tiles.count();
  tiled.dims.insert(tiled.dims.end(), result.dims.begin() + 1 + kept_outer, result.dims.end());

  const auto factor = [&](const DotSide& side, int first_free) {
    return [&, first_free](Index kept, Index within) {
      const Index outer = Prefix(kept, tile_axis);
      const Scalar tile = kept[tile_axis];
      within.insert(within.begin(), outer.begin() + kept_outer, outer.end());
      within[along] = tiles.Start(outer, tile) + within[along];
      kept.erase(kept.begin() + kept_outer, kept.begin() + tile_axis + 1);
      const Stored element = arrays.Load(side.array, side.At(kept, within, first_free));
      return Choose(tiles.Holds(outer, tile, within[along]), ConvertElement(element, type),
                    arrays.Zero(type));
    };
  };
  const Array partials =
      Contract(arrays, tiled, reduced, factor(lhs, batch), factor(rhs, batch + lhs.FreeCount()));
  return arrays.Convert(AddTiles(arrays, tiles, partials, batch, {type, result.dims}), result.type);
}

}  // namespace

Array LowerRaggedDot(const Site& site) {
  const DotSide lhs{site.operands[0], site.Ints("lhs_batching_dimensions"),
                    site.Ints("lhs_contracting_dimensions")};
  const DotSide rhs{site.operands[1], site.Ints("rhs_batching_dimensions"),
                    site.Ints("rhs_contracting_dimensions")};
  const int64_t ragged = site.Ints("lhs_ragged_dimensions")[0];
  // Entries of a batch are apart already.
  if (std::ranges::count(lhs.batch_axes, ragged) > 0) return LowerDotGeneral(site);
  if (std::ranges::any_of(site.operands, &Array::empty)) return site.arrays.Zeros(site.results[0]);
  if (std::ranges::count(lhs.reduced_axes, ragged) > 0) return SumGroups(site, lhs, rhs, ragged);
  return MultiplyGroupsOfRows(site, lhs, rhs, ragged);
}

}  // namespace tenon::lower
