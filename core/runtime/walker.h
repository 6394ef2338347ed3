// Turns a Plan's steps into operations on a stream.
#pragma once

#include <memory>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "core/plan/plan.h"
#include "core/runtime/device.h"
#include "core/runtime/external/callee.h"

namespace tenon {

// The device addresses that one call of a function works on.
struct Frame {
  void* const* parameters;
  void* const* results;
  char* arena;
};

// What the external steps of one execution go to.
struct Externals {
  absl::Span<const std::unique_ptr<Callee>> callees;  // One for each of the plan's calls.
  const CallContext* context = nullptr;
};

// Runs the entry function. `scratch` has the size that `code` asks for. While a trace or a profile
// is running, it reports each step, and so steps through the loops that a kernel would run whole.
absl::Status Walk(const Plan& plan, const Code& code, const Frame& frame, void* scratch,
                  Stream& stream, const Externals& externals = {});

}  // namespace tenon
