#include "plugins/vulkan/context.h"

#include <set>

#include "core/runtime/gpu/driver.h"
#include "os/os.h"
#include "plugins/vulkan/launch.h"

namespace tenon::vulkan {
namespace {

// How long the work in flight may hold up an exit.
constexpr std::chrono::seconds kExitPatience(10);

struct OpenContexts {
  std::mutex mutex;
  std::set<const Context*> all;
};

OpenContexts& TheOpenContexts() {
  static auto* const contexts = new OpenContexts;
  return *contexts;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Context>> Context::Open(const Driver& driver, const Gpu& gpu) {
  std::unique_ptr<Context> context(new Context(driver, gpu));
  TENON_ASSIGN_OR_RETURN(VkDevice device, CreateDevice(driver, gpu));
  context->device_ = {device,
                      [&driver](VkDevice owned) { driver.vkDestroyDevice(owned, nullptr); }};
  driver.vkGetDeviceQueue(device, gpu.queue_family, 0, &context->queue_);
  TENON_RETURN_IF_ERROR(context->CreateTimeline());
  TENON_RETURN_IF_ERROR(context->CreateLayout());
  OpenContexts& open = TheOpenContexts();
  const std::lock_guard lock(open.mutex);
  open.all.insert(context.get());
  context->GuardExit();
  return context;
}

Context::~Context() {
  if (!gpu::CheckNotForked().ok()) return;
  OpenContexts& open = TheOpenContexts();
  const std::lock_guard lock(open.mutex);
  open.all.erase(this);
}

// The last handler to be registered runs first. A driver adds its own as it first needs its parts,
// so this one is renewed, each time that an eighth more work has been done.
void Context::GuardExit() {
  const Fence now = passed_;
  if (now < next_guard_) return;
  next_guard_ = now + now / 8 + 1;
  os::AtExit(FinishAtExit);
}

// A driver that shuts down under a thread that is using it, or under its own work, may crash.
void Context::FinishAtExit() {
  if (!CheckMayCall().ok()) return;
  StopCalls(std::chrono::steady_clock::now() + kExitPatience);
  OpenContexts& open = TheOpenContexts();
  const std::lock_guard lock(open.mutex);
  for (const Context* context : open.all) context->Wait(context->submitted(), kExitPatience);
}

absl::Status Context::CreateTimeline() {
  const VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                          .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  TENON_ASSIGN_OR_RETURN(
      timeline_, Create(driver_.vkCreateSemaphore, driver_.vkDestroySemaphore,
                        {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type}, "create a semaphore"));
  return absl::OkStatus();
}

absl::Status Context::CreateLayout() {
  const VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(PushConstants)};
  const VkPipelineLayoutCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                           .pushConstantRangeCount = 1,
                                           .pPushConstantRanges = &range};
  TENON_ASSIGN_OR_RETURN(
      layout_, Create(driver_.vkCreatePipelineLayout, driver_.vkDestroyPipelineLayout, info,
                      "create a pipeline layout"));
  return absl::OkStatus();
}

absl::StatusOr<Fence> Context::Submit(VkCommandBuffer commands) {
  TENON_RETURN_IF_ERROR(CheckIsUsable());
  const std::lock_guard lock(queue_mutex_);
  const uint64_t fence = submitted_ + 1;
  VkSemaphore timeline = timeline_.get();
  const VkTimelineSemaphoreSubmitInfo values = {
      .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
      .signalSemaphoreValueCount = 1,
      .pSignalSemaphoreValues = &fence};
  const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                             .pNext = &values,
                             .commandBufferCount = 1,
                             .pCommandBuffers = &commands,
                             .signalSemaphoreCount = 1,
                             .pSignalSemaphores = &timeline};
  TENON_RETURN_IF_ERROR(
      CheckQueue(driver_.vkQueueSubmit(queue_, 1, &info, VK_NULL_HANDLE), "submit work"));
  return ++submitted_;
}

VkResult Context::Wait(Fence fence, std::chrono::nanoseconds patience) const {
  const uint64_t value = fence;
  VkSemaphore timeline = timeline_.get();
  const VkSemaphoreWaitInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                    .semaphoreCount = 1,
                                    .pSemaphores = &timeline,
                                    .pValues = &value};
  return driver_.vkWaitSemaphores.function(device(), &info, patience.count());
}

absl::Status Context::Await(Fence fence) {
  if (fence <= passed_) return absl::OkStatus();
  TENON_RETURN_IF_ERROR(CheckIsUsable());
  const CallScope scope;
  if (!scope.is_allowed()) return CheckMayCall();
  TENON_RETURN_IF_ERROR(
      CheckQueue(Wait(fence, std::chrono::nanoseconds::max()), "finish the GPU's work"));
  NotePassed(fence);
  GuardExit();
  return absl::OkStatus();
}

bool Context::HasPassed(Fence fence) {
  if (fence <= passed_) return true;
  uint64_t value = 0;
  const VkResult result = driver_.vkGetSemaphoreCounterValue(device(), timeline_.get(), &value);
  // A lost GPU's semaphores may jump to the end.
  if (result == VK_SUCCESS && value <= static_cast<uint64_t>(submitted_)) NotePassed(value);
  return fence <= passed_;
}

void Context::NotePassed(Fence fence) {
  Fence known = passed_;
  while (known < fence && !passed_.compare_exchange_weak(known, fence)) {
  }
}

absl::Status Context::CheckQueue(VkResult result, absl::string_view action) {
  if (result == VK_ERROR_DEVICE_LOST) is_lost_ = true;
  return Check(result, action);
}

absl::Status Context::CheckIsUsable() const {
  return is_lost_ ? Check(VK_ERROR_DEVICE_LOST, "go on") : CheckMayCall();
}

}  // namespace tenon::vulkan
