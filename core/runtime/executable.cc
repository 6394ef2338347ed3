#include "core/runtime/executable.h"

#include <algorithm>
#include <list>
#include <optional>
#include <utility>
#include <variant>

#include "core/base/status.h"
#include "core/runtime/collectives/communicator.h"
#include "core/runtime/exception.h"
#include "core/runtime/external/context.h"
#include "core/runtime/external/host_function.h"
#include "core/runtime/pinned_staging.h"
#include "core/runtime/profile.h"
#include "core/runtime/trace.h"
#include "core/runtime/transfer.h"
#include "core/runtime/walker.h"

namespace tenon {
namespace {

// Up to here, waking the queue's thread and being woken by it is a large part of the time.
constexpr int64_t kMaxSmallWork = int64_t{1} << 22;
// Bounds the depth of calls, and so what a small plan needs of the host's stack.
constexpr size_t kMaxSmallFunctions = 64;
// Up to here, a program takes about as long as copying its arguments from the host would have.
constexpr int64_t kMaxWorkPerBorrowedByte = 16;

using Addresses = absl::InlinedVector<void*, 16>;

absl::Status CheckDonatedOnce(int index, absl::Span<Buffer* const> buffers) {
  for (int other = 0; other < buffers.size(); ++other) {
    if (other == index || buffers[other] != buffers[index]) continue;
    return Invalid(
        "argument %d is donated, and the same buffer is also passed as argument %d. Pass a copy "
        "as one of them, or do not donate it.",
        index, other);
  }
  return absl::OkStatus();
}

// TorchTPU and GoMLX pass a tensor<1xi64> for a tensor<i64>. The elements lie in the same order.
bool DifferOnlyInUnitAxes(Shape a, Shape b) {
  for (Dims* dims : {&a.dims, &b.dims}) {
    dims->erase(std::remove(dims->begin(), dims->end(), 1), dims->end());
  }
  return a == b;
}

bool IsSubmitted(const Hold& hold) { return hold.ready().submitted().IsReady(); }

std::vector<Event> PendingEvents(const Holds& holds) {
  std::vector<Event> events;
  for (const Hold& hold : holds) {
    const Event& event = hold.ready().submitted();
    if (!event.IsReady() && std::ranges::count(events, event) == 0) events.push_back(event);
  }
  return events;
}

// Whether the host can submit it without reading from the device.
bool IsStraightLine(const PlanFunction& function) {
  return std::ranges::all_of(function.steps, [](const Step& step) {
    return std::holds_alternative<LaunchStep>(step.action) ||
           std::holds_alternative<CopyStep>(step.action) ||
           std::holds_alternative<CallStep>(step.action);
  });
}

// Queues a job that only submits work. If that fails, so does `done`.
void PushSubmission(WorkQueue& queue, Job job, const Event& done) {
  const Event& submitted = done.submitted();
  submitted.OnReady([done](const absl::Status& status) {
    if (!status.ok()) done.Set(status);
  });
  try {
    queue.Push(std::move(job), submitted);
  } catch (...) {
    submitted.Set(CurrentExceptionStatus());  // Or each event would keep the other alive.
    throw;
  }
}

ProfileKey HolderOf(const Plan& plan, const std::string& kind, std::optional<int> label) {
  if (!label || plan.labels[*label].name.empty()) return {plan.name, kind};
  return {plan.name, kind + " of " + plan.labels[*label].name, plan.labels[*label].source};
}

// Tells the profile what an execution holds. Returns the charges that end with it.
std::list<MemoryCharge> ChargeMemory(const Plan& plan, const Blocks& results,
                                     int64_t temporary_bytes) {
  for (int i = 0; i < results.size(); ++i) {
    results[i]->ChargeTo(HolderOf(plan, "results", plan.results[i].label));
  }
  std::list<MemoryCharge> charges;
  for (const auto& [label, bytes] : plan.temporaries) {
    charges.emplace_back(HolderOf(plan, "temporaries", label), bytes);
    temporary_bytes -= bytes;
  }
  charges.emplace_back(ProfileKey{plan.name, "other temporaries, and scratch"}, temporary_bytes);
  return charges;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Executable>> Executable::Load(std::shared_ptr<const Plan> plan,
                                                             std::shared_ptr<LocalDevice> device) {
  absl::StatusOr<std::unique_ptr<Code>> loaded = device->device().Load(*plan);
  if (absl::IsResourceExhausted(loaded.status())) {
    device->allocator().EmptyCache();
    loaded = device->device().Load(*plan);
  }
  TENON_ASSIGN_OR_RETURN(std::unique_ptr<Code> code, std::move(loaded));
  std::shared_ptr<Executable> executable(
      new Executable(std::move(plan), std::move(device), std::move(code)));
  for (const ExternalCall& call : executable->plan_->external_calls) {
    TENON_ASSIGN_OR_RETURN(executable->callees_.emplace_back(), Bind(call, *executable->device_));
  }
  return executable;
}

Executable::Executable(std::shared_ptr<const Plan> plan, std::shared_ptr<LocalDevice> device,
                       std::unique_ptr<Code> code)
    : plan_(std::move(plan)),
      device_(std::move(device)),
      code_(std::move(code)),
      arena_bytes_(RoundUp(plan_->functions.front().arena_bytes, kBufferAlignment)),
      temporary_bytes_(arena_bytes_ + code_->scratch_bytes()),
      has_donation_(std::ranges::any_of(plan_->parameters, &PlanParameter::donated)),
      has_exchanges_(
          std::ranges::any_of(plan_->external_calls,
                              [](const ExternalCall& call) { return call.exchange.has_value(); })),
      has_callbacks_(std::ranges::any_of(plan_->external_calls, IsHostTransfer)),
      has_dense_parameters_(std::ranges::any_of(
          plan_->parameters,
          [](const PlanParameter& one) { return DenseFormOf(one.shape).has_value(); })),
      is_asynchronous_(device_->device().info().is_asynchronous),
      waits_for_stream_(is_asynchronous_ &&
                        !std::ranges::all_of(plan_->functions, IsStraightLine)) {
  for (const PlanResult& result : plan_->results)
    result_bytes_.push_back(StoredBytes(result.shape));
}

absl::StatusOr<Hold> Executable::CheckArgument(int index, const Buffer* buffer) const {
  if (buffer == nullptr) return Invalid("argument %d is null", index);
  const Shape& expected = plan_->parameters[index].shape;
  if (buffer->shape() != expected && !DifferOnlyInUnitAxes(buffer->shape(), expected)) {
    return Invalid("argument %d is %s, but %s takes %s", index, ToString(buffer->shape()),
                   plan_->name, ToString(expected));
  }
  absl::StatusOr<Hold> hold = buffer->Acquire();
  if (!hold.ok()) return WithContext(hold.status(), Format("argument %d", index));
  const LocalDevice& device = hold->block()->device();
  if (&device != device_.get()) {
    return Invalid("argument %d is on device %s%s, but %s runs on device %s. Copy it there first.",
                   index, device.name(),
                   device.name() == device_->name() ? " of another client" : "", plan_->name,
                   device_->name());
  }
  return hold;
}

absl::StatusOr<Arguments> Executable::Check(absl::Span<Buffer* const> buffers,
                                            absl::Span<const int64_t> not_donated,
                                            Route route) const {
  const int count = plan_->parameters.size();
  if (buffers.size() != count) {
    return Invalid("%s takes %d argument%s, but got %d", plan_->name, count, count == 1 ? "" : "s",
                   buffers.size());
  }
  if (has_exchanges_ && IsNested(route)) {
    return Invalid("%s has collectives, so it cannot run inside a callback from device %s",
                   plan_->name, device_->name());
  }
  Arguments arguments;
  arguments.route = route;
  arguments.holds.reserve(count);
  for (int i = 0; i < count; ++i) {
    TENON_ASSIGN_OR_RETURN(Hold hold, CheckArgument(i, buffers[i]));
    arguments.holds.push_back(std::move(hold));
  }
  if (!has_donation_) return arguments;

  for (int i = 0; i < count; ++i) {
    arguments.donated.push_back(plan_->parameters[i].donated ? buffers[i] : nullptr);
  }
  for (const int64_t i : not_donated) {
    if (i >= 0 && i < count) arguments.donated[i] = nullptr;
  }
  for (int i = 0; i < count; ++i) {
    if (arguments.donated[i] == nullptr || arguments.holds[i].IsOnlyPin()) continue;
    TENON_RETURN_IF_ERROR(CheckDonatedOnce(i, buffers));
  }
  return arguments;
}

Execution Executable::Start(Arguments arguments) const {
  for (Buffer*& buffer : arguments.donated) {
    if (buffer != nullptr && !buffer->Delete()) buffer = nullptr;
  }
  try {
    return Dispatch(arguments);
  } catch (...) {
    for (int i = 0; i < arguments.donated.size(); ++i) {
      const Hold& hold = arguments.holds[i];
      if (arguments.donated[i] != nullptr) arguments.donated[i]->Fill({hold.block(), hold.ready()});
    }
    throw;
  }
}

// Whether the host has supplied a byte for each element of an array that programs take densely.
bool Executable::NeedsDenseCopy(int index, const Hold& hold) const {
  return has_dense_parameters_ && !hold.block()->dense_form() &&
         DenseFormOf(plan_->parameters[index].shape);
}

// Fills `holds` with the arguments, or with such copies of them.
absl::Status Executable::UseDenseCopies(const Holds& arguments, Holds& holds) const {
  for (int i = 0; i < arguments.size(); ++i) {
    const Hold& hold = arguments[i];
    if (!NeedsDenseCopy(i, hold)) {
      holds.push_back(hold.ForQueuedJob());
      continue;
    }
    const auto make = [&] { return CopyAsDense(hold, plan_->parameters[i].shape); };
    TENON_ASSIGN_OR_RETURN(std::shared_ptr<MemoryBlock> copy, hold.block()->DenseCopy(make));
    holds.emplace_back(std::move(copy), Event());
  }
  return absl::OkStatus();
}

WorkQueue& Executable::QueueOf(Route route) const {
  return route == Route::kCallbackQueue ? device_->callback_queue() : device_->queue();
}

void Executable::WaitForRoom(Route route) const {
  QueueOf(route).WaitForRoom(device_->most_queued_bytes());
  if (is_asynchronous_) device_->fence_queue().WaitForRoom(INT64_MAX);
}

bool Executable::IsNested(Route route) const {
  return device_->queue().IsCalledFromJob() || QueueOf(route).IsCalledFromJob();
}

// A host's copy of an array, such as jnp.array(x), is a program on borrowed memory. It counts as
// short at any size, so that the host may change the original as soon as it is started.
bool Executable::IsShort(const Holds& holds) const {
  if (has_exchanges_ || has_callbacks_ || waits_for_stream_) return false;
  if (plan_->functions.size() > kMaxSmallFunctions) return false;
  if (plan_->work <= kMaxSmallWork) return true;
  int64_t borrowed_bytes = 0;
  for (int i = 0; i < holds.size(); ++i) {
    if (holds[i].block()->is_borrowed()) borrowed_bytes += ByteSize(plan_->parameters[i].shape);
  }
  return plan_->work / kMaxWorkPerBorrowedByte <= borrowed_bytes;
}

// For the same reason, such a program waits for uploads that are still reading the host's arrays.
void Executable::AwaitUploadsIfItOnlyCopies(const Holds& holds) const {
  int64_t uploading_bytes = 0;
  for (int i = 0; i < holds.size(); ++i) {
    if (holds[i].block()->is_uploading()) uploading_bytes += ByteSize(plan_->parameters[i].shape);
  }
  if (plan_->work / kMaxWorkPerBorrowedByte > uploading_bytes) return;
  for (const Hold& hold : holds) {
    if (hold.block()->is_uploading()) hold.ready().submitted().Await().IgnoreError();
  }
}

// Throws only before it has run or queued anything.
Execution Executable::Dispatch(Arguments& arguments) const {
  const Holds& holds = arguments.holds;
  if (is_asynchronous_) AwaitUploadsIfItOnlyCopies(holds);
  WorkQueue& queue = device_->queue();
  // Such a run overtakes the queued jobs, which may have yet to read what it was donated.
  const bool is_nested = IsNested(arguments.route);
  Execution execution;
  execution.results.reserve(result_bytes_.size());
  bool overwrites = false;
  for (int i = 0; i < result_bytes_.size(); ++i) {
    const std::optional<int> donor = plan_->results[i].donor;
    const Side side = device_->SideOf(plan_->results[i].memory);
    // A deleted buffer gains no reader, so memory without another pin now is ours to overwrite.
    const bool in_place =
        donor && arguments.donated[*donor] != nullptr && holds[*donor].IsOnlyPin() && !is_nested &&
        holds[*donor].block()->side() == side && !NeedsDenseCopy(*donor, holds[*donor]);
    execution.results.push_back(
        in_place ? holds[*donor].block()
                 : std::make_shared<MemoryBlock>(device_, plan_->results[i].shape, side));
    overwrites |= in_place;
  }

  if (is_nested || arguments.route == Route::kCaller) {
    if (overwrites) queue.WhenIdle().Await().IgnoreError();
    execution.done = RunHere(arguments, execution.results);
  } else if (IsShort(holds) && std::ranges::all_of(holds, IsSubmitted) &&
             (!overwrites || queue.IsIdle())) {
    execution.done = RunHere(arguments, execution.results);
  } else {
    execution.done = Enqueue(arguments, execution.results, overwrites);
  }
  return execution;
}

Event Executable::RunHere(const Arguments& arguments, const Blocks& results) const {
  Event done;
  absl::Status status = CatchExceptions([&] {
    if (is_asynchronous_) {
      device_->fence_queue().WaitForRoom(INT64_MAX);
      done = Event::Pending(/*submitted=*/Event());
    }
    MemoryBlock temporary(device_, temporary_bytes_, Lifetime::kTemporary);
    device_->WaitForMemory();
    return Run(arguments.holds, results, temporary, arguments.context.get(), done);
  });
  return status.ok() ? done : Event::Finished(std::move(status));
}

Event Executable::Enqueue(Arguments& arguments, const Blocks& results, bool overwrites) const {
  const bool is_beside = arguments.route == Route::kCallbackQueue;
  Job job{.prerequisites = PendingEvents(arguments.holds),
          .may_overtake = !overwrites && !has_exchanges_ && !has_callbacks_};
  if (is_beside && overwrites) job.prerequisites.push_back(device_->queue().WhenIdle());

  Holds queued;
  queued.reserve(arguments.holds.size());
  for (int i = 0; i < arguments.holds.size(); ++i) {
    const Hold& hold = arguments.holds[i];
    // A later donation waits for the device's queue, but not for what runs beside it.
    const bool pins = is_beside && std::ranges::count(results, hold.block()) == 0;
    queued.push_back(pins ? Hold(hold.block(), hold.ready()) : hold.ForQueuedJob());
    if (hold.block()->IsNewToQueues() && IsSubmitted(hold)) {
      job.held_bytes += ByteSize(plan_->parameters[i].shape);
    }
  }
  Event done = is_asynchronous_ ? Event::Pending(/*submitted=*/Event::Pending()) : Event::Pending();
  job.run =
      [self = shared_from_this(), queued = std::move(queued), results, done,
       temporary = std::make_unique<MemoryBlock>(device_, temporary_bytes_, Lifetime::kTemporary),
       context = std::move(arguments.context), expected = IsProfiling() ? ExpectRun() : nullptr] {
        absl::Status status = CatchExceptions(
            [&] { return self->Run(queued, results, *temporary, context.get(), done); });
        if (self->has_exchanges_) context->communicator->Leave(status);
        return status;
      };
  if (!has_exchanges_) WaitForRoom(arguments.route);
  if (!is_asynchronous_) return QueueOf(arguments.route).Push(std::move(job), done);
  PushSubmission(QueueOf(arguments.route), std::move(job), done);
  return done;
}

absl::Status Executable::Run(const Holds& given, const Blocks& results, MemoryBlock& temporary,
                             const CallContext* context, const Event& done) const {
  Holds with_copies;
  if (has_dense_parameters_) TENON_RETURN_IF_ERROR(UseDenseCopies(given, with_copies));
  const Holds& arguments = has_dense_parameters_ ? with_copies : given;
  TENON_ASSIGN_OR_RETURN(const Fence fence, SubmitSteps(arguments, results, temporary, context));
  if (!is_asynchronous_) return absl::OkStatus();
  for (const Hold& argument : arguments) argument.block()->UseUntil(fence);
  for (const std::shared_ptr<MemoryBlock>& result : results) result->UseUntil(fence);
  temporary.UseUntil(fence);
  absl::Status status = CatchExceptions([&] { return Retire(fence, arguments, done); });
  if (!status.ok()) device_->device().Await(fence).IgnoreError();
  return status;
}

// The code and borrowed memory cannot be freed in the stream's order, so they last until the fence.
absl::Status Executable::Retire(Fence fence, const Holds& arguments, const Event& done) const {
  Blocks borrowed;
  for (const Hold& argument : arguments) {
    if (argument.block()->is_borrowed()) borrowed.push_back(argument.block());
  }
  Job job{.prerequisites = {done.submitted()}, .may_overtake = true};
  job.run = [self = shared_from_this(), borrowed = std::move(borrowed), fence] {
    return self->device_->device().Await(fence);
  };
  device_->fence_queue().Push(std::move(job), done);
  return absl::OkStatus();
}

absl::StatusOr<Fence> Executable::SubmitSteps(const Holds& arguments, const Blocks& results,
                                              MemoryBlock& temporary,
                                              const CallContext* context) const {
  PinnedStaging staging(device_);
  Addresses from(arguments.size());
  for (int i = 0; i < arguments.size(); ++i) {
    TENON_ASSIGN_OR_RETURN(from[i], arguments[i].AwaitSubmitted());
    if (arguments[i].block()->side() == Side::kDevice) continue;
    TENON_ASSIGN_OR_RETURN(from[i],
                           staging.AddArgument(from[i], StoredBytes(plan_->parameters[i].shape)));
  }
  Addresses to(results.size());
  for (int i = 0; i < results.size(); ++i) {
    TENON_ASSIGN_OR_RETURN(to[i], results[i]->Address(Writer::kComputeStream));
    if (results[i]->side() == Side::kDevice) continue;
    const std::optional<int> donor = plan_->results[i].donor;
    const bool is_donor_staged = donor && arguments[*donor].block()->side() == Side::kHost;
    TENON_ASSIGN_OR_RETURN(to[i], staging.AddResult(to[i], result_bytes_[i],
                                                    is_donor_staged ? from[*donor] : nullptr));
  }
  char* arena = nullptr;
  if (temporary_bytes_ > 0) {
    TENON_ASSIGN_OR_RETURN(void* address, temporary.Address(Writer::kComputeStream));
    arena = static_cast<char*>(address);
  }

  std::list<MemoryCharge> charges;
  if (IsProfiling()) charges = ChargeMemory(*plan_, results, temporary_bytes_);
  const TraceSpan span(plan_->name);
  absl::StatusOr<Fence> fence = device_->device().Submit([&](Stream& stream) {
    TENON_RETURN_IF_ERROR(staging.CopyArguments(stream));
    for (int i = 0; i < results.size(); ++i) {
      const std::optional<int> donor = plan_->results[i].donor;
      if (!donor || to[i] == from[*donor]) continue;
      TENON_RETURN_IF_ERROR(stream.Copy(to[i], from[*donor], result_bytes_[i]));
    }
    TENON_RETURN_IF_ERROR(Walk(*plan_, *code_, {from.data(), to.data(), arena},
                               arena + arena_bytes_, stream, {callees_, context}));
    return staging.CopyResults(stream);
  });
  if (fence.ok()) staging.UseUntil(*fence);
  return fence;
}

}  // namespace tenon
