#include "loader/tools/npz.h"

#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>

#include "loader/call.h"

namespace tenon::tools {
namespace {

constexpr std::string_view kFileHeader = "PK\3\4";
constexpr std::string_view kDirectoryEntry = "PK\1\2";
constexpr std::string_view kDirectoryEnd = "PK\5\6";
constexpr std::string_view kWideDirectoryEnd = "PK\6\6";
constexpr std::string_view kWideLocator = "PK\6\7";
constexpr size_t kWideLocatorBytes = 20;
constexpr uint64_t kSeeWideField = 0xFFFFFFFF;
enum Method : uint8_t { kStored = 0, kDeflated = 8 };

[[noreturn]] void Fail(const std::string& cause) {
  throw host::Error(PJRT_Error_Code_INVALID_ARGUMENT, cause);
}

[[noreturn]] void FailDamaged() {
  Fail("the archive is damaged or cut short; write it again with numpy.savez");
}

class Cursor {
 public:
  explicit Cursor(std::string_view bytes, uint64_t offset = 0) : rest_(bytes) { Take(offset); }

  bool AtEnd() const { return rest_.empty(); }
  bool At(std::string_view signature) const { return rest_.starts_with(signature); }

  std::string_view Take(uint64_t count) {
    if (count > rest_.size()) FailDamaged();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  void Expect(std::string_view signature) {
    if (Take(signature.size()) != signature) FailDamaged();
  }

  uint64_t Number(size_t bytes) {
    uint64_t number = 0;
    std::memcpy(&number, Take(bytes).data(), bytes);
    return number;
  }

 private:
  std::string_view rest_;
};

struct Entry {
  std::string name;
  bool is_encrypted;
  uint64_t method;
  uint64_t checksum;
  uint64_t stored_size;
  uint64_t size;
  uint64_t offset;
};

Cursor FindDirectory(std::string_view file) {
  const size_t end = file.rfind(kDirectoryEnd);
  if (end == std::string_view::npos) FailDamaged();
  if (end < kWideLocatorBytes || !Cursor(file, end - kWideLocatorBytes).At(kWideLocator)) {
    return Cursor(file, Cursor(file, end + 16).Number(4));
  }
  Cursor wide(file, Cursor(file, end - kWideLocatorBytes + 8).Number(8));
  wide.Expect(kWideDirectoryEnd);
  wide.Take(44);  // Versions, disks, counts and sizes.
  return Cursor(file, wide.Number(8));
}

// ZIP64 keeps the numbers that need more than 32 bits in the extra field of this id.
void ReadWideNumbers(Cursor extras, Entry& entry) {
  constexpr uint64_t kWideId = 1;
  while (!extras.AtEnd()) {
    const uint64_t id = extras.Number(2);
    Cursor field(extras.Take(extras.Number(2)));
    if (id != kWideId) continue;
    for (uint64_t* number : {&entry.size, &entry.stored_size, &entry.offset}) {
      if (*number == kSeeWideField) *number = field.Number(8);
    }
  }
}

Entry ReadEntry(Cursor& directory) {
  Entry entry;
  directory.Expect(kDirectoryEntry);
  directory.Take(4);  // Versions.
  entry.is_encrypted = (directory.Number(2) & 1) != 0;
  entry.method = directory.Number(2);
  directory.Take(4);  // The time.
  entry.checksum = directory.Number(4);
  entry.stored_size = directory.Number(4);
  entry.size = directory.Number(4);
  const uint64_t name_size = directory.Number(2);
  const uint64_t extras_size = directory.Number(2);
  const uint64_t comment_size = directory.Number(2);
  directory.Take(8);  // The disk, and permissions.
  entry.offset = directory.Number(4);
  entry.name = directory.Take(name_size);
  ReadWideNumbers(Cursor(directory.Take(extras_size)), entry);
  directory.Take(comment_size);
  return entry;
}

// The result grows as it is inflated, since the size that an archive declares may be false.
std::vector<char> Inflate(std::string_view stored, uint64_t size) {
  constexpr size_t kStepBytes = 1 << 20;
  z_stream stream = {};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, inflateEnd);
  std::vector<char> data;
  for (int status = Z_OK; status != Z_STREAM_END;) {
    const size_t room = std::min<uint64_t>(kStepBytes - 1, size - data.size()) + 1;
    const size_t offered = std::min(kStepBytes, stored.size());
    data.resize(data.size() + room);
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(stored.data()));
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(&data[data.size() - room]);
    stream.avail_out = room;
    status = inflate(&stream, Z_NO_FLUSH);
    stored.remove_prefix(offered - stream.avail_in);
    data.resize(data.size() - stream.avail_out);
    if ((status != Z_OK && status != Z_STREAM_END) || data.size() > size) FailDamaged();
  }
  return data;
}

std::vector<char> Extract(std::string_view file, const Entry& entry) {
  if (entry.is_encrypted || (entry.method != kStored && entry.method != kDeflated)) {
    Fail(entry.name + " is encrypted, or compressed in a way that NumPy does not use; write the " +
         "archive with numpy.savez or numpy.savez_compressed");
  }
  Cursor in(file, entry.offset);
  in.Expect(kFileHeader);
  in.Take(22);  // What the directory says too.
  const uint64_t name_size = in.Number(2);
  in.Take(name_size + in.Number(2));
  const std::string_view stored = in.Take(entry.stored_size);
  std::vector<char> data = entry.method == kStored ? std::vector(stored.begin(), stored.end())
                                                   : Inflate(stored, entry.size);
  if (crc32_z(0, reinterpret_cast<const Bytef*>(data.data()), data.size()) != entry.checksum) {
    FailDamaged();
  }
  return data;
}

// Archivers add folders, and macOS its own notes.
bool IsClutter(const std::string& name) {
  return name.ends_with('/') || name.starts_with("__MACOSX/") || name.ends_with(".DS_Store");
}

bool IsNumbered(const NpzMember& member) {
  const std::string_view name = std::string_view(member.name).substr(member.name.rfind('/') + 1);
  return name.starts_with("arr_") && name.ends_with(".npy") &&
         name.find_first_not_of("0123456789", 4) == name.size() - 4;
}

}  // namespace

bool IsNpz(std::string_view file) {
  return file.starts_with(kFileHeader) || file.starts_with(kDirectoryEnd);
}

std::vector<NpzMember> ParseNpz(std::string_view file) {
  std::vector<NpzMember> members;
  Cursor directory = FindDirectory(file);
  while (!directory.At(kDirectoryEnd) && !directory.At(kWideDirectoryEnd)) {
    const Entry entry = ReadEntry(directory);
    if (!IsClutter(entry.name)) members.push_back({entry.name, Extract(file, entry)});
  }
  if (std::ranges::all_of(members, IsNumbered)) {
    std::ranges::sort(members, {}, [](const NpzMember& member) {
      return std::pair(member.name.size(), std::string_view(member.name));
    });
  }
  return members;
}

}  // namespace tenon::tools
