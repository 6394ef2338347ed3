#include "core/pjrt/op_sharding.h"

#include <protozero/pbf_writer.hpp>

namespace tenon {
namespace {

enum { kType = 1, kTiles = 3, kDevices = 4, kLastAxisCopies = 6, kLastAxes = 8 };  // Fields.
enum { kReplicated = 0, kTiled = 3, kUnreduced = 6 };                              // Types.

}  // namespace

std::string WriteSharding(const TileAssignment& assignment) {
  const int64_t copies =
      assignment.partitions.size() / Product(assignment.tiles) / assignment.addends;
  std::string bytes;
  protozero::pbf_writer message(bytes);
  if (Product(assignment.tiles) == 1 && (copies == 1 || assignment.addends == 1)) {
    message.add_enum(kType, assignment.addends == 1 ? kReplicated : kUnreduced);
    return bytes;
  }
  message.add_enum(kType, kTiled);
  Dims tiles = assignment.tiles;
  if (assignment.addends > 1) {
    tiles.push_back(assignment.addends);
    message.add_enum(kLastAxes, kUnreduced);
  }
  if (copies > 1) {
    tiles.push_back(copies);
    assignment.addends > 1 ? message.add_enum(kLastAxes, kReplicated)
                           : message.add_bool(kLastAxisCopies, true);
  }
  message.add_packed_int64(kTiles, tiles.begin(), tiles.end());
  message.add_packed_int64(kDevices, assignment.partitions.begin(), assignment.partitions.end());
  return bytes;
}

}  // namespace tenon
