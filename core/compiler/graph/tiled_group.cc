#include "core/compiler/graph/tiled_group.h"

#include <algorithm>

namespace tenon {

std::vector<int> OwnAxes(const TiledStage& tiled) {
  std::vector<int> own = AxisRange(0, tiled.stage.rank());
  std::erase_if(own, [&](int axis) { return std::ranges::count(tiled.axes, axis) > 0; });
  return own;
}

void KeepAxes(TiledStage& tiled, absl::Span<const int> parallel, absl::Span<const int> serial) {
  ScalarGraph& graph = ScalarsOf(tiled.stage);
  const Dims extents = tiled.stage.extents();
  Index old_axes(extents.size(), graph.Index(0));
  std::vector<int> new_numbers(extents.size(), kNoAxis);
  int next = 0;
  const auto keep = [&](absl::Span<const int> axes) {
    Dims kept;
    for (int axis : axes) {
      new_numbers[axis] = next++;
      old_axes[axis] = graph.Axis(new_numbers[axis], extents[axis]);
      kept.push_back(extents[axis]);
    }
    return kept;
  };
  Dims new_parallel = keep(parallel);
  Dims new_serial = keep(serial);
  Reindex(tiled.stage, old_axes, std::move(new_parallel), std::move(new_serial));
  for (int& axis : tiled.axes) {
    if (axis != kNoAxis) axis = new_numbers[axis];
  }
}

bool FoldSameBatchAxes(const TiledStage& first, const TiledStage& second) {
  return std::equal(first.axes.begin(), first.axes.end() - 2, second.axes.begin(),
                    [&](int a, int b) { return first.is_serial(a) == second.is_serial(b); });
}

std::optional<SharedLayout> SharedLayout::Of(const TiledStage& tiled, Scalar position) {
  const Dims extents = tiled.stage.extents();
  SharedLayout layout;
  for (int axis : tiled.axes) {
    const std::optional<int64_t> stride = axis == kNoAxis ? 0 : Stride(position, axis);
    if (!stride || *stride < 0) return std::nullopt;
    layout.strides_.push_back(*stride);
    layout.extents_.push_back(*stride == 0 ? 1 : extents[axis]);
  }
  return layout.IsFollowedBy(tiled, position) ? std::optional(layout) : std::nullopt;
}

int64_t SharedLayout::points() const { return Product(extents_); }

Dims SharedLayout::Boundaries() const {
  Dims boundaries;
  for (size_t i = 0; i < strides_.size(); ++i) {
    if (strides_[i] == 0) continue;
    boundaries.push_back(strides_[i]);
    boundaries.push_back(strides_[i] * extents_[i]);
  }
  std::ranges::sort(boundaries);
  return boundaries;
}

Index SharedLayout::Coordinates(Scalar position) const {
  Index coordinates;
  for (size_t i = 0; i < strides_.size(); ++i) {
    coordinates.push_back(strides_[i] == 0
                              ? position.graph().Index(0)
                              : FloorMod(FloorDiv(position, strides_[i]), extents_[i]));
  }
  return coordinates;
}

Scalar SharedLayout::Rest(Scalar position) const {
  const Dims boundaries = Boundaries();
  for (int64_t end = std::ssize(boundaries) - 1; end > 0; end -= 2) {
    const int64_t stride = boundaries[end - 1];
    position = FloorDiv(position, boundaries[end]) * stride + FloorMod(position, stride);
  }
  return position;
}

bool SharedLayout::IsFollowedBy(const TiledStage& tiled, Scalar position) const {
  const Index own = Axes(position.graph(), tiled.stage.extents());
  const Index coordinates = Coordinates(position);
  for (size_t i = 0; i < strides_.size(); ++i) {
    const int axis = tiled.axes[i];
    if (strides_[i] == 0 || axis == kNoAxis) continue;
    const bool looks_up = axis == tiled.column_axis() && !DependsOnAxis(position, axis);
    if (looks_up) continue;
    if (coordinates[i] != own[axis] || own[axis]->range.max + 1 != extents_[i]) return false;
  }
  return true;
}

}  // namespace tenon
