// Gathers launches and copies into submissions that are short enough for a desktop's watchdog.
#pragma once

#include "core/runtime/device.h"
#include "plugins/vulkan/code.h"

namespace tenon::vulkan {

// For one thread. All streams of a device share its one queue.
class VulkanStream final : public Stream {
 public:
  // The host touches memory only when the queue has passed `after`, and this stream's own work.
  VulkanStream(Resources& resources, Fence after)
      : resources_(resources), context_(*resources.context), fence_(after) {}

  absl::Status Launch(const Code& code, int kernel, absl::Span<void* const> arguments,
                      void* scratch) override;
  absl::Status Copy(void* to, const void* from, int64_t bytes) override;
  absl::Status CopyFromPeer(void* to, const void* from, int64_t bytes) override;
  absl::Status Upload(void* to, const HostArray& from) override;
  absl::Status Download(const HostArray& to, const void* from) override;
  absl::Status Await() override;
  absl::Status EndIteration() override;

  // Submits what has been gathered. It is done when the queue has passed `fence()`.
  absl::Status Flush() override;
  Fence fence() const { return fence_; }

 private:
  using MovePiece = absl::FunctionRef<absl::Status(char* staged, int64_t offset, int64_t bytes)>;

  absl::Status MakeRoom(double work);
  // Calls `move` for each piece, with the device address of the memory to stage it in.
  absl::Status ThroughStaging(int64_t bytes, MovePiece move);
  absl::Status UploadBytes(char* to, const char* from, int64_t bytes);
  absl::Status DownloadBytes(char* to, const char* from, int64_t bytes);

  Resources& resources_;
  Context& context_;
  Fence fence_;
  const VulkanCode* code_ = nullptr;  // Of the batch's launches.
  Batch batch_;
  double batch_work_ = 0;
  int64_t commands_in_iterations_ = 0;  // Since a batch last ended with an iteration.
};

}  // namespace tenon::vulkan
