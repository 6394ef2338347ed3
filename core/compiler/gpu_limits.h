// Refuses what a GPU could not launch or hold, without asking its driver.
#pragma once

#include "absl/status/status.h"
#include "core/compiler/kernel/kernel.h"
#include "core/compiler/target.h"
#include "core/plan/plan.h"

namespace tenon {

absl::Status CheckLaunches(const KernelLibrary& library, const GpuLimits& limits);
absl::Status CheckBuffers(const Plan& plan, const GpuLimits& limits);

}  // namespace tenon
