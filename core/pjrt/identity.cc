#include "core/pjrt/identity.h"

#include "core/base/format.h"
#include "os/os.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tenon {

std::string BuildId() {
  const std::string id(os::BuildId());
  return Format("%016x", Checksum(id.empty() ? TENON_VERSION : id));
}

uint64_t Checksum(absl::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace tenon
