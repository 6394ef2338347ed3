#include "core/pjrt/result_sizes.h"

#include <algorithm>
#include <cstring>

#include "core/base/status.h"
#include "core/plan/result_sizes.h"
#include "core/runtime/external/host_function.h"
#include "core/runtime/transfer.h"

namespace tenon {

bool ReportsResultSizes(const Plan& plan) {
  return std::ranges::any_of(plan.external_calls, [](const ExternalCall& call) {
    if (!IsHostTransfer(call)) return false;
    const std::string& channel = call.attributes.front().bytes;
    return std::memcmp(channel.data(), &kResultSizesChannel, sizeof kResultSizesChannel) == 0;
  });
}

std::shared_ptr<const Dims> ListenForResultSizes(CallContext& context) {
  auto sizes = std::make_shared<Dims>();
  context.senders[kResultSizesChannel] = [sizes](const void* data, int64_t bytes) {
    sizes->resize(bytes / sizeof(int64_t));
    std::copy_n(static_cast<const char*>(data), sizes->size() * sizeof(int64_t),
                reinterpret_cast<char*>(sizes->data()));
    return absl::OkStatus();
  };
  return sizes;
}

absl::Status ShrinkResults(const Dims& sizes, absl::Span<std::unique_ptr<PJRT_Buffer>> results) {
  size_t next = 0;
  for (std::unique_ptr<PJRT_Buffer>& result : results) {
    Shape shape = result->buffer.shape();
    if (next + shape.rank() > sizes.size()) break;
    for (int64_t& size : shape.dims) size = std::clamp<int64_t>(sizes[next++], 0, size);
    TENON_RETURN_IF_ERROR(StoreAsBytes(result->buffer));
    const absl::StatusOr<Hold> hold = result->buffer.Acquire();
    if (!hold.ok()) continue;
    result.reset(new PJRT_Buffer{result->memory, Buffer(shape, {hold->block(), hold->ready()})});
  }
  return absl::OkStatus();
}

}  // namespace tenon
