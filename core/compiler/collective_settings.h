// What a program's collectives may ask of the runtime.
#pragma once

namespace tenon {

// The default suits the devices of one process. All the processes of a job need the same.
struct CollectiveSettings {
  bool library_reduces = false;   // A library does all-reduces and all-gathers,
  bool library_scatters = false;  // and reduce-scatters.
  bool overlaps = false;          // Kernels may run while an exchange is under way.

  bool operator==(const CollectiveSettings&) const = default;
};

}  // namespace tenon
