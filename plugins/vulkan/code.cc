#include "plugins/vulkan/code.h"

#include "core/runtime/constants.h"
#include "core/runtime/run_each.h"
#include "plugins/vulkan/pipeline.h"
#include "plugins/vulkan/spirv/module.h"

namespace tenon::vulkan {

VulkanCode::VulkanCode(const Plan& plan, Resources& resources)
    : plan_(plan),
      resources_(resources),
      kernels_(plan.kernels.size()),
      recordings_(*resources.context, resources.addresses, resources.tables) {}

absl::StatusOr<std::unique_ptr<VulkanCode>> VulkanCode::Load(const Plan& plan, Device& device,
                                                             Resources& resources, int threads,
                                                             const CacheSettings& cache) {
  std::unique_ptr<VulkanCode> code(new VulkanCode(plan, resources));
  TENON_RETURN_IF_ERROR(code->CreatePipelines(threads, cache));
  TENON_RETURN_IF_ERROR(code->UploadConstants(device));
  for (const PlanFunction& function : plan.functions) code->EstimateWork(function.steps);
  return code;
}

absl::Status VulkanCode::CreatePipelines(int threads, const CacheSettings& cache) {
  HashMap<absl::string_view, absl::string_view> modules;
  for (const std::string& object : plan_.objects) modules[NameOfModule(object)] = object;
  const DiskCache disk(cache);
  const auto create = [&](size_t number) {
    const PlanKernel& kernel = plan_.kernels[number];
    if (kernel.tasks == 0) return absl::OkStatus();  // A routine, which its callers hold.
    const auto module = modules.find(kernel.symbol);
    if (module == modules.end()) return Internal("the program has no code for %s", kernel.symbol);
    kernels_[number].tasks = kernel.tasks;
    TENON_ASSIGN_OR_RETURN(kernels_[number].pipeline,
                           CreatePipeline(*resources_.context, kernel, module->second, disk));
    return absl::OkStatus();
  };
  return RunEach(std::min<int64_t>(threads, std::ssize(plan_.objects)), kernels_.size(), create);
}

absl::Status VulkanCode::UploadConstants(Device& device) {
  if (const int64_t bytes = ConstantBytes(plan_); bytes > 0) {
    TENON_ASSIGN_OR_RETURN(constant_memory_, resources_.arrays.Take(bytes, "constants"));
  }
  TENON_ASSIGN_OR_RETURN(constants_, PlaceConstants(plan_, device, constant_memory_.get()));
  return absl::OkStatus();
}

void VulkanCode::EstimateWork(const Steps& steps) {
  for (const Step& step : steps) {
    if (const auto* launch = std::get_if<LaunchStep>(&step.action); launch && step.label) {
      kernels_[launch->kernel].work = WorkOf(plan_.labels[*step.label].cost);
    } else if (const auto* loop = std::get_if<WhileStep>(&step.action)) {
      EstimateWork(loop->condition);
      EstimateWork(loop->body);
    } else if (const auto* repeat = std::get_if<RepeatStep>(&step.action)) {
      EstimateWork(repeat->body);
    } else if (const auto* choice = std::get_if<CaseStep>(&step.action)) {
      for (const Steps& branch : choice->branches) EstimateWork(branch);
    }
  }
}

}  // namespace tenon::vulkan
