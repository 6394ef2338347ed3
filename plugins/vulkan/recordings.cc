#include "plugins/vulkan/recordings.h"

#include <algorithm>

#include "plugins/vulkan/launch.h"

namespace tenon::vulkan {
namespace {

// A full cache is emptied. Only copies, whose addresses are recorded, make new batches for ever.
constexpr size_t kMaxBatches = 256;
// A batch needs a recording for each time that it is in the queue. Past this, the host waits.
constexpr size_t kMaxQueued = 128;

// Makes all earlier work finish before these stages, and shows them what it wrote.
void Barrier(const Driver& vk, VkCommandBuffer commands, VkPipelineStageFlags stages) {
  const VkMemoryBarrier barrier = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, stages, 0, 1, &barrier, 0,
                          nullptr, 0, nullptr);
}

}  // namespace

absl::StatusOr<Fence> Recordings::Submit(const Batch& batch) {
  const std::lock_guard lock(mutex_);
  TENON_ASSIGN_OR_RETURN(Recording* const recording, FindIdle(batch));
  auto* table = reinterpret_cast<VkDeviceAddress*>(addresses_.Find(recording->table.get()).mapped);
  std::ranges::copy(batch.arguments, table);
  TENON_ASSIGN_OR_RETURN(last_use_, context_.Submit(recording->commands));
  recording->last_use = last_use_;
  return last_use_;
}

absl::StatusOr<Recordings::Recording*> Recordings::FindIdle(const Batch& batch) {
  if (recordings_.size() >= kMaxBatches && !recordings_.contains(batch.commands)) {
    TENON_RETURN_IF_ERROR(context_.Await(last_use_));
    recordings_.clear();
  }
  std::deque<Recording>& equals = recordings_[batch.commands];
  if (equals.size() >= kMaxQueued) TENON_RETURN_IF_ERROR(context_.Await(equals.front().last_use));
  if (!equals.empty() && context_.HasPassed(equals.front().last_use)) {
    equals.push_back(std::move(equals.front()));
    equals.pop_front();
    return &equals.back();
  }
  TENON_ASSIGN_OR_RETURN(Recording recording, Record(batch));
  return &equals.emplace_back(std::move(recording));
}

absl::StatusOr<Recordings::Recording> Recordings::Record(const Batch& batch) {
  const Driver& vk = context_.driver();
  Recording recording;
  if (!batch.arguments.empty()) {
    const int64_t bytes = batch.arguments.size() * sizeof(VkDeviceAddress);
    TENON_ASSIGN_OR_RETURN(recording.table, tables_.Take(bytes, "arguments"));
  }
  const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                        .queueFamilyIndex = context_.gpu().queue_family};
  TENON_ASSIGN_OR_RETURN(recording.pool,
                         context_.Create(vk.vkCreateCommandPool, vk.vkDestroyCommandPool, pool,
                                         "create a command pool"));
  const VkCommandBufferAllocateInfo buffer = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = recording.pool.get(),
      .commandBufferCount = 1};
  TENON_RETURN_IF_ERROR(
      Check(vk.vkAllocateCommandBuffers(context_.device(), &buffer, &recording.commands),
            "create a command buffer"));

  const VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  TENON_RETURN_IF_ERROR(
      Check(vk.vkBeginCommandBuffer(recording.commands, &begin), "record commands"));
  const VkDeviceAddress table = addresses_.Find(recording.table.get()).address;
  for (const Command& command : batch.commands) Record(command, table, recording.commands);
  Barrier(vk, recording.commands, VK_PIPELINE_STAGE_HOST_BIT);
  TENON_RETURN_IF_ERROR(Check(vk.vkEndCommandBuffer(recording.commands), "record commands"));
  return recording;
}

void Recordings::Record(const Command& command, VkDeviceAddress table, VkCommandBuffer to) const {
  const Driver& vk = context_.driver();
  if (command.pipeline == VK_NULL_HANDLE) {
    const Location source = addresses_.Find(command.from);
    const Location target = addresses_.Find(command.to);
    const VkBufferCopy range = {source.offset, target.offset,
                                static_cast<VkDeviceSize>(command.bytes)};
    Barrier(vk, to, VK_PIPELINE_STAGE_TRANSFER_BIT);
    vk.vkCmdCopyBuffer(to, source.buffer, target.buffer, 1, &range);
    return;
  }
  const PushConstants constants = {table + command.first_argument * sizeof(VkDeviceAddress),
                                   static_cast<uint64_t>(command.first_task)};
  // The dispatches of one launch need not wait for each other.
  if (command.first_task == 0) Barrier(vk, to, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
  vk.vkCmdBindPipeline(to, VK_PIPELINE_BIND_POINT_COMPUTE, command.pipeline);
  vk.vkCmdPushConstants(to, context_.layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof constants,
                        &constants);
  vk.vkCmdDispatch(to, command.tasks, 1, 1);
}

}  // namespace tenon::vulkan
