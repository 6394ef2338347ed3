// A topology as bytes: XLA's PjRtTopologyDescriptionProto, which its clients parse.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace tenon {

struct SavedTopology {
  struct Device {
    int process_index;
    std::string kind;
  };

  std::string platform_name;  // As it was reported to the host.
  std::string platform_version;
  std::string plugin;
  std::string architecture;
  std::vector<Device> devices;  // By id. At least one.
};

std::string WriteSavedTopology(const SavedTopology& saved);
absl::StatusOr<SavedTopology> ReadSavedTopology(absl::string_view bytes);

}  // namespace tenon
