// What CUDA has beyond the common driver: its profiles and contexts.
#pragma once

#include <functional>
#include <string_view>

#include "tests/simulator/common/driver.h"
#include "tests/simulator/common/handles.h"

namespace tenon::sim::cuda {

// 90 for sm_90.
int Capability(const Profile& profile);
// 78 for PTX 7.8.
int NewestPtx(const Profile& profile);

// Only primary contexts exist. Each thread has a stack of current ones.
Handle RetainContext(int device);
void ReleaseContext(int device);
void PushContext(Handle context);
Handle PopContext();
int DeviceOf(Handle context);
// Null if there is none.
Handle CurrentContext();

// `Call`, for a function that needs a current context. `body` gets its device.
Code CallInContext(std::string_view function, const std::function<void(Driver&, int)>& body);

}  // namespace tenon::sim::cuda
