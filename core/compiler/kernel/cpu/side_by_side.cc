// The tasks of all the kernels are dealt round the joint kernel's, the longest list first. So those
// that have a task for every core keep their data in the same cores' caches as when they run alone,
// and those that have few get cores of their own.
#include "core/compiler/kernel/cpu/side_by_side.h"

#include <algorithm>
#include <utility>

#include "core/compiler/kernel/kernel_builder.h"

namespace tenon {

std::optional<LaunchStep> JoinLaunches(const KernelContext& context, const Steps& launches) {
  const auto tasks_of = [&](const LaunchStep& part) { return context.library[part.kernel].tasks; };
  std::vector<LaunchStep> parts;
  int64_t all_tasks = 0;
  for (const Step& step : launches) {
    const LaunchStep& part = parts.emplace_back(std::get<LaunchStep>(step.action));
    // Every thread would get that much.
    if (context.library[part.kernel].scratch_bytes > context.target.l2_cache_bytes) {
      return std::nullopt;
    }
    all_tasks += tasks_of(part);
  }
  std::ranges::sort(
      parts, {}, [&](const LaunchStep& part) { return std::pair(-tasks_of(part), part.kernel); });
  const int64_t tasks =
      std::max(tasks_of(parts[0]), std::min<int64_t>(all_tasks, context.target.cores));

  KernelBuilder builder(context);
  LaunchStep whole;
  builder.ForTasks(tasks, [&](Scalar task) {
    int64_t dealt = 0;
    for (const LaunchStep& part : parts) {
      Values buffers;
      for (const Place& place : part.arguments) {
        const auto buffer = static_cast<TensorId>(whole.arguments.size());
        buffers.push_back(builder.AddressOf(ScalarType::kI8, buffer, context.scalars.Index(0)));
        whole.arguments.push_back(place);
      }
      const Scalar own = FloorMod(task - dealt, tasks);
      builder.If(Lt(own, tasks_of(part)), [&] { builder.RunTask(part.kernel, buffers, own); });
      dealt += tasks_of(part);
    }
  });
  whole.kernel = context.library.Add(std::move(builder).Finish());
  return whole;
}

}  // namespace tenon
