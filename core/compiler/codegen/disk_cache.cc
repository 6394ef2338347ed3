#include "core/compiler/codegen/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "core/base/format.h"
#include "core/base/shape.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tenon {
namespace {

constexpr int64_t kBlockBytes = 4096;  // Sizes are counted as a file system spends them.
constexpr size_t kChecksumBytes = 16;
constexpr absl::string_view kEntryPrefix = "object-";

// Its length is the number of blocks in use, so that a write need not list the folder.
constexpr const char* kLedger = "ledger";

// Never follows a link, waits on a pipe or leaks into another program.
int OpenIn(int folder, const char* name, int flags) {
  return openat(folder, name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

// The cache holds code, so nobody else may have been able to write it.
bool IsPrivate(int descriptor, struct stat& status) {
  return fstat(descriptor, &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// Creates what is missing of the path, for this user alone.
int OpenPrivateFolder(const std::string& path) {
  int folder = OpenIn(AT_FDCWD, path.c_str(), O_RDONLY | O_DIRECTORY);
  if (folder < 0 && errno == ENOENT) {
    for (size_t end = 0; end != path.npos;) {
      end = path.find('/', end + 1);
      mkdir(path.substr(0, end).c_str(), S_IRWXU);
    }
    folder = OpenIn(AT_FDCWD, path.c_str(), O_RDONLY | O_DIRECTORY);
  }
  if (struct stat status; folder < 0 || IsPrivate(folder, status)) return folder;
  close(folder);
  return -1;
}

// It covers the name too, so that an entry is good under no other.
std::string EntryChecksum(absl::string_view name, absl::string_view object) {
  const uint64_t seed = XXH3_64bits(name.data(), name.size());
  return Format("%016x", XXH3_64bits_withSeed(object.data(), object.size(), seed));
}

// Writing past the process's limit on the size of a file would end it with SIGXFSZ.
bool MayWrite(int64_t bytes) {
  rlimit limit;
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= static_cast<rlim_t>(bytes);
}

bool WriteWhole(int file, absl::string_view bytes) {
  return write(file, bytes.data(), bytes.size()) == std::ssize(bytes);
}

struct Entry {
  std::string name;
  int64_t blocks;
  time_t last_use;
};

// Includes the drafts of writers that were killed.
std::vector<Entry> ListEntries(int folder) {
  std::vector<Entry> entries;
  const int own_position = OpenIn(folder, ".", O_RDONLY | O_DIRECTORY);
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(own_position), closedir);
  while (const dirent* file = listing ? readdir(listing.get()) : nullptr) {
    struct stat status;
    if (absl::string_view(file->d_name).substr(0, kEntryPrefix.size()) == kEntryPrefix &&
        fstatat(folder, file->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
      entries.push_back({file->d_name, CeilDiv(status.st_size, kBlockBytes), status.st_mtime});
    }
  }
  return entries;
}

}  // namespace

DiskCache::DiskCache(const CacheSettings& settings)
    : settings_(settings),
      folder_(settings.folder.empty() ? -1 : OpenPrivateFolder(settings.folder + "/kernels")) {}

DiskCache::~DiskCache() {
  if (folder_ >= 0) close(folder_);
}

std::string DiskCache::EntryName(const std::string& key) const {
  const std::string whole_key = settings_.compiler_id + " " + key;
  const XXH128_hash_t hash = XXH3_128bits(whole_key.data(), whole_key.size());
  return Format("%s%016x%016x", kEntryPrefix, hash.high64, hash.low64);
}

std::optional<std::string> DiskCache::Find(const std::string& key) const {
  if (folder_ < 0) return std::nullopt;
  const std::string name = EntryName(key);
  const int file = OpenIn(folder_, name.c_str(), O_RDONLY);
  if (file < 0) return std::nullopt;
  const absl::Cleanup closer = [file] { close(file); };
  struct stat status;
  if (!IsPrivate(file, status) || status.st_size < kChecksumBytes ||
      status.st_size > settings_.limit_bytes) {
    return std::nullopt;
  }
  std::string object(status.st_size, '\0');
  if (read(file, object.data(), object.size()) != status.st_size) return std::nullopt;
  const std::string checksum = object.substr(object.size() - kChecksumBytes);
  object.resize(object.size() - kChecksumBytes);
  if (checksum != EntryChecksum(name, object)) return std::nullopt;
  futimens(file, nullptr);  // Marks it as used.
  return object;
}

// There is no fsync: an entry that a power cut tears fails its checksum.
void DiskCache::Keep(const std::string& key, const std::string& object) const {
  if (folder_ < 0 || !MayWrite(settings_.limit_bytes)) return;
  const std::string name = EntryName(key);
  const std::string contents = object + EntryChecksum(name, object);
  if (!MakeRoom(CeilDiv(contents.size(), kBlockBytes))) return;

  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  const std::string draft = Format("%s.%d", name, now.count());
  const int file = OpenIn(folder_, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL);
  if (file < 0) return;
  const bool is_whole = WriteWhole(file, contents);
  if (close(file) != 0 || !is_whole ||
      renameat(folder_, draft.c_str(), folder_, name.c_str()) != 0) {
    unlinkat(folder_, draft.c_str(), 0);
  }
}

// Appending is atomic, so writers need no lock. The one that passes the limit frees a quarter.
bool DiskCache::MakeRoom(int64_t blocks) const {
  const int64_t limit = settings_.limit_bytes / kBlockBytes;
  const int64_t trimmed = limit - limit / 4;
  if (blocks > trimmed) return false;
  const int ledger = OpenIn(folder_, kLedger, O_WRONLY | O_CREAT | O_APPEND);
  if (ledger < 0) return false;
  const absl::Cleanup closer = [ledger] { close(ledger); };
  if (!WriteWhole(ledger, std::string(blocks, '\0'))) return false;
  if (lseek(ledger, 0, SEEK_CUR) <= limit) return true;
  if (ftruncate(ledger, trimmed) != 0) return false;
  Trim(trimmed - blocks);
  return true;
}

// Keeps the entries that were used last.
void DiskCache::Trim(int64_t most_blocks) const {
  std::vector<Entry> entries = ListEntries(folder_);
  std::ranges::sort(entries, std::greater(), &Entry::last_use);
  int64_t blocks = 0;
  for (const Entry& entry : entries) {
    blocks += entry.blocks;
    if (blocks > most_blocks) unlinkat(folder_, entry.name.c_str(), 0);
  }
}

}  // namespace tenon
