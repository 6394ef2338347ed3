#include "core/compiler/stablehlo/read.h"

#include "absl/strings/match.h"
#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/compiler/hlo/envelope.h"
#include "core/compiler/hlo/reader.h"
#include "core/compiler/stablehlo/bytecode/reader.h"
#include "core/compiler/stablehlo/text/reader.h"

namespace tenon::hlo {

absl::StatusOr<Module> Read(absl::string_view bytes) {
  if (bytes.size() > kMaxProgramBytes) {
    return Invalid(
        "the program has %d bytes; the limit is %d (2 GiB). Pass large constants as "
        "arguments",
        bytes.size(), kMaxProgramBytes);
  }
  if (const auto module = proto::FindModule(bytes)) return proto::Read(*module);
  return absl::StartsWith(bytes, bytecode::kMagic) ? bytecode::Read(bytes) : text::Read(bytes);
}

}  // namespace tenon::hlo
