#include "core/runtime/gpu/gpu_stream.h"

#include <memory>

#include "core/base/status.h"

namespace tenon::gpu {
namespace {

// The GPU starts on a long program while the rest is gathered, and the parts of it that touch only
// temporaries replay even when its arguments have moved.
constexpr size_t kMaxBatchCommands = 128;
// Iterations of a short loop share a batch.
constexpr int64_t kMinLoopCommands = 32;

}  // namespace

absl::Status GpuStream::Launch(const Code& code, int kernel, absl::Span<void* const> arguments,
                               void* scratch) {
  if (code_ != nullptr && code_ != &code) TENON_RETURN_IF_ERROR(Flush());
  code_ = &static_cast<const GpuCode&>(code);
  batch_.scratch = code.scratch_bytes() > 0 ? scratch : nullptr;
  return Add(kernel, arguments, 0);
}

absl::Status GpuStream::Copy(void* to, const void* from, int64_t bytes) {
  if (bytes == 0) return absl::OkStatus();
  return Add(Command::kCopy, {to, const_cast<void*>(from)}, bytes);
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
  std::unique_ptr<char[]> packed;
  if (!from.IsRowMajor()) {
    packed = std::make_unique_for_overwrite<char[]>(from.bytes());
    Pack(packed.get(), from);
  }
  return stream_.Upload(static_cast<char*>(to),
                        packed ? packed.get() : static_cast<char*>(from.data), from.bytes());
}

absl::Status GpuStream::Download(const HostArray& to, const void* from) {
  TENON_RETURN_IF_ERROR(Flush());
  const auto* source = static_cast<const char*>(from);
  if (to.IsRowMajor()) return stream_.Download(static_cast<char*>(to.data), source, to.bytes());
  const auto packed = std::make_unique_for_overwrite<char[]>(to.bytes());
  TENON_RETURN_IF_ERROR(stream_.Download(packed.get(), source, to.bytes()));
  Unpack(to, packed.get());
  return absl::OkStatus();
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
  TENON_RETURN_IF_ERROR(
      context_.Check(calls.record_event(event.get(), stream_.handle()), "record an event"));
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

// Batches that start where an iteration does are the same each time round.
absl::Status GpuStream::EndIteration() {
  return commands_since_flush_ >= kMinLoopCommands ? Flush() : absl::OkStatus();
}

absl::Status GpuStream::Flush() {
  commands_since_flush_ = 0;
  return Submit();
}

absl::Status GpuStream::Add(int kernel, absl::Span<void* const> addresses, int64_t bytes) {
  batch_.commands.push_back({kernel, static_cast<int>(addresses.size()), bytes});
  batch_.addresses.insert(batch_.addresses.end(), addresses.begin(), addresses.end());
  ++commands_since_flush_;
  return batch_.commands.size() < kMaxBatchCommands ? absl::OkStatus() : Submit();
}

absl::Status GpuStream::Submit() {
  CommandGraph graph;
  if (code_ != nullptr && context_.calls().begin_capture != nullptr) {
    graph = code_->graphs().Find(batch_, frees_,
                                 [&](StreamHandle recorder) { return IssueBatch(recorder); });
  }
  if (graph != nullptr) {
    launched_graphs_.insert(graph);
    TENON_RETURN_IF_ERROR(context_.Check(
        context_.calls().launch_graph(graph.get(), stream_.handle()), "launch a graph"));
  } else {
    TENON_RETURN_IF_ERROR(IssueBatch(stream_.handle()));
  }
  batch_.commands.clear();
  batch_.addresses.clear();
  return absl::OkStatus();
}

absl::Status GpuStream::IssueBatch(StreamHandle stream) {
  void** next = batch_.addresses.data();
  for (const Command& command : batch_.commands) {
    const absl::Span<void*> addresses(next, command.address_count);
    next += command.address_count;
    if (command.kernel == Command::kCopy) {
      TENON_RETURN_IF_ERROR(IssueCopy(addresses[0], addresses[1], command.bytes, stream));
    } else {
      TENON_RETURN_IF_ERROR(code_->Launch(command.kernel, addresses, batch_.scratch, stream));
    }
  }
  return absl::OkStatus();
}

absl::Status GpuStream::IssueCopy(void* to, const void* from, int64_t bytes, StreamHandle stream) {
  return context_.Check(context_.calls().copy(to, from, bytes, stream), "copy on the GPU");
}

}  // namespace tenon::gpu
