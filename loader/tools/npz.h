// NumPy's .npz format, which is a ZIP archive of .npy files. Failures throw host::Error with the
// cause; the caller names the file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenon::tools {

struct NpzMember {
  std::string name;
  std::vector<char> npy;
};

bool IsNpz(std::string_view file);

// In the order in which they were saved; or, if NumPy named them all (arr_0, arr_1 ...), by number.
std::vector<NpzMember> ParseNpz(std::string_view file);

}  // namespace tenon::tools
