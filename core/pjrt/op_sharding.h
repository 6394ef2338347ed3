// How hosts learn which device has which part of an array.
#pragma once

#include <string>

#include "core/base/grid.h"

namespace tenon {

// A serialized OpSharding.
std::string WriteSharding(const TileAssignment& assignment);

}  // namespace tenon
