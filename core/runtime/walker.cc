#include "core/runtime/walker.h"

#include <cstdint>
#include <cstring>
#include <optional>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/base/status.h"
#include "core/runtime/collectives/communicator.h"
#include "core/runtime/external/context.h"
#include "core/runtime/profile.h"
#include "core/runtime/step_timer.h"
#include "core/runtime/trace.h"

namespace tenon {
namespace {

class Walker {
 public:
  Walker(const Plan& plan, const Code& code, void* scratch, Stream& stream,
         const Externals& externals)
      : plan_(plan),
        code_(code),
        constants_(code.constants()),
        scratch_(scratch),
        stream_(stream),
        externals_(externals) {}

  absl::Status RunEntry(const Frame& frame) {
    const Steps& steps = plan_.functions.front().steps;
    if (!IsTracing() && !IsProfiling()) return Run(steps, frame);
    timer_.emplace(plan_, stream_);
    absl::Status status = Run(steps, frame);
    status.Update(timer_->Finish());
    return status;
  }

 private:
  absl::Status Run(const Steps& steps, const Frame& frame) {
    for (const Step& step : steps) {
      TENON_RETURN_IF_ERROR(timer_ && step.label ? Watch(step, frame) : Run(step, frame));
    }
    return absl::OkStatus();
  }

  absl::Status Run(const Step& step, const Frame& frame) {
    return std::visit([&](const auto& action) { return Run(action, frame); }, step.action);
  }

  absl::Status Watch(const Step& step, const Frame& frame) {
    return timer_->Time(*step.label, [&] { return Run(step, frame); });
  }

  absl::Status Run(const LaunchStep& launch, const Frame& frame) {
    arguments_.resize(launch.arguments.size());
    Resolve(launch.arguments, frame, arguments_.data());
    return stream_.Launch(code_, launch.kernel, arguments_, scratch_);
  }

  absl::Status Run(const CopyStep& copy, const Frame& frame) {
    return stream_.Copy(Resolve(copy.to, frame), Resolve(copy.from, frame), copy.bytes);
  }

  absl::Status Run(const CallStep& call, const Frame& frame) {
    std::vector<void*> addresses(call.parameters.size() + call.results.size());
    void** results = addresses.data() + call.parameters.size();
    Resolve(call.parameters, frame, addresses.data());
    Resolve(call.results, frame, results);
    return Run(plan_.functions[call.function].steps,
               {addresses.data(), results, frame.arena + call.arena_offset});
  }

  absl::Status Run(const WhileStep& loop, const Frame& frame) {
    if (loop.whole && !timer_) return Run(*loop.whole, frame);
    while (true) {
      TENON_RETURN_IF_ERROR(Run(loop.condition, frame));
      uint8_t predicate = 0;
      TENON_RETURN_IF_ERROR(Read(predicate, loop.predicate, frame));
      if (predicate == 0) return absl::OkStatus();
      TENON_RETURN_IF_ERROR(Run(loop.body, frame));
    }
  }

  absl::Status Run(const RepeatStep& loop, const Frame& frame) {
    if (loop.whole && !timer_) return Run(*loop.whole, frame);
    int64_t count = 0;
    if (loop.count.space == Place::Space::kConstant) {
      std::memcpy(&count, plan_.constants[loop.count.index].data(), sizeof count);
    } else {
      TENON_RETURN_IF_ERROR(Read(count, loop.count, frame));
    }
    for (int64_t i = 0; i < count; ++i) {
      TENON_RETURN_IF_ERROR(Run(loop.body, frame));
      TENON_RETURN_IF_ERROR(stream_.EndIteration());
    }
    return absl::OkStatus();
  }

  absl::Status Run(const SideBySideStep& batch, const Frame& frame) {
    return batch.whole && !timer_ ? Run(*batch.whole, frame) : Run(batch.launches, frame);
  }

  absl::Status Run(const CaseStep& choice, const Frame& frame) {
    uint32_t index = 0;  // Unsigned, so that a negative index is out of range too.
    TENON_RETURN_IF_ERROR(Read(index, choice.index, frame));
    return Run(index < choice.branches.size() ? choice.branches[index] : choice.branches.back(),
               frame);
  }

  absl::Status Run(const ExternalStep& call, const Frame& frame) {
    const ExternalCall& external = plan_.external_calls[call.call];
    const size_t operands = call.operands.size();
    arguments_.resize(operands + call.results.size());
    Resolve(call.operands, frame, arguments_.data());
    Resolve(call.results, frame, arguments_.data() + operands);
    const absl::Span<void* const> all = arguments_;
    const absl::Status status = externals_.callees[call.call]->Call(
        {all.first(operands), all.subspan(operands), stream_, *externals_.context});
    return WithContext(status, external.origin);
  }

  absl::Status Run(const AwaitStep& await, const Frame&) {
    TENON_RETURN_IF_ERROR(stream_.Flush());
    return externals_.context->communicator->Await(await.pending);
  }

  template <typename T>
  absl::Status Read(T& value, const Place& place, const Frame& frame) {
    return stream_.Download({&value, sizeof value}, Resolve(place, frame));
  }

  void* Resolve(const Place& place, const Frame& frame) const {
    switch (place.space) {
      case Place::Space::kParameter: return frame.parameters[place.index];
      case Place::Space::kResult: return frame.results[place.index];
      case Place::Space::kConstant: return constants_[place.index];
      case Place::Space::kArena: break;
    }
    return frame.arena + place.index;
  }

  void Resolve(const std::vector<Place>& places, const Frame& frame, void** addresses) const {
    for (const Place& place : places) *addresses++ = Resolve(place, frame);
  }

  const Plan& plan_;
  const Code& code_;
  const absl::Span<void* const> constants_;
  void* const scratch_;
  Stream& stream_;
  const Externals& externals_;
  std::optional<StepTimer> timer_;  // While a trace or a profile is running.
  absl::InlinedVector<void*, 32> arguments_;
};

}  // namespace

absl::Status Walk(const Plan& plan, const Code& code, const Frame& frame, void* scratch,
                  Stream& stream, const Externals& externals) {
  return Walker(plan, code, scratch, stream, externals).RunEntry(frame);
}

}  // namespace tenon
