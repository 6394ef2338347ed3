#include "core/compiler/kernel/cpu/native_loops.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/compiler/kernel/cpu/side_by_side.h"
#include "core/compiler/kernel/kernel_builder.h"

namespace tenon {
namespace {

// The kernel of each function that a loop calls, in terms of that function's own places.
using NativeFunctions = std::map<int, LaunchStep>;

// Writes steps into one kernel. Its buffers are the places that they use, with the arena as one.
class StepEmitter {
 public:
  StepEmitter(const KernelContext& context, const Plan& plan, NativeFunctions& functions)
      : builder_(context), plan_(plan), functions_(functions) {}

  LaunchStep Compile(absl::Span<const Step> steps) && {
    Emit(steps);
    LaunchStep launch;
    for (TensorId buffer : builder_.arguments()) launch.arguments.push_back(places_[buffer]);
    KernelLibrary& library = builder_.context().library;
    launch.kernel = library.Add(std::move(builder_).Finish());
    return launch;
  }

 private:
  // The buffer that holds `place`, and the byte offset into it.
  std::pair<TensorId, int64_t> Locate(Place place) {
    const int64_t offset = place.space == Place::Space::kArena ? std::exchange(place.index, 0) : 0;
    const auto [entry, is_new] = buffers_.try_emplace(place, places_.size());
    if (is_new) places_.push_back(place);
    return {entry->second, offset};
  }

  Value AddressOf(Place place) {
    const auto [buffer, offset] = Locate(place);
    return builder_.AddressOf(ScalarType::kI8, buffer, builder_.scalars().Index(offset));
  }

  Scalar Read(ScalarType type, Place place) {
    const auto [buffer, offset] = Locate(place);
    return builder_.LoadNow(type, buffer, builder_.scalars().Index(offset / ByteSize(type)));
  }

  void Emit(absl::Span<const Step> steps) {
    for (const Step& step : steps) std::visit([&](const auto& s) { EmitStep(s); }, step.action);
  }

  void EmitStep(const LaunchStep& launch) {
    Values buffers;
    for (Place place : launch.arguments) buffers.push_back(AddressOf(place));
    builder_.Launch(launch.kernel, std::move(buffers));
  }

  void EmitStep(const CopyStep& copy) {
    const Value to = AddressOf(copy.to);
    builder_.Copy(to, AddressOf(copy.from), copy.bytes);
  }

  void EmitStep(const CallStep& call) {
    if (!functions_.contains(call.function)) {
      functions_[call.function] = StepEmitter(builder_.context(), plan_, functions_)
                                      .Compile(plan_.functions[call.function].steps);
    }
    LaunchStep launch = functions_[call.function];
    for (Place& place : launch.arguments) {
      switch (place.space) {
        case Place::Space::kParameter: place = call.parameters[place.index]; break;
        case Place::Space::kResult: place = call.results[place.index]; break;
        case Place::Space::kArena: place.index = call.arena_offset; break;
        case Place::Space::kConstant: break;
      }
    }
    EmitStep(launch);
  }

  void EmitStep(const WhileStep& loop) {
    if (loop.whole) return EmitStep(*loop.whole);
    builder_.While(
        [&] {
          Emit(loop.condition);
          return Read(ScalarType::kBool, loop.predicate);
        },
        [&] { Emit(loop.body); });
  }

  void EmitStep(const RepeatStep& loop) {
    if (loop.whole) return EmitStep(*loop.whole);
    const Scalar count = AssumeIndex(Read(ScalarType::kI64, loop.count), {0, INT64_MAX});
    builder_.For(count, [&](Scalar) { Emit(loop.body); });
  }

  void EmitStep(const SideBySideStep& batch) {
    batch.whole ? EmitStep(*batch.whole) : Emit(batch.launches);
  }

  void EmitStep(const CaseStep& choice) {
    const Scalar branch = MinU(Read(ScalarType::kI32, choice.index), choice.branches.size() - 1);
    for (size_t i = 0; i < choice.branches.size(); ++i) {
      builder_.If(Eq(branch, i), [&] { Emit(choice.branches[i]); });
    }
  }

  // Steps that hold one are left to the runtime.
  static void EmitStep(const ExternalStep&) {}
  static void EmitStep(const AwaitStep&) {}

  KernelBuilder builder_;
  const Plan& plan_;
  NativeFunctions& functions_;
  std::map<Place, TensorId> buffers_;
  std::vector<Place> places_;  // By buffer.
};

std::vector<Steps*> InnerSteps(Step& step) {
  if (auto* loop = std::get_if<WhileStep>(&step.action)) return {&loop->condition, &loop->body};
  if (auto* loop = std::get_if<RepeatStep>(&step.action)) return {&loop->body};
  std::vector<Steps*> branches;
  if (auto* choice = std::get_if<CaseStep>(&step.action)) {
    for (Steps& branch : choice->branches) branches.push_back(&branch);
  }
  return branches;
}

// Whether the step makes an external call. `seen` has the functions that have been searched.
bool CallsOut(Plan& plan, Step& step, std::set<int>& seen) {
  std::vector<Steps*> inner = InnerSteps(step);
  const auto* call = std::get_if<CallStep>(&step.action);
  if (call != nullptr && seen.insert(call->function).second) {
    inner.push_back(&plan.functions[call->function].steps);
  }
  for (Steps* steps : inner) {
    if (std::ranges::any_of(*steps, [&](Step& s) { return CallsOut(plan, s, seen); })) return true;
  }
  return std::holds_alternative<ExternalStep>(step.action);
}

// Null unless the step is a loop.
std::optional<LaunchStep>* WholeLoop(Step& step) {
  if (auto* loop = std::get_if<WhileStep>(&step.action)) return &loop->whole;
  auto* loop = std::get_if<RepeatStep>(&step.action);
  return loop != nullptr ? &loop->whole : nullptr;
}

void CompileOuterLoops(const KernelContext& context, Plan& plan, NativeFunctions& functions,
                       Steps& steps) {
  for (Step& step : steps) {
    std::optional<LaunchStep>* whole = WholeLoop(step);
    if (std::set<int> seen; whole != nullptr && !CallsOut(plan, step, seen)) {
      *whole = StepEmitter(context, plan, functions).Compile({&step, 1});
      continue;
    }
    for (Steps* inner : InnerSteps(step)) CompileOuterLoops(context, plan, functions, *inner);
  }
}

void JoinBatches(const KernelContext& context, Steps& steps) {
  for (Step& step : steps) {
    if (auto* batch = std::get_if<SideBySideStep>(&step.action)) {
      batch->whole = JoinLaunches(context, batch->launches);
    }
    for (Steps* inner : InnerSteps(step)) JoinBatches(context, *inner);
  }
}

}  // namespace

void CompileSteps(const KernelContext& context, Plan& plan) {
  for (PlanFunction& function : plan.functions) JoinBatches(context, function.steps);
  NativeFunctions functions;
  for (PlanFunction& function : plan.functions) {
    CompileOuterLoops(context, plan, functions, function.steps);
  }
}

}  // namespace tenon
