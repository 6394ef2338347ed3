// An open GPU: its logical device, its queue, and the timeline that counts the queue's work.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "absl/status/statusor.h"
#include "core/base/status.h"
#include "core/runtime/device.h"
#include "plugins/vulkan/gpu.h"

namespace tenon::vulkan {

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

// Thread-safe. It outlives all that it creates.
class Context {
 public:
  // The driver and the GPU outlive it.
  static absl::StatusOr<std::unique_ptr<Context>> Open(const Driver& driver, const Gpu& gpu);
  ~Context();

  const Driver& driver() const { return driver_; }
  const Gpu& gpu() const { return gpu_; }
  VkDevice device() const { return device_.get(); }
  // Of every pipeline: PushConstants, and no descriptors.
  VkPipelineLayout layout() const { return layout_.get(); }

  template <typename Handle>
  using Destroy = Call<void (*)(VkDevice, Handle, const VkAllocationCallbacks*)>;

  template <typename Handle>
  Owned<Handle> Own(Handle handle, Destroy<Handle> destroy) const {
    return {handle, [this, destroy](Handle owned) { destroy(device(), owned, nullptr); }};
  }

  // Calls one of Vulkan's functions that create an object. `action` completes "cannot ...".
  template <typename Handle, typename Info>
  absl::StatusOr<Owned<Handle>> Create(
      Call<VkResult (*)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*)> create,
      Destroy<Handle> destroy, const std::type_identity_t<Info>& info,
      absl::string_view action) const {
    Handle handle = VK_NULL_HANDLE;
    TENON_RETURN_IF_ERROR(Check(create(device(), &info, nullptr, &handle), action));
    return Own(handle, destroy);
  }

  absl::StatusOr<Fence> Submit(VkCommandBuffer commands);
  absl::Status Await(Fence fence);
  // Asks the driver, and does not wait.
  bool HasPassed(Fence fence);
  Fence submitted() const { return submitted_; }
  Fence passed() const { return passed_; }

  // Fails for good once the GPU is lost, or the driver may not be called.
  absl::Status CheckIsUsable() const;

 private:
  Context(const Driver& driver, const Gpu& gpu) : driver_(driver), gpu_(gpu) {}

  void GuardExit();
  static void FinishAtExit();
  // It enters the driver even where calls are refused.
  VkResult Wait(Fence fence, std::chrono::nanoseconds patience) const;
  absl::Status CreateTimeline();
  absl::Status CreateLayout();
  absl::Status CheckQueue(VkResult result, absl::string_view action);
  void NotePassed(Fence fence);

  const Driver& driver_;
  const Gpu& gpu_;
  Owned<VkDevice> device_;
  Owned<VkSemaphore> timeline_;
  Owned<VkPipelineLayout> layout_;
  std::mutex queue_mutex_;
  VkQueue queue_ = VK_NULL_HANDLE;
  std::atomic<Fence> submitted_ = 0;
  std::atomic<Fence> passed_ = 0;
  std::atomic<Fence> next_guard_ = 0;
  std::atomic<bool> is_lost_ = false;
};

}  // namespace tenon::vulkan
