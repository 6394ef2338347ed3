#include "plugins/vulkan/stream.h"

#include <algorithm>
#include <cstring>

#include "core/runtime/packed_transfer.h"

namespace tenon::vulkan {
namespace {

// A third of a second for a slow integrated GPU, at 50 GFLOP/s. Watchdogs wait two or more.
constexpr double kMaxBatchWork = 0x1p34;
// The GPU starts on a long program while the rest is gathered.
constexpr size_t kMaxBatchCommands = 128;
// Iterations of a short loop share a batch.
constexpr int64_t kMinLoopCommands = 32;

}  // namespace

absl::Status VulkanStream::Launch(const Code& code, int kernel, absl::Span<void* const> arguments,
                                  void* /*scratch*/) {
  if (code_ != nullptr && code_ != &code) TENON_RETURN_IF_ERROR(Flush());
  const auto& loaded = static_cast<const VulkanCode&>(code);
  const auto& [pipeline, tasks, work] = loaded.kernel(kernel);
  if (tasks == 0) return absl::OkStatus();
  const double task_work = std::max(work / static_cast<double>(tasks), 1.0);
  const auto most_tasks = static_cast<int64_t>(
      std::clamp<double>(kMaxBatchWork / task_work, 1, context_.gpu().most_blocks));
  for (int64_t first = 0; first < tasks; first += most_tasks) {
    const int64_t count = std::min(most_tasks, tasks - first);
    TENON_RETURN_IF_ERROR(MakeRoom(task_work * static_cast<double>(count)));
    code_ = &loaded;
    batch_.commands.push_back({pipeline.get(), first, count, std::ssize(batch_.arguments)});
    for (const void* argument : arguments) {
      batch_.arguments.push_back(resources_.addresses.Find(argument).address);
    }
  }
  return absl::OkStatus();
}

absl::Status VulkanStream::Copy(void* to, const void* from, int64_t bytes) {
  if (bytes == 0) return absl::OkStatus();
  TENON_RETURN_IF_ERROR(MakeRoom(WorkOf({.bytes_accessed = 2 * static_cast<double>(bytes)})));
  batch_.commands.push_back({.to = to, .from = from, .bytes = bytes});
  return absl::OkStatus();
}

// Two GPUs share no memory, so the bytes go through the host's.
absl::Status VulkanStream::CopyFromPeer(void* to, const void* from, int64_t bytes) {
  if (bytes == 0) return absl::OkStatus();
  Device* const peer = resources_.addresses.Find(from).device;
  if (peer == resources_.addresses.Find(to).device) return Copy(to, from, bytes);
  const auto copy = std::make_unique_for_overwrite<char[]>(bytes);
  const HostArray array = {copy.get(), bytes};
  TENON_RETURN_IF_ERROR(peer->Run([&](Stream& stream) { return stream.Download(array, from); }));
  return Upload(to, array);
}

absl::Status VulkanStream::Upload(void* to, const HostArray& from) {
  if (from.bytes() == 0) return absl::OkStatus();
  if (char* mapped = resources_.addresses.Find(to).mapped) {
    TENON_RETURN_IF_ERROR(Await());
    Pack(mapped, from);
    return absl::OkStatus();
  }
  return UploadPacked(from, [&](const char* bytes) {
    return UploadBytes(static_cast<char*>(to), bytes, from.bytes());
  });
}

absl::Status VulkanStream::Download(const HostArray& to, const void* from) {
  if (to.bytes() == 0) return absl::OkStatus();
  if (const Location location = resources_.addresses.Find(from); location.is_cached) {
    TENON_RETURN_IF_ERROR(Await());
    Unpack(to, location.mapped);
    return absl::OkStatus();
  }
  return DownloadPacked(to, [&](char* bytes) {
    return DownloadBytes(bytes, static_cast<const char*>(from), to.bytes());
  });
}

absl::Status VulkanStream::UploadBytes(char* to, const char* from, int64_t bytes) {
  return ThroughStaging(bytes, [&](char* staged, int64_t offset, int64_t count) {
    std::memcpy(resources_.addresses.Find(staged).mapped, from + offset, count);
    TENON_RETURN_IF_ERROR(Copy(to + offset, staged, count));
    return Await();
  });
}

absl::Status VulkanStream::DownloadBytes(char* to, const char* from, int64_t bytes) {
  return ThroughStaging(bytes, [&](char* staged, int64_t offset, int64_t count) {
    TENON_RETURN_IF_ERROR(Copy(staged, from + offset, count));
    TENON_RETURN_IF_ERROR(Await());
    std::memcpy(to + offset, resources_.addresses.Find(staged).mapped, count);
    return absl::OkStatus();
  });
}

absl::Status VulkanStream::ThroughStaging(int64_t bytes, MovePiece move) {
  TENON_ASSIGN_OR_RETURN(Heap::Block block, resources_.staging.Take());
  for (int64_t offset = 0; offset < bytes; offset += Staging::kBlockBytes) {
    TENON_RETURN_IF_ERROR(
        move(block.get(), offset, std::min(Staging::kBlockBytes, bytes - offset)));
  }
  resources_.staging.Keep(std::move(block));
  return absl::OkStatus();
}

absl::Status VulkanStream::Await() {
  absl::Status status = Flush();
  status.Update(context_.Await(fence_));
  return status;
}

// Batches that start where an iteration does are the same each time round.
absl::Status VulkanStream::EndIteration() {
  if (commands_in_iterations_ < kMinLoopCommands) return absl::OkStatus();
  commands_in_iterations_ = 0;
  return Flush();
}

absl::Status VulkanStream::MakeRoom(double work) {
  if (batch_.commands.size() >= kMaxBatchCommands || batch_work_ + work > kMaxBatchWork) {
    TENON_RETURN_IF_ERROR(Flush());
  }
  batch_work_ += work;
  ++commands_in_iterations_;
  return absl::OkStatus();
}

absl::Status VulkanStream::Flush() {
  if (batch_.commands.empty()) return absl::OkStatus();
  Recordings& recordings = code_ != nullptr ? code_->recordings() : resources_.copies;
  // Whatever goes wrong, the batch is not tried again: its memory may be gone by then.
  const Batch batch = std::exchange(batch_, {});
  code_ = nullptr;
  batch_work_ = 0;
  TENON_ASSIGN_OR_RETURN(fence_, recordings.Submit(batch));
  return absl::OkStatus();
}

}  // namespace tenon::vulkan
