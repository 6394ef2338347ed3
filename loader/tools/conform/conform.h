// `tenon conform`: runs every check on one plugin.
#pragma once

#include <ostream>
#include <string>

namespace tenon::tools::conform {

struct Request {
  std::string plugin;  // A platform's name or a path.
  std::string only;    // If not empty, a part of the names of the checks to run.
  bool json = false;
  int timeout_seconds = 60;  // For each check.
};

// Writes the report as the checks run. Throws host::Error afterwards if any of them failed.
void Run(const Request& request, std::ostream& out);

}  // namespace tenon::tools::conform
