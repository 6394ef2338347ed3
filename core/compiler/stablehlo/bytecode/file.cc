#include "core/compiler/stablehlo/bytecode/file.h"

#include <array>
#include <optional>

#include "core/base/status.h"
#include "core/compiler/stablehlo/bytecode/cursor.h"
#include "core/compiler/stablehlo/bytecode/reader.h"

namespace tenon::hlo::bytecode {
namespace {

enum SectionId {
  kStringSection = 0,
  kDialectSection = 1,
  kEntrySection = 2,
  kOffsetSection = 3,
  kOpSection = 4,
  kPropertySection = 8,
  kSectionCount = 9,
};

using Names = std::vector<absl::string_view>;

absl::string_view NameAt(Cursor& in, const Names& names, uint64_t index, absl::string_view table) {
  return in.CheckIndex(index, names.size(), table) ? names[index] : "";
}

Names ReadStrings(Cursor in) {
  std::vector<uint64_t> sizes(in.Count());
  for (size_t i = sizes.size(); i-- > 0;) sizes[i] = in.Unsigned();
  Names strings;
  strings.reserve(sizes.size());
  for (uint64_t size : sizes) strings.push_back(in.Bytes(size).substr(0, size - 1));  // Less a NUL.
  return strings;
}

Names ReadDialects(Cursor& in, const File& file) {
  Names dialects(in.Count());
  for (absl::string_view& dialect : dialects) {
    const Flagged name =
        file.version >= kDialectVersions ? in.UnsignedWithFlag() : Flagged{in.Unsigned()};
    dialect = NameAt(in, file.strings, name.value, "string");
    if (name.flag) in.NextSection(file.start);  // The dialect's version.
  }
  return dialects;
}

void ReadOpNames(Cursor& in, const Names& dialects, File& file) {
  if (file.version >= kOptionalArgumentLocations) in.Unsigned();  // Their number.
  while (!in.AtEnd()) {
    const absl::string_view dialect = NameAt(in, dialects, in.Unsigned(), "dialect");
    for (uint64_t left = in.Count(); left > 0; --left) {
      const uint64_t name =
          file.version >= kProperties ? in.UnsignedWithFlag().value : in.Unsigned();
      file.op_names.push_back({dialect, NameAt(in, file.strings, name, "string")});
    }
  }
}

void ReadEntries(Cursor offsets, Cursor entries, const Names& dialects, File& file) {
  const uint64_t attribute_count = offsets.Count();
  const uint64_t type_count = offsets.Count();
  file.attributes.reserve(attribute_count);
  while (!offsets.AtEnd()) {
    const absl::string_view dialect = NameAt(offsets, dialects, offsets.Unsigned(), "dialect");
    for (uint64_t left = offsets.Count(); left > 0; --left) {
      const Flagged size = offsets.UnsignedWithFlag();
      auto& table = file.attributes.size() < attribute_count ? file.attributes : file.types;
      table.push_back({dialect, entries.Bytes(size.value), size.flag});
    }
  }
  if (file.attributes.size() != attribute_count || file.types.size() != type_count) {
    offsets.Fail("its tables of attributes and types are not the sizes that it declares");
  }
}

}  // namespace

File IndexFile(ReadState& state, absl::string_view bytes) {
  Cursor in(state, bytes.substr(kMagic.size()));
  File file{.start = bytes.data(), .version = in.Unsigned()};
  if (file.version > kNewestFormat) {
    state.Fail(Unimplemented("the bytecode has format version %d; Tenon reads 0 to %d",
                             file.version, kNewestFormat));
  }
  while (in.Byte() != 0) continue;  // The producer's name.

  std::array<std::optional<absl::string_view>, kSectionCount> sections;
  while (!in.AtEnd()) {
    const Section section = in.NextSection(file.start);
    if (!in.CheckIndex(section.id, sections.size(), "section")) break;
    if (sections[section.id]) in.Fail("a section is repeated");
    sections[section.id] = section.payload;
  }
  const auto open = [&](SectionId id) {
    if (!sections[id]) in.Fail(Format("section %d is missing", id));
    return Cursor(state, sections[id].value_or(""));
  };

  file.strings = ReadStrings(open(kStringSection));
  Cursor names = open(kDialectSection);
  const Names dialects = ReadDialects(names, file);
  ReadOpNames(names, dialects, file);
  ReadEntries(open(kOffsetSection), open(kEntrySection), dialects, file);
  if (sections[kPropertySection]) {
    Cursor properties = open(kPropertySection);
    file.properties.resize(properties.Count());
    for (absl::string_view& blob : file.properties) blob = properties.Blob();
  }
  file.ops = open(kOpSection).rest();
  return file;
}

}  // namespace tenon::hlo::bytecode
