// Finding plugins on the search path. Nothing here loads one.
#pragma once

#include <string>
#include <vector>

#include "loader/manifest.h"

namespace tenon::loader {

struct Discovery {
  std::vector<Manifest> plugins;    // One per name, highest priority first.
  std::vector<std::string> places;  // Where the search looked, in order.
  std::vector<std::string> log;
};

Discovery Discover();

// The plugin of a platform name, or at a path with a slash in it. Throws if there is none.
Manifest FindPlugin(const std::string& name_or_path);

// The end of a "not found" message: the places searched, and how to add one.
std::string SearchAdvice(const Discovery& discovery);

}  // namespace tenon::loader
