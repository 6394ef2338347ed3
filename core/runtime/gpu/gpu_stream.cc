#include "core/runtime/gpu/gpu_stream.h"

#include <bit>
#include <functional>
#include <memory>

#include "core/base/status.h"
#include "core/runtime/gpu/event_timer.h"
#include "core/runtime/packed_transfer.h"

namespace tenon::gpu {
namespace {

// The GPU starts on a long program while the rest is gathered.
constexpr size_t kMaxBatchCommands = 128;
// Iterations of a short loop share a batch.
constexpr int64_t kMinLoopCommands = 32;

}  // namespace

absl::Status GpuStream::Launch(const Code& code, int kernel, absl::Span<void* const> arguments,
                               void* scratch) {
  if (code_ != nullptr && code_ != &code) TENON_RETURN_IF_ERROR(Flush());
  code_ = &static_cast<const GpuCode&>(code);
  const bool is_own = code_->IsOwnLaunch(kernel);
  if (!is_own && code.scratch_bytes() > 0) batch_.scratch = scratch;
  return Add({.kernel = kernel, .is_movable = is_own}, arguments);
}

absl::Status GpuStream::Copy(void* to, const void* from, int64_t bytes) {
  if (bytes == 0) return absl::OkStatus();
  return Add({.bytes = bytes, .is_movable = true}, {to, const_cast<void*>(from)});
}

// Never part of a graph, which would not hear that the peer has freed its memory.
absl::Status GpuStream::CopyFromPeer(void* to, const void* from, int64_t bytes) {
  if (bytes == 0) return absl::OkStatus();
  TENON_RETURN_IF_ERROR(Flush());
  peers_.Connect(context_);
  return IssueCopy(to, from, bytes, stream_.handle());
}

absl::Status GpuStream::Upload(void* to, const HostArray& from) {
  TENON_RETURN_IF_ERROR(Flush());
  return UploadPacked(from, [&](const char* bytes) {
    return stream_.Upload(static_cast<char*>(to), bytes, from.bytes());
  });
}

absl::Status GpuStream::Download(const HostArray& to, const void* from) {
  TENON_RETURN_IF_ERROR(Flush());
  return DownloadPacked(to, [&](char* bytes) {
    return stream_.Download(bytes, static_cast<const char*>(from), to.bytes());
  });
}

absl::Status GpuStream::Await() {
  absl::Status status = Flush();
  status.Update(stream_.Await());
  return status;
}

absl::Status GpuStream::Poll(absl::FunctionRef<absl::Status()> pause) {
  const DriverCalls& calls = context_.calls();
  TENON_RETURN_IF_ERROR(Flush());
  TENON_ASSIGN_OR_RETURN(const Owned<EventHandle> event, context_.CreateEvent());
  TENON_RETURN_IF_ERROR(context_.Record(event.get(), stream_.handle()));
  while (true) {
    const Result result = calls.query_event(event.get());
    if (result != kNotReady) return context_.CheckWait(result, "finish the GPU's work");
    TENON_RETURN_IF_ERROR(pause());
  }
}

absl::StatusOr<StreamHandle> GpuStream::Lend() {
  TENON_RETURN_IF_ERROR(Flush());
  return stream_.handle();
}

std::unique_ptr<StreamTimer> GpuStream::NewTimer() {
  return std::make_unique<EventTimer>(context_, *this);
}

absl::Status GpuStream::CopyFromPinned(void* to, const void* from, int64_t bytes) {
  TENON_RETURN_IF_ERROR(Flush());
  return bytes == 0 ? absl::OkStatus() : stream_.StartUpload(to, from, bytes);
}

absl::Status GpuStream::CopyToPinned(void* to, const void* from, int64_t bytes) {
  TENON_RETURN_IF_ERROR(Flush());
  return bytes == 0 ? absl::OkStatus() : stream_.StartDownload(to, from, bytes);
}

absl::StatusOr<intptr_t> GpuStream::NativeHandle() {
  TENON_ASSIGN_OR_RETURN(const StreamHandle handle, Lend());
  return std::bit_cast<intptr_t>(handle);
}

absl::Status GpuStream::Follow(intptr_t other) {
  return Order(std::bit_cast<StreamHandle>(other), stream_.handle());
}

absl::Status GpuStream::Precede(intptr_t other) {
  return Order(stream_.handle(), std::bit_cast<StreamHandle>(other));
}

// The driver keeps the wait after its event is destroyed.
absl::Status GpuStream::Order(StreamHandle first, StreamHandle second) {
  TENON_RETURN_IF_ERROR(Flush());
  if (first == second) return absl::OkStatus();
  TENON_ASSIGN_OR_RETURN(const Owned<EventHandle> event, context_.CreateEvent());
  TENON_RETURN_IF_ERROR(context_.Record(event.get(), first));
  return context_.Check(context_.calls().follow_event(second, event.get(), 0),
                        "make one stream wait for another");
}

// Batches that start where an iteration does are the same each time round.
absl::Status GpuStream::EndIteration() {
  return commands_since_flush_ >= kMinLoopCommands ? Flush() : absl::OkStatus();
}

absl::Status GpuStream::Flush() {
  commands_since_flush_ = 0;
  return Submit();
}

absl::Status GpuStream::Add(Command command, absl::Span<void* const> addresses) {
  command.first_address = static_cast<int>(batch_.addresses.size());
  command.address_count = static_cast<int>(addresses.size());
  batch_.commands.push_back(command);
  batch_.addresses.insert(batch_.addresses.end(), addresses.begin(), addresses.end());
  ++commands_since_flush_;
  return batch_.commands.size() < kMaxBatchCommands ? absl::OkStatus() : Submit();
}

absl::Status GpuStream::Submit() {
  CommandGraph graph;
  if (code_ != nullptr && context_.calls().begin_capture != nullptr) {
    const auto issue = std::bind_front(&GpuStream::Issue, this);
    const auto move = std::bind_front(&GpuStream::Move, this);
    TENON_ASSIGN_OR_RETURN(graph,
                           code_->graphs().Replay({batch_, issue, move}, frees_, stream_.handle()));
  }
  if (graph != nullptr) {
    launched_graphs_.insert(graph);
  } else {
    for (const Command& command : batch_.commands) {
      TENON_RETURN_IF_ERROR(Issue(command, stream_.handle()));
    }
  }
  batch_.commands.clear();
  batch_.addresses.clear();
  batch_.scratch = nullptr;
  return absl::OkStatus();
}

absl::Status GpuStream::Issue(const Command& command, StreamHandle stream) {
  const absl::Span<void* const> addresses = batch_.AddressesOf(command);
  if (command.kernel == Command::kCopy) {
    return IssueCopy(addresses[0], addresses[1], command.bytes, stream);
  }
  return code_->Launch(command.kernel, addresses, batch_.scratch, stream);
}

Result GpuStream::Move(const Command& command, GraphExecHandle graph, NodeHandle node) {
  const absl::Span<void* const> addresses = batch_.AddressesOf(command);
  if (command.kernel == Command::kCopy) {
    return context_.ChangeCopy(graph, node, addresses[0], addresses[1], command.bytes);
  }
  return code_->ChangeNode(graph, node, command.kernel, addresses);
}

absl::Status GpuStream::IssueCopy(void* to, const void* from, int64_t bytes, StreamHandle stream) {
  return context_.Check(context_.calls().copy(to, from, bytes, stream), "copy on the GPU");
}

}  // namespace tenon::gpu
