#pragma once

#include "core/compiler/partition/propagate.h"

namespace tenon::partition {

// Makes `main` the program of one device. Each value keeps its number, and becomes its tile.
absl::Status Localize(hlo::Function& main, const Shardings& shardings, const Settings& settings);

}  // namespace tenon::partition
