// The device that CUDA and ROCm share.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/runtime/device.h"
#include "core/runtime/gpu/context.h"
#include "core/runtime/gpu/matrix_library.h"

namespace tenon::gpu {

// What a vendor's plugin supplies for each GPU.
struct DeviceParts {
  std::map<std::string, std::string> attributes;
  std::unique_ptr<Context> context;
  std::unique_ptr<MatrixLibrary> matrix_library;  // May be null.
};

// The devices of one client, which load a program's modules on up to `threads` threads. Nothing is
// taken from the driver before a device is used.
std::vector<std::unique_ptr<Device>> MakeDevices(std::vector<DeviceParts> gpus, int threads);

}  // namespace tenon::gpu
