// The pipeline, from top to bottom: bytes -> Module -> Graph -> Kernels and Plan -> code.
#include "core/compiler/compile.h"

#include "core/base/status.h"
#include "core/compiler/buffers/plan_buffers.h"
#include "core/compiler/code_generator.h"
#include "core/compiler/codegen/generate.h"
#include "core/compiler/cost.h"
#include "core/compiler/device_program.h"
#include "core/compiler/dump.h"
#include "core/compiler/gpu_limits.h"
#include "core/compiler/kernel/build_kernel.h"
#include "core/compiler/kernel/cpu/native_loops.h"
#include "core/compiler/labels.h"
#include "core/compiler/lower/lower.h"
#include "core/compiler/optimize/passes.h"
#include "core/compiler/origins.h"
#include "core/plan/print.h"

namespace tenon {
namespace {

absl::Status FinishStep(absl::string_view name, const Graph& graph, const CompileOptions& options,
                        Dump& dump) {
  dump.Step(name, "graph", [&] { return Print(graph); });
  if (!options.verify) return absl::OkStatus();
  return WithContext(Verify(graph), Format("the compiler's step %s left a broken graph", name));
}

Tf32 Tf32For(const Target& target, const CompileOptions& options) {
  if (std::ranges::count(target.matrix_units, ElementType::kF32, &MatrixUnit::factors) == 0)
    return Tf32::kNever;
  return options.prefers_tf32 ? Tf32::kUnlessHighest : Tf32::kWhenAsked;
}

absl::Status BuildGraph(absl::string_view program, const Target& target,
                        const CompileOptions& options, Graph& graph, Origins& origins, Plan& plan,
                        Dump& dump) {
  TENON_ASSIGN_OR_RETURN(const hlo::Module module, ReadDeviceProgram(program, options, plan, dump));
  TENON_RETURN_IF_ERROR(
      Lower(module, Tf32For(target, options), options.collectives, graph, origins));
  for (const PlanResult& result : plan.results) graph.functions[0].donors.push_back(result.donor);
  return FinishStep("lower", graph, options, dump);
}

struct Settings {
  const Target& target;
  bool optimize;
  Origins& origins;
};

struct Pass {
  enum class When : uint8_t {
    kAlways,
    kOptimizing,
    kForGpuOrOptimizing,
    kOptimizingForCpu,
    kOptimizingForGpu
  };

  const char* name;
  When when;
  void (*run)(Graph& graph, const Settings& settings);
};

template <void (*kPass)(Graph&)>
void Plain(Graph& graph, const Settings&) {
  kPass(graph);
}

template <void (*kPass)(Graph&, const Target&)>
void ForTarget(Graph& graph, const Settings& settings) {
  kPass(graph, settings.target);
}

using enum Pass::When;

constexpr Pass kPasses[] = {
    {"share-work", kOptimizing, Plain<ShareWork>},
    {"remove-unused", kOptimizing, Plain<RemoveUnused>},  // The next pass counts readers.
    {"narrow-updates", kOptimizing, Plain<NarrowUpdates>},
    {"trim-unread", kOptimizing, Plain<TrimUnread>},
    {"sink-broadcasts", kOptimizing, Plain<SinkBroadcasts>},
    {"hoist-invariants", kOptimizing, Plain<HoistInvariants>},
    {"donate-parameters", kOptimizing, Plain<DonateParameters>},
    {"remake-fills", kOptimizing, Plain<RemakeFills>},
    // From here on, stages take in the work of others.
    {"note-origins", kAlways, [](Graph&, const Settings& s) { s.origins.NoteUnfusedStages(); }},
    {"absorb-transposes", kOptimizing, Plain<AbsorbTransposes>},
    {"inline-maps", kAlways,
     [](Graph& graph, const Settings& s) { InlineMaps(graph, s.target, s.optimize); }},
    {"find-products", kOptimizing, Plain<FindProducts>},
    {"count-loops", kOptimizing, Plain<CountLoops>},
    {"drop-initial-values", kOptimizing, Plain<DropInitialValues>},
    {"split-axes", kOptimizing, Plain<SplitAxes>},
    {"order-nodes", kOptimizing, Plain<OrderNodes>},  // Merging and grouping follow the order.
    {"merge-stages", kOptimizing, ForTarget<MergeStages>},
    {"remove-unused", kOptimizing, Plain<RemoveUnused>},  // Stores that only a merged stage read.
    {"split-axes", kOptimizing, Plain<SplitAxes>},        // Merging brings new divisions.
    {"fuse-products", kOptimizingForCpu, Plain<FuseProducts>},
    {"fuse-sweeps", kOptimizingForGpu, ForTarget<FuseSweeps>},
    {"join-axes", kOptimizing, Plain<JoinAxes>},
    {"unroll-few-rows", kOptimizingForCpu, Plain<UnrollFewRows>},
    {"split-folds", kOptimizing, ForTarget<SplitFolds>},
    {"expand-scatters", kOptimizingForGpu, ForTarget<ExpandScatters>},
    {"order-nodes", kOptimizing, Plain<OrderNodes>},  // Brings the new small stages together.
    {"expand-sorts", kForGpuOrOptimizing, ForTarget<ExpandSorts>},
    {"group-stages", kAlways,
     [](Graph& graph, const Settings& s) { GroupStages(graph, s.target, s.optimize); }},
    {"order-nodes", kAlways, Plain<OrderNodes>},  // A group may have passed another's reader.
    {"overlap-exchanges", kAlways, Plain<OverlapExchanges>},
    {"remove-barriers", kAlways, Plain<RemoveBarriers>},
};

bool Applies(const Pass& pass, const Settings& settings) {
  const bool is_gpu = settings.target.gpu.has_value();
  switch (pass.when) {
    case kAlways: return true;
    case kOptimizing: return settings.optimize;
    case kForGpuOrOptimizing: return is_gpu || settings.optimize;
    case kOptimizingForCpu: return settings.optimize && !is_gpu;
    case kOptimizingForGpu: return settings.optimize && is_gpu;
  }
  return false;
}

absl::Status Optimize(Graph& graph, Origins& origins, const Target& target,
                      const CompileOptions& options, Dump& dump) {
  const Settings settings{target, options.optimize, origins};
  for (const Pass& pass : kPasses) {
    if (!Applies(pass, settings)) continue;
    pass.run(graph, settings);
    TENON_RETURN_IF_ERROR(FinishStep(pass.name, graph, options, dump));
  }
  origins.NoteFinalStages();
  return absl::OkStatus();
}

bool IsMatrixStep(const Instruction& at) {
  return at.operation == Operation::kMatrixStep || at.operation == Operation::kMatrixMultiply;
}

absl::Status BuildKernels(const Graph& graph, const Origins& origins, const KernelContext& context,
                          Plan& plan, Dump& dump) {
  KernelLibrary& library = context.library;
  Labeler labeler(graph, origins, plan.labels);
  const auto kernel_for = [&](const Node& node) {
    KernelCall call;
    call.kernel = library.Add(BuildKernel(context, graph, node, call.arguments));
    call.label = labeler.ForKernel(node, library[call.kernel].symbol);
    return call;
  };
  const Target& target = context.target;
  const bool tunes_for_cpu = context.optimize && !target.gpu;
  const int cores = tunes_for_cpu ? std::min(target.cores, target.threads) : 1;
  TENON_RETURN_IF_ERROR(PlanBuffers(graph, cores, kernel_for, labeler, plan));
  if (target.gpu) TENON_RETURN_IF_ERROR(CheckBuffers(plan, *target.gpu));
  dump.Step("plan", "plan", [&] { return Print(plan); });
  if (tunes_for_cpu) CompileSteps(context, plan);
  for (int number = 0; number < library.size(); ++number) {
    const Kernel& kernel = library[number];
    const int64_t scratch_bytes = target.gpu ? 0 : kernel.scratch_bytes;
    const int64_t tasks = kernel.is_routine ? 0 : kernel.tasks;
    plan.kernels.push_back({kernel.symbol, tasks, scratch_bytes, kernel.threads, kernel.product});
    plan.has_matrix_steps |= std::ranges::any_of(kernel.instructions, IsMatrixStep);
  }
  dump.Step("loops", "kernels", [&] { return Print(library); });
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Plan> Compile(absl::string_view program, const Target& target,
                             const CompileOptions& options) {
  Dump dump(options.dump_dir);
  Plan plan;
  KernelLibrary library;
  {
    Graph graph(target.has_fma, target.has_f64);
    Origins origins(graph);
    TENON_RETURN_IF_ERROR(BuildGraph(program, target, options, graph, origins, plan, dump));
    TENON_RETURN_IF_ERROR(Optimize(graph, origins, target, options, dump));
    plan.cost = EstimateCost(graph);
    const KernelContext context{graph.scalars, target, library, options.optimize};
    TENON_RETURN_IF_ERROR(BuildKernels(graph, origins, context, plan, dump));
  }
  if (options.verify) {
    TENON_RETURN_IF_ERROR(WithContext(Verify(library), "the compiler built a broken kernel"));
  }
  TENON_ASSIGN_OR_RETURN(plan.objects,
                         GenerateCode(library, target, options.threads, options.cache));
  dump.Step("generate", "ll", [&] { return target.generator->PrintIr(library, target); });
  dump.Objects(plan.objects, target.generator->ObjectExtension());
  TENON_RETURN_IF_ERROR(dump.Close());
  return plan;
}

}  // namespace tenon
