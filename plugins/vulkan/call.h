// The one way into the driver, which may not be entered after a fork or while the process exits.
#pragma once

#include <vulkan/vulkan_core.h>

#include <chrono>
#include <type_traits>

#include "absl/status/status.h"
#include "core/runtime/float_modes.h"

namespace tenon::vulkan {

absl::Status CheckMayCall();

// Refuses all further calls, and waits until those in progress have returned, or `deadline`.
void StopCalls(std::chrono::steady_clock::time_point deadline);

// A call in progress.
class CallScope {
 public:
  CallScope();
  CallScope(const CallScope&) = delete;
  ~CallScope();

  bool is_allowed() const { return is_allowed_; }

 private:
  bool is_allowed_;
  DefaultFloatModes modes_;  // The driver's threads inherit them.
};

template <typename Function>
struct Call;

// A call that is refused does nothing, and fails if it can.
template <typename Result, typename... Arguments>
struct Call<Result (*)(Arguments...)> {
  Result operator()(Arguments... arguments) const {
    const CallScope scope;
    if (scope.is_allowed()) return function(arguments...);
    if constexpr (std::is_same_v<Result, VkResult>) return VK_ERROR_UNKNOWN;
    return Result();
  }

  Result (*function)(Arguments...) = nullptr;
};

}  // namespace tenon::vulkan
