#include "core/runtime/constants.h"

#include "core/base/status.h"

namespace tenon {
namespace {

int64_t RoomFor(const std::string& constant) { return RoundUp(constant.size(), kBufferAlignment); }

}  // namespace

int64_t ConstantBytes(const Plan& plan) {
  int64_t bytes = 0;
  for (const std::string& constant : plan.constants) bytes += RoomFor(constant);
  return bytes;
}

absl::StatusOr<std::vector<void*>> PlaceConstants(const Plan& plan, Device& device, void* block) {
  std::vector<void*> addresses(plan.constants.size());
  if (block == nullptr) return addresses;
  TENON_RETURN_IF_ERROR(device.Run([&](Stream& stream) {
    char* next = static_cast<char*>(block);
    for (size_t i = 0; i < addresses.size(); ++i) {
      const std::string& constant = plan.constants[i];
      addresses[i] = next;
      TENON_RETURN_IF_ERROR(
          stream.Upload(next, {const_cast<char*>(constant.data()), std::ssize(constant)}));
      next += RoomFor(constant);
    }
    return absl::OkStatus();
  }));
  return addresses;
}

}  // namespace tenon
