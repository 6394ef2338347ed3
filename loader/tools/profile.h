// The profile that Tenon's plugins keep, through the Profiler extension. See docs/abi.md.
#pragma once

#include <string>

#include "abi/extensions/profiler.h"
#include "loader/host.h"

namespace tenon::tools {

// Covers what the client's plugin does from its construction on. Failures throw host::Error.
class Profile {
 public:
  explicit Profile(const host::Client& client);
  ~Profile();
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;

  // Stops the profile, and returns its table.
  std::string Finish();

 private:
  template <typename Args>
  Args Call(PLUGIN_Profiler_Error* (*slot)(Args*), Args args) const;

  const PJRT_Api* plugin_;
  const PLUGIN_Profiler_Api* api_;
  PLUGIN_Profiler* session_ = nullptr;
};

}  // namespace tenon::tools
