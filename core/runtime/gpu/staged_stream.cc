#include "core/runtime/gpu/staged_stream.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "core/base/shape.h"
#include "core/base/status.h"

namespace tenon::gpu {
namespace {

constexpr int64_t kMinStagingBytes = 64 << 10;
constexpr int64_t kPieceBytes = 2 << 20;  // The host fills one piece while the GPU copies the last.

int64_t PieceSize(int64_t piece, int64_t bytes) {
  return std::min(kPieceBytes, bytes - piece * kPieceBytes);
}

}  // namespace

absl::Status StagedStream::Upload(char* to, const char* from, int64_t bytes) {
  for (int64_t piece = 0; piece < CeilDiv(bytes, kPieceBytes); ++piece) {
    Staging& staging = staging_[piece % 2];
    const int64_t offset = piece * kPieceBytes;
    const int64_t size = PieceSize(piece, bytes);
    TENON_RETURN_IF_ERROR(Reserve(staging, size));
    std::memcpy(staging.memory.get(), from + offset, size);
    TENON_RETURN_IF_ERROR(StartUpload(to + offset, staging.memory.get(), size));
    TENON_RETURN_IF_ERROR(MarkMoving(staging));
  }
  return absl::OkStatus();
}

absl::Status StagedStream::Download(char* to, const char* from, int64_t bytes) {
  if (!context_.gpu().is_pinned_memory_cached && bytes > 0) {
    TENON_RETURN_IF_ERROR(StartDownload(to, from, bytes));
    return Await();
  }
  const auto request = [&](int64_t piece) {
    Staging& staging = staging_[piece % 2];
    const int64_t size = PieceSize(piece, bytes);
    TENON_RETURN_IF_ERROR(Reserve(staging, size));
    TENON_RETURN_IF_ERROR(StartDownload(staging.memory.get(), from + piece * kPieceBytes, size));
    return MarkMoving(staging);
  };
  const int64_t pieces = CeilDiv(bytes, kPieceBytes);
  if (pieces > 0) TENON_RETURN_IF_ERROR(request(0));
  for (int64_t piece = 0; piece < pieces; ++piece) {
    if (piece + 1 < pieces) TENON_RETURN_IF_ERROR(request(piece + 1));
    Staging& staging = staging_[piece % 2];
    TENON_RETURN_IF_ERROR(AwaitMoved(staging));
    std::memcpy(to + piece * kPieceBytes, staging.memory.get(), PieceSize(piece, bytes));
  }
  return absl::OkStatus();
}

absl::Status StagedStream::Await() {
  for (Staging& staging : staging_) staging.is_moving = false;
  return context_.CheckWait(context_.calls().await_stream(handle()), "finish the GPU's work");
}

absl::Status StagedStream::StartUpload(void* to, const void* from, int64_t bytes) {
  return context_.Check(context_.calls().upload(to, from, bytes, handle()), "copy to the GPU");
}

absl::Status StagedStream::StartDownload(void* to, const void* from, int64_t bytes) {
  return context_.Check(context_.calls().download(to, from, bytes, handle()), "copy from the GPU");
}

absl::Status StagedStream::Reserve(Staging& staging, int64_t bytes) {
  TENON_RETURN_IF_ERROR(AwaitMoved(staging));
  if (staging.moved == nullptr) {
    TENON_ASSIGN_OR_RETURN(staging.moved, context_.CreateEvent());
  }
  if (bytes <= staging.bytes) return absl::OkStatus();
  bytes = std::bit_ceil(static_cast<uint64_t>(std::max(bytes, kMinStagingBytes)));
  void* memory = nullptr;
  TENON_RETURN_IF_ERROR(context_.Check(context_.calls().allocate_pinned(&memory, bytes, 0),
                                       "pin host memory for a transfer"));
  staging.memory = context_.Own(memory, context_.calls().free_pinned);
  staging.bytes = bytes;
  return absl::OkStatus();
}

absl::Status StagedStream::MarkMoving(Staging& staging) {
  staging.is_moving = true;
  return context_.Record(staging.moved.get(), handle());
}

absl::Status StagedStream::AwaitMoved(Staging& staging) {
  if (!std::exchange(staging.is_moving, false)) return absl::OkStatus();
  return context_.CheckWait(context_.calls().await_event(staging.moved.get()), "finish a transfer");
}

}  // namespace tenon::gpu
