#include "plugins/cuda/assembler.h"

#include <memory>

#include "core/compiler/codegen/disk_cache.h"

namespace tenon::cuda {
namespace {

using gpu::kSuccess;

std::optional<std::string> Assemble(const Calls& calls, const std::string& ptx) {
  LinkHandle link = nullptr;
  if (calls.create_link(0, nullptr, nullptr, &link) != kSuccess) return std::nullopt;
  const std::unique_ptr<OpaqueLink, decltype(calls.destroy_link)> owner(link, calls.destroy_link);
  char* const text = const_cast<char*>(ptx.c_str());
  void* image = nullptr;  // The link owns it.
  size_t bytes = 0;
  if (calls.add_to_link(link, kPtxInput, text, ptx.size() + 1, "", 0, nullptr, nullptr) !=
          kSuccess ||
      calls.complete_link(link, &image, &bytes) != kSuccess) {
    return std::nullopt;
  }
  return std::string(static_cast<const char*>(image), bytes);
}

}  // namespace

std::optional<std::string> AssembleCached(const Calls& calls, const CacheSettings& cache,
                                          const std::string& ptx) {
  if (cache.folder.empty()) return std::nullopt;
  const DiskCache disk(cache);
  std::optional<std::string> image = disk.Find(ptx);
  if (image) return image;
  image = Assemble(calls, ptx);
  if (image) disk.Keep(ptx, *image);
  return image;
}

}  // namespace tenon::cuda
