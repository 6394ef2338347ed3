// `tenon conform`, on our plugins and on broken ones.
#include <nlohmann/json.hpp>

#include "loader/host.h"
#include "tests/loader/scratch.h"
#include "tests/support/every_device.h"

namespace tenon::test {
namespace {

using testing::HasSubstr;

TEST_P(EveryDevice, Conforms) {
  if (device().id() > 0) GTEST_SKIP() << "the first device speaks for its plugin";
  const Exit exit = Scratch().Run(TENON_TOOL, "conform '" + plugin_path() + "'");
  EXPECT_EQ(exit.status, 0) << exit.out << exit.err;
  EXPECT_THAT(exit.out, HasSubstr("ok    programs: a loop\n"));
  EXPECT_THAT(exit.out, HasSubstr(" passed, 0 failed, "));
}

TEST_P(EveryDevice, ConformFindsEachFaultAndGoesOn) {
  if (client().platform_name() != "tenon_cpu") GTEST_SKIP() << "one plugin is enough to break";
  const struct {
    const char* fault;
    const char* only;
    const char* check;
    const char* detail;
  } cases[] = {
      {"null slot", "slot", "table: no slot is null", "PJRT_Buffer_CopyRawToHost"},
      {"cyclic extensions", "extensions", "table: the list of extensions ends", "cycle"},
      {"ignores sizes", "struct", "table: a short struct is refused", "accepted a struct of 8"},
      {"clears long structs", "struct", "table: a long struct is accepted", "it wrote to"},
      {"crashes on errors", "unknown", "errors: an unknown device is refused", "signal 9"},
      {"hangs", "awaited", "events: an awaited event is ready", "did not answer"},
      {"calls back twice", "once", "events: each callback is called once", "called 4 times"},
      {"ignores strides", "host", "buffers: a host array may have strides", "is 4, not 2"},
      {"never deletes", "deleted", "lifetimes: a deleted buffer is refused", "is not deleted"},
      {"miscompiles", "sums", "programs: sums of rows and columns", "element 0 of a tensor<"},
      {"exits", "", "start: a client has a device", "status 3"},
  };
  Scratch scratch;
  scratch.SetVariable("TENON_PLUGIN_PATH", plugin_path());
  scratch.SetVariable("TENON_TEST_WRAPPED", host::Discover().plugins[0].library_path);
  for (const auto& [fault, only, check, detail] : cases) {
    scratch.SetVariable("TENON_TEST_FAULT", fault);
    const std::string timeout = std::string(fault) == "hangs" ? " --timeout 5" : "";
    const Exit exit = scratch.Run(TENON_TOOL, "conform --json '" BROKEN_PLUGIN "' --only '" +
                                                  std::string(only) + "'" + timeout);
    EXPECT_EQ(exit.status, 1) << fault;
    const auto report = nlohmann::json::parse(exit.out);
    EXPECT_EQ(report["failed"], 1) << exit.out;
    for (const auto& entry : report["checks"]) {
      EXPECT_EQ(entry["result"] == "failed", entry["name"] == check) << exit.out;
      if (entry["name"] != check) continue;
      EXPECT_THAT(entry["detail"].get<std::string>(), HasSubstr(detail));
    }
  }
}

TEST(Conform, SaysWhyAPluginDoesNotStart) {
  const Exit exit = Scratch().Run(TENON_TOOL, "conform abacus");
  EXPECT_EQ(exit.status, 1);
  EXPECT_THAT(exit.err, HasSubstr("no plugin is named 'abacus'"));
}

}  // namespace
}  // namespace tenon::test
