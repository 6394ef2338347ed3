#include "core/compiler/stablehlo/bytecode/location_table.h"

#include "core/base/limits.h"
#include "core/compiler/stablehlo/locations.h"

namespace tenon::hlo::bytecode {
namespace {

enum BuiltinCode : uint64_t {
  kString = 2,
  kCallSite = 10,
  kFilePosition = 11,
  kFused = 12,
  kFusedWithMetadata = 13,
  kNamed = 14,
  kFileRange = 22,
};

bool IsBuiltin(const Entry& entry) { return entry.is_binary && entry.dialect == "builtin"; }

}  // namespace

LocationTable::LocationTable(ReadState& state, const File& file)
    : state_(state),
      file_(file),
      decoded_(file.attributes.size()),
      file_names_(file.strings.size()) {}

Location LocationTable::Read(Cursor& in) {
  const uint64_t index = in.Unsigned();
  if (!in.CheckIndex(index, decoded_.size(), "location")) return {};
  if (decoded_[index]) return *decoded_[index];
  // Unknown, if it turns out to contain itself or to be too deep.
  decoded_[index].emplace();
  const Entry& entry = file_.attributes[index];
  if (IsBuiltin(entry) && depth_ < kMaxNestingDepth) {
    ++depth_;
    decoded_[index] = Decode(Cursor(state_, entry.bytes));
    --depth_;
  }
  return *decoded_[index];
}

Location LocationTable::Decode(Cursor in) {
  Location location;
  const uint64_t code = in.Unsigned();
  switch (code) {
    case kNamed: in.Unsigned(); return Read(in);
    case kCallSite:
    case kFused:
    case kFusedWithMetadata:
      for (uint64_t left = code == kCallSite ? 2 : in.Count(); left > 0; --left) {
        location = NearerToUser(location, Read(in));
        if (IsInUserCode(location)) break;
      }
      return location;
    case kFilePosition:
    case kFileRange: {
      location.file = ReadFileName(in);
      const uint64_t numbers = code == kFileRange ? in.Count() : 2;
      if (numbers >= 1) location.line = static_cast<int64_t>(in.Unsigned());
      if (numbers >= 2) location.column = static_cast<int64_t>(in.Unsigned());
      return location;
    }
    default: return location;
  }
}

std::shared_ptr<const std::string> LocationTable::ReadFileName(Cursor& in) {
  const uint64_t attribute = in.Unsigned();
  if (!in.CheckIndex(attribute, file_.attributes.size(), "attribute")) return nullptr;
  Cursor name(state_, file_.attributes[attribute].bytes);
  if (!IsBuiltin(file_.attributes[attribute]) || name.Unsigned() != kString) return nullptr;
  const uint64_t index = name.Unsigned();
  if (!in.CheckIndex(index, file_names_.size(), "string")) return nullptr;
  if (!file_names_[index]) file_names_[index] = std::make_shared<std::string>(file_.strings[index]);
  return file_names_[index];
}

}  // namespace tenon::hlo::bytecode
