#include "core/compiler/hlo/sharding.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/compiler/hlo/schema.h"
#include "core/compiler/hlo/shapes.h"
#include "core/compiler/stablehlo/structs.h"

namespace tenon::hlo::proto {
namespace {

using List = std::vector<Attribute>;

// Along it the device's number grows by `stride`, `size` times.
struct MeshAxis {
  int64_t stride;
  int64_t size;
  size_t tile_axis;

  Attribute Name() const { return Attribute::String(absl::StrCat("by", stride)); }
};

// The axes, minor first, that `devices` would have if it were a transposed mesh.
std::optional<std::vector<MeshAxis>> GuessAxes(const Dims& tiles, const Dims& devices) {
  std::vector<MeshAxis> axes;
  int64_t step = 1;
  for (size_t tile_axis = tiles.size(); tile_axis-- > 0;) {
    for (int64_t left = tiles[tile_axis]; left > 1;) {
      MeshAxis axis{devices[step], 2, tile_axis};
      if (axis.stride <= 0 || axis.stride >= std::ssize(devices)) return std::nullopt;
      while (axis.size < left && devices[axis.size * step] == axis.size * axis.stride) ++axis.size;
      if (left % axis.size != 0) return std::nullopt;
      left /= axis.size;
      step *= axis.size;
      axes.push_back(axis);
    }
  }
  return axes;
}

bool Explains(std::vector<MeshAxis> axes, const Dims& devices) {
  for (int64_t place = 0; place < std::ssize(devices); ++place) {
    int64_t device = 0;
    int64_t rest = place;
    for (const MeshAxis& axis : axes) {
      device += rest % axis.size * axis.stride;
      rest /= axis.size;
    }
    if (device != devices[place]) return false;
  }
  std::ranges::sort(axes, {}, &MeshAxis::stride);
  int64_t covered = 1;
  for (const MeshAxis& axis : axes) {
    if (axis.stride != covered) return false;
    covered *= axis.size;
  }
  return true;
}

// Tile axes from `rank` on count copies.
Attribute ShardingOver(std::vector<MeshAxis> axes, size_t rank) {
  std::ranges::reverse(axes);
  List dimensions;
  for (size_t tile_axis = 0; tile_axis < rank; ++tile_axis) {
    List names;
    for (const MeshAxis& axis : axes) {
      if (axis.tile_axis == tile_axis) names.push_back(MakeAxisReference(axis.Name(), {}));
    }
    dimensions.push_back(MakeDimensionSharding(Attribute::List(std::move(names)), true, {}));
  }
  std::ranges::sort(axes, std::greater(), &MeshAxis::stride);
  List mesh;
  for (const MeshAxis& axis : axes) mesh.push_back(MakeMeshAxis(axis.Name(), axis.size));
  return MakeSharding(MakeMesh(Attribute::List(std::move(mesh)), {}),
                      Attribute::List(std::move(dimensions)), Attribute::List({}),
                      Attribute::List({}), 0);
}

// Empty if it does not map onto a mesh.
Attribute ReadTiled(const Message& sharding, size_t rank) {
  using namespace sharding_proto;
  const Dims tiles = sharding.Ints(kTiles);
  const Dims devices =
      sharding.Has(kIotaDims)
          ? TransposedIota(sharding.state(), sharding.Ints(kIotaDims), sharding.Ints(kIotaOrder))
          : sharding.Ints(kDevices);
  const Dims last_axes = sharding.Ints(kLastAxes);
  const size_t extra_axes = sharding.Int(kLastAxisCopies) != 0 ? 1 : last_axes.size();
  if (tiles.size() != rank + extra_axes ||
      std::ranges::count(last_axes, kReplicated) != std::ssize(last_axes)) {
    return {};
  }
  return ShardingOfTiles(tiles, devices, rank);
}

Attributes ReadLeaf(const Message& sharding, const Type& leaf) {
  using namespace sharding_proto;
  const int64_t type = sharding.Int(kType);
  if (type == kOneDevice || type == kUnknown || leaf == TokenType()) return {};
  Attribute value;
  if (type == kTiled) value = ReadTiled(sharding, leaf.shape.rank());
  if (type == kReplicated && !sharding.Has(kNamed)) value = ShardingOver({}, leaf.shape.rank());
  Attributes attributes;
  if (value.empty()) {
    const std::string tiles = absl::StrJoin(sharding.Ints(kTiles), ",");
    attributes.Set("mhlo.sharding", Attribute::String(Format("{devices=[%s]}", tiles)));
  } else {
    attributes.Set(kShardyAttribute, std::move(value));
  }
  return attributes;
}

}  // namespace

Attribute ShardingOfTiles(const Dims& tiles, const Dims& devices, size_t rank) {
  if (!CheckShape({ElementType::kI64, tiles}).ok() || Product(tiles) != std::ssize(devices) ||
      devices.empty()) {
    return {};
  }
  const std::optional<std::vector<MeshAxis>> axes = GuessAxes(tiles, devices);
  return axes && Explains(*axes, devices) ? ShardingOver(*axes, rank) : Attribute();
}

std::vector<Attributes> ReadShardings(const Message& sharding, absl::Span<const Type> leaves) {
  std::vector<Attributes> all(leaves.size());
  const bool is_tuple = sharding.Int(sharding_proto::kType) == sharding_proto::kTuple;
  const std::vector<Message> elements = sharding.Children(sharding_proto::kElements);
  // HLO gives an empty tuple a sharding too, so the counts can differ in a valid module.
  if (is_tuple && elements.size() != leaves.size()) return all;
  for (size_t i = 0; i < leaves.size() && sharding.state().ok(); ++i) {
    if (!is_tuple && i > 0 && leaves[i].shape.rank() == leaves[i - 1].shape.rank()) {
      all[i] = all[i - 1];
    } else {
      all[i] = ReadLeaf(is_tuple ? elements[i] : sharding, leaves[i]);
    }
  }
  return all;
}

}  // namespace tenon::hlo::proto
