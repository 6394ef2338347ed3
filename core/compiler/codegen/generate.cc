#include "core/compiler/codegen/generate.h"

#include <atomic>

#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "core/base/threads.h"
#include "core/compiler/code_generator.h"
#include "core/compiler/codegen/disk_cache.h"
#include "core/compiler/codegen/memory_cache.h"
#include "core/compiler/gpu_limits.h"

namespace tenon {
namespace {

// Kernels that become one object.
struct Batch {
  std::vector<int> kernels;
  int64_t instructions = 0;
  std::string key;
  std::optional<absl::StatusOr<std::string>> object;
};

// A routine stands alone, so that other programs find it in the cache; a GPU inlines it. The other
// kernels are dealt out evenly: an object has a fixed cost of about a hundred instructions.
std::vector<Batch> MakeBatches(const KernelLibrary& library, const Target& target, int threads) {
  constexpr int64_t kMinInstructions = 100;
  constexpr int64_t kBatchInstructions = 3000;
  const auto size_of = [&](int kernel) { return std::ssize(library[kernel].instructions) + 20; };
  std::vector<Batch> routines;
  std::vector<int> kernels;
  int64_t total = 0;
  for (int kernel = 0; kernel < library.size(); ++kernel) {
    if (library[kernel].is_routine) {
      if (!target.gpu) routines.push_back({{kernel}, size_of(kernel)});
    } else {
      kernels.push_back(kernel);
      total += size_of(kernel);
    }
  }
  const int64_t wanted = std::max(std::min<int64_t>(threads, total / kMinInstructions),
                                  total / kBatchInstructions + 1);
  const int64_t most = std::ssize(kernels);
  std::vector<Batch> batches(target.generator->SharesObjects() ? std::min(wanted, most) : most);
  std::ranges::sort(kernels, std::greater(), size_of);
  for (int kernel : kernels) {
    Batch& lightest = *std::ranges::min_element(batches, {}, &Batch::instructions);
    lightest.kernels.push_back(kernel);
    lightest.instructions += size_of(kernel);
  }
  batches.insert(batches.end(), routines.begin(), routines.end());
  std::ranges::sort(batches, std::greater(), &Batch::instructions);
  return batches;
}

// Gives each batch its object or an error. One that is left with neither ran out of memory.
void FindOnDiskOrCompile(std::vector<Batch*> batches, const KernelLibrary& library,
                         const Target& target, int threads, const DiskCache& disk) {
  for (Batch* batch : batches) {
    if (std::optional<std::string> object = disk.Find(batch->key))
      batch->object = *std::move(object);
  }
  std::erase_if(batches, [](const Batch* batch) { return batch->object.has_value(); });
  std::atomic<size_t> next = 0;
  RunOnThreads(std::min<int64_t>(threads, std::ssize(batches)), [&] {
    for (size_t i = next++; i < batches.size(); i = next++) {
      Batch& batch = *batches[i];
      try {
        batch.object = target.generator->CompileObject(library, batch.kernels, target);
        if (batch.object->ok()) disk.Keep(batch.key, **batch.object);
      } catch (const std::bad_alloc&) {
        batch.object.reset();
      }
    }
  });
}

}  // namespace

std::string TargetKey(const Target& target) {
  return absl::StrCat(target.triple, " ", target.cpu, " ", target.features, " ",
                      target.vector_bytes, target.has_fma, target.has_masked_memory);
}

absl::StatusOr<std::vector<std::string>> GenerateCode(const KernelLibrary& library,
                                                      const Target& target, int threads,
                                                      const CacheSettings& cache) {
  if (target.gpu) TENON_RETURN_IF_ERROR(CheckLaunches(library, *target.gpu));
  std::vector<Batch> batches = MakeBatches(library, target, threads);
  std::vector<Batch*> missing;
  for (Batch& batch : batches) {
    batch.key = TargetKey(target);
    for (int kernel : batch.kernels) batch.key += " " + library[kernel].symbol;
    batch.object = FindInMemory(batch.key);
    if (!batch.object) missing.push_back(&batch);
  }
  if (!missing.empty()) FindOnDiskOrCompile(missing, library, target, threads, DiskCache(cache));
  std::vector<std::string> objects;
  for (Batch& batch : batches) {
    if (!batch.object) return absl::ResourceExhaustedError("out of memory while generating code");
    TENON_ASSIGN_OR_RETURN(objects.emplace_back(), *std::move(batch.object));
    KeepInMemory(batch.key, objects.back());
  }
  return objects;
}

}  // namespace tenon
