// The fixture for tests that run through the C ABI, once for each device on the search path:
//
//   namespace tenon::test {
//   TEST_P(EveryDevice, Negates) {
//     EXPECT_THAT(Execute(kProgram, F32({1, 2})), Yields(F32({-1, -2})));
//     EXPECT_THAT(Execute(kProgram), Fails(PJRT_Error_Code_INVALID_ARGUMENT, "1 argument"));
//   }
//   }
//
// A test that needs more than Execute includes loader/host.h, and uses client() and device().
#pragma once

#include <gmock/gmock-matchers.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "loader/options.h"
#include "tests/support/arrays.h"
#include "tests/support/matchers.h"

namespace tenon::host {
class Client;
class Device;
}  // namespace tenon::host

namespace tenon::test {

// The parameter is an index into the devices found.
class EveryDevice : public testing::TestWithParam<size_t> {
 public:
  // Compiles `program`, runs it and fetches its results. An error at any step is the outcome.
  static Outcome Execute(std::string_view program, const std::vector<Array>& arguments = {});

  template <typename... Arrays>
  static Outcome Execute(std::string_view program, const Array& first, const Arrays&... rest) {
    return Execute(program, std::vector<Array>{first, rest...});
  }

  // The same on a new client with these create options, such as {{"threads", 1}}.
  static Outcome ExecuteWith(const host::Options& options, std::string_view program,
                             const std::vector<Array>& arguments = {});

  // The client that all tests of this plugin share, and the device under test.
  static const host::Client& client();
  static host::Device device();
  static const PJRT_Api* api();

  // The manifest or library of the plugin under test.
  static const std::string& plugin_path();

  // Another client of the same plugin. Throws host::Error.
  static host::Client NewClient(const host::Options& options = {});

 protected:
  // Skips the test if no plugin has its hardware, and fails it if the plugin is broken.
  void SetUp() override;
};

}  // namespace tenon::test
