#include "tests/simulator/hip/profiles.h"

namespace tenon::sim::hip {
namespace {

constexpr int64_t kGiB = int64_t{1} << 30;
constexpr int kHip5 = 50221153;
constexpr int kHip6 = 60342134;
constexpr int kHip7 = 70051831;

constexpr Profile kMi210 = {.name = "mi210",
                            .device_name = "Simulated Instinct MI210",
                            .architecture = "gfx90a:sramecc+:xnack-",
                            .driver_version = kHip6,
                            .memory_bytes = 64 * kGiB,
                            .multiprocessors = 104,
                            .warp_size = 64,
                            .shared_bytes = 64 << 10};

constexpr Profile Mi210With(std::string_view name, void (*change)(Profile&)) {
  Profile profile = kMi210;
  profile.name = name;
  change(profile);
  return profile;
}

constexpr Profile kProfiles[] = {
    kMi210,
    {.name = "rx7900",
     .device_name = "Simulated Radeon RX 7900 XTX",
     .architecture = "gfx1100",
     .driver_version = kHip7,
     .memory_bytes = 24 * kGiB,
     .multiprocessors = 48,
     .warp_size = 32,
     .shared_bytes = 64 << 10},
    {.name = "integrated",
     .device_name = "Simulated Radeon 780M",
     .architecture = "gfx1103",
     .driver_version = kHip7,
     .memory_bytes = 8 * kGiB,
     .multiprocessors = 6,
     .warp_size = 32,
     .shared_bytes = 64 << 10,
     .integrated = true},
    {.name = "rx9070",
     .device_name = "Simulated Radeon RX 9070",
     .architecture = "gfx1201",
     .driver_version = kHip7,
     .memory_bytes = 16 * kGiB,
     .multiprocessors = 28,
     .warp_size = 32,
     .shared_bytes = 64 << 10},
    {.name = "mi300",
     .device_name = "Simulated Instinct MI300X",
     .architecture = "gfx942:sramecc+:xnack-",
     .driver_version = kHip7,
     .memory_bytes = 192 * kGiB,
     .multiprocessors = 304,
     .warp_size = 64,
     .shared_bytes = 64 << 10},
    Mi210With("four", [](Profile& profile) { profile.devices = 4; }),
    Mi210With("eight", [](Profile& profile) { profile.devices = 8; }),
    Mi210With("too_old", [](Profile& profile) { profile.driver_version = kHip5; }),
    Mi210With("none", [](Profile& profile) { profile.devices = 0; }),
};

}  // namespace

std::span<const Profile> Profiles() { return kProfiles; }

}  // namespace tenon::sim::hip
