#include "plugins/vulkan/pipeline.h"

#include <cstring>

#include "absl/strings/str_cat.h"

namespace tenon::vulkan {
namespace {

absl::StatusOr<Owned<VkShaderModule>> CreateShader(const Context& context,
                                                   absl::string_view spirv) {
  const Driver& vk = context.driver();
  std::vector<uint32_t> words(spirv.size() / sizeof(uint32_t));
  const size_t bytes = words.size() * sizeof(uint32_t);
  std::memcpy(words.data(), spirv.data(), bytes);
  const VkShaderModuleCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                         .codeSize = bytes,
                                         .pCode = words.data()};
  return context.Create(vk.vkCreateShaderModule, vk.vkDestroyShaderModule, info, "load a kernel");
}

absl::StatusOr<Owned<VkPipelineCache>> CreateCache(const Context& context,
                                                   absl::string_view saved) {
  const Driver& vk = context.driver();
  const VkPipelineCacheCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                          .initialDataSize = saved.size(),
                                          .pInitialData = saved.data()};
  return context.Create(vk.vkCreatePipelineCache, vk.vkDestroyPipelineCache, info,
                        "create a pipeline cache");
}

// Empty if the driver gives none.
std::string ContentsOf(const Context& context, VkPipelineCache cache) {
  const auto read = [&](size_t& bytes, char* to) {
    return context.driver().vkGetPipelineCacheData(context.device(), cache, &bytes, to);
  };
  size_t bytes = 0;
  if (read(bytes, nullptr) != VK_SUCCESS) return "";
  std::string contents(bytes, '\0');
  return read(bytes, contents.data()) == VK_SUCCESS ? contents.substr(0, bytes) : "";
}

absl::StatusOr<Owned<VkPipeline>> Compile(const Context& context, const PlanKernel& kernel,
                                          VkShaderModule shader, VkPipelineCache cache) {
  const Driver& vk = context.driver();
  VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = shader,
                .pName = "main"},
      .layout = context.layout()};
  if (kernel.threads % context.gpu().architecture.subgroup_size == 0) {
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  }
  VkPipeline pipeline = VK_NULL_HANDLE;
  TENON_RETURN_IF_ERROR(
      Check(vk.vkCreateComputePipelines(context.device(), cache, 1, &info, nullptr, &pipeline),
            "compile " + kernel.symbol));
  return context.Own(pipeline, vk.vkDestroyPipeline);
}

}  // namespace

// Each kernel has a cache of its own, so that entries are shared between programs and age singly.
absl::StatusOr<Owned<VkPipeline>> CreatePipeline(const Context& context, const PlanKernel& kernel,
                                                 absl::string_view spirv, const DiskCache& disk) {
  const std::string key = absl::StrCat("pipeline ", context.gpu().cache_id, " ", spirv);
  const std::optional<std::string> saved = disk.Find(key);
  TENON_ASSIGN_OR_RETURN(const auto cache, CreateCache(context, saved.value_or("")));
  TENON_ASSIGN_OR_RETURN(const auto shader, CreateShader(context, spirv));
  TENON_ASSIGN_OR_RETURN(auto pipeline, Compile(context, kernel, shader.get(), cache.get()));
  if (!saved) disk.Keep(key, ContentsOf(context, cache.get()));
  return pipeline;
}

}  // namespace tenon::vulkan
