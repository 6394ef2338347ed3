// Reading folders.
#pragma once

#include <filesystem>
#include <system_error>
#include <vector>

namespace tenon::os {

// The paths of what `folder` holds, by name. Empty if it cannot be read, and `error` says why.
// It throws std::bad_alloc where libstdc++'s directory_iterator would end the process.
std::vector<std::filesystem::path> ListFolder(const std::filesystem::path& folder,
                                              std::error_code* error = nullptr);

}  // namespace tenon::os
