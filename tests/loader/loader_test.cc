// Discovery, manifests, loading and `devices`, against fake plugins.
#include <dlfcn.h>
#include <fcntl.h>
#include <gmock/gmock-matchers.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "loader/host.h"
#include "tests/loader/scratch.h"
#include "tests/support/matchers.h"

namespace tenon::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using Names = std::vector<std::string>;

class Loader : public testing::Test, protected Scratch {
 protected:
  static Names Found() {
    Names names;
    for (const host::PluginInfo& plugin : host::Discover().plugins) names.push_back(plugin.name);
    return names;
  }

  static Outcome Open(const std::string& plugin) {
    return Attempt([&] { const host::Client client(plugin); });
  }

  // The create options that reached a fake plugin.
  static host::Options Received(const std::string& plugin, const host::Options& options = {}) {
    const host::Client client(plugin, options);
    host::Options received = client.devices()[0].attributes();
    EXPECT_EQ(received["initializations"], host::Value(1));
    received.erase("initializations");
    return received;
  }

  // Adds plugins/NAME.json for a fake plugin that is not itself on the search path.
  void AddManifest(const std::string& name, const std::string& entries) const {
    AddFakePlugin(name, "lib");
    Write("plugins/" + name + ".json",
          R"({"library_path": "../lib/pjrt_c_api_)" + name + "_plugin.so\", " + entries + "}");
  }

  Exit Devices(const std::string& arguments = "") const {
    return Scratch::Run(DEVICES_TOOL, arguments);
  }
};

TEST_F(Loader, SearchesInOrderAndKeepsTheFirstOfAName) {
  AddFakePlugin("z", "file");
  AddFakePlugin("y");
  AddFakePlugin("x");
  AddFakePlugin("x", "home/tenon/plugins");
  AddFakePlugin("b", "home/tenon/plugins");
  AddFakePlugin("a", "shared/tenon/plugins");
  Write("plugins/libother.so", "");
  Write("plugins/._x.json", "");
  SetVariable("TENON_PLUGIN_PATH",
              Path("file/pjrt_c_api_z_plugin.so") + ":absent:" + Path("plugins"));
  EXPECT_EQ(Found(), (Names{"z", "x", "y", "b", "a"}));
  EXPECT_EQ(host::Discover().plugins[1].library_path, Path("plugins/pjrt_c_api_x_plugin.so"));
}

TEST_F(Loader, SearchesBesideItself) {
  AddFakePlugin("installed", "lib/tenon/plugins");
  AddFakePlugin("installed", "home/tenon/plugins");
  std::filesystem::copy_file(LOADER_LIBRARY, "lib/moved.so");
  void* moved = dlopen("lib/moved.so", RTLD_NOW);
  ASSERT_NE(moved, nullptr);
  std::filesystem::current_path("home");
  const PJRT_Api* api = nullptr;
  ASSERT_EQ(reinterpret_cast<decltype(&TenonLoadPlugin)>(dlsym(moved, "TenonLoadPlugin"))(
                "installed", &api),
            nullptr);
  EXPECT_EQ(api, host::Client(Path("lib/tenon/plugins/pjrt_c_api_installed_plugin.so")).api());
}

TEST_F(Loader, FindsPluginsThatWereInstalledForJax) {
  AddFakePlugin("ours");
  AddFakePlugin("x", "venv/lib/python3.12/site-packages/jax_plugins/xla_abacus");
  AddFakePlugin("y", "conda/lib/python3.13/site-packages/xla_plugins/slide_rule");
  Write("venv/lib/python3.12/site-packages/jax_plugins/pure/plugin.abi3.so", "");
  Write("venv/lib/python3.12/site-packages/jax_plugins/single_file.py", "");
  SetVariable("VIRTUAL_ENV", Path("venv"));
  SetVariable("CONDA_PREFIX", Path("conda"));
  EXPECT_EQ(Found(), (Names{"ours", "xla_abacus", "slide_rule"}));
  EXPECT_THAT(Open("xla_abacus"), Yields());
  SetVariable("VIRTUAL_ENV", "venv");
  EXPECT_EQ(Found(), (Names{"ours", "slide_rule"}));
}

TEST_F(Loader, NeverSearchesTheWorkingDirectory) {
  for (const char* folder : {".", "tenon/plugins", ".local/share/tenon/plugins"})
    AddFakePlugin("a", folder);
  SetVariable("TENON_PLUGIN_PATH", "::");
  SetVariable("XDG_DATA_HOME", ".");
  SetVariable("XDG_DATA_DIRS", ":.");
  SetVariable("HOME", std::nullopt);
  EXPECT_EQ(Found(), Names{});
  EXPECT_THAT(Open("pjrt_c_api_a_plugin.so"), Fails(PJRT_Error_Code_NOT_FOUND, "with a slash"));
  EXPECT_THAT(Open("./pjrt_c_api_a_plugin.so"), Yields());
  SetVariable("HOME", Path(""));
  EXPECT_EQ(Found(), Names{"a"});
}

TEST_F(Loader, IgnoresItsVariablesInASetIdProcess) {
  AddFakePlugin("by_path");
  AddFakePlugin("by_home", "home/tenon/plugins");
  AddFakePlugin("by_dirs", "shared/tenon/plugins");
  std::filesystem::copy_file(SEARCHING_HOST, "host");
  EXPECT_THAT(Scratch::Run("./host").out, HasSubstr("ordinary\nby_path\nby_home\nby_dirs\n"));

  // The system treats a set-gid program as it does a set-uid one, which could not read the build.
  const bool is_set = chown("host", -1, getgid() + 1) == 0 && chmod("host", S_ISGID | 0755) == 0;
  const std::string found = Scratch::Run("./host").out;
  if (!is_set || found.starts_with("ordinary")) GTEST_SKIP() << "cannot make a set-gid program";
  EXPECT_THAT(found, HasSubstr("privileged"));
  EXPECT_THAT(found, Not(HasSubstr("by_")));
}

TEST_F(Loader, AManifestSpeaksForItsLibrary) {
  AddFakePlugin("a");
  Write("plugins/b.json", R"({"name": "tenon_c", "library_path": "pjrt_c_api_a_plugin.so"})");
  EXPECT_EQ(Found(), Names{"tenon_c"});
  EXPECT_THAT(Open("c"), Yields());
  EXPECT_THAT(Open("a"), Fails(PJRT_Error_Code_NOT_FOUND, "'a'; found tenon_c", Path("plugins")));

  std::filesystem::create_symlink(Path("plugins/b.json"), "link.json");
  EXPECT_THAT(Open("./link.json"), Yields());
}

TEST_F(Loader, DefaultsToTheHighestPriorityThatHasADevice) {
  EXPECT_THAT(Open(""), Fails(PJRT_Error_Code_NOT_FOUND, "no plugin", "TENON_PLUGIN_PATH"));
  AddManifest("empty", R"("priority": 9)");
  AddManifest("failing", R"("priority": 8)");
  EXPECT_THAT(Open(""), Fails(PJRT_Error_Code_UNAVAILABLE, "empty: the plugin found no device",
                              "failing: no driver"));
  AddManifest("a", R"("priority": -1)");
  AddManifest("b", R"("create_options": {"id": "b"})");
  EXPECT_EQ(Found(), (Names{"empty", "failing", "b", "a"}));
  EXPECT_EQ(Received(""), (host::Options{{"id", "b"}}));
}

TEST_F(Loader, PassesEveryTypeOfOption) {
  AddManifest(
      "a", R"("create_options": {"s": "é", "i": -5000000000, "l": [1, 2], "f": 0.5, "b": true})");
  const host::Options expected = {
      {"s", "é"}, {"i", -5000000000}, {"l", std::vector<int64_t>{1, 2}}, {"f", 0.5F}, {"b", true}};
  EXPECT_EQ(Received("a"), expected);
}

TEST_F(Loader, RanksAManifestBelowOptionsAndVariables) {
  AddManifest("a", R"("create_options": {"threads": 1, "memory_limit": "1G", "dump_dir": "d"})");
  SetVariable("TENON_THREADS", "2");
  SetVariable("TENON_MEMORY_LIMIT", "2G");
  SetVariable("TENON_DUMP_DIR", "");
  EXPECT_EQ(host::Discover().plugins[0].create_options, (host::Options{{"dump_dir", "d"}}));
  EXPECT_EQ(Received("a", {{"threads", 3}}), (host::Options{{"threads", 3}, {"dump_dir", "d"}}));
  EXPECT_EQ(Received("a", {{"dump_dir", "e"}}), (host::Options{{"dump_dir", "e"}}));
}

TEST_F(Loader, ReadsManifestsAsPeopleSaveThem) {
  AddFakePlugin("a", "lib");
  Write("lib/a.JSON",
        "\xef\xbb\xbf// Ours.\r\n{\r\n\t\"library_path\": \"pjrt_c_api_a_plugin.so\", /* Beside "
        "it. */\r\n"
        "\t\"later\": {\"x\": 1}, \"priority\": 1.0,\r\n\t\"create_options\": {\"x\": 2}\r\n}\r\n");
  EXPECT_EQ(Received("lib/a.JSON"), (host::Options{{"x", 2}}));
}

TEST_F(Loader, NamesTheLineAndCauseOfAFaultyManifest) {
  const std::pair<std::string, const char*> cases[] = {
      {"", ":1: not valid JSON: unexpected end of input"},
      {"{\n\"name\": \"a\"\n\"priority\": 1}", ":3: not valid JSON: unexpected string"},
      {"{\r\n\"name\": \"a\r\n}", ":2: not valid JSON: invalid string"},
      {"{\n\"priority\": 1e999}", ":2: not valid JSON: number overflow"},
      {"{\"a\": 1,\n}",
       ":2: not valid JSON: unexpected '}'; expected string literal. JSON allows no comma"},
      {R"({"priority": 1.5})", ":1: \"priority\" must be a 32-bit integer"},
      {"[]", ":1: a manifest is a JSON object; found array"},
      {"{}", ":1: \"library_path\" is missing"},
      {"{\n\"library_path\": 3}", ":2: \"library_path\" must be a string; found number"},
      {"{\n\"library_path\": \"\"}", ":2: \"library_path\" is empty"},
      {R"({"library_path": "a\u0000b"})", ":1: \"library_path\" holds a zero byte"},
      {R"({"name": "a/b"})", ":1: \"name\" may not contain a slash"},
      {"{\n\n\"priority\": \"1\"}", ":3: \"priority\" must be a 32-bit integer"},
      {R"({"priority": 2147483648})", ":1: \"priority\" must be a 32-bit integer"},
      {"{\"priority\": 1,\n\"priority\": 2}", ":2: \"priority\" is already set on line 1"},
      {R"({"create_options": []})", ":1: \"create_options\" must be an object"},
      {"{\"create_options\": {\n\"a\": 1,\n\"b\": [\"c\"]}}", ":3: the option \"b\" must be"},
      {R"({"create_options": {"a": 9223372036854775808}})", ":1: the option \"a\" must be"},
      {std::string(100000, '['), ":1: values are nested more than 256 deep"},
      {std::string((1 << 20) + 1, ' '),
       ": the file has 1048577 bytes; the limit for a manifest is 1 MiB"},
      {"\xff\xfe{", ": the file is in UTF-16"},
  };
  for (const auto& [text, message] : cases) {
    Write("plugins/a.json", text);
    EXPECT_THAT(Open("a"),
                Fails(PJRT_Error_Code_INVALID_ARGUMENT, Path("plugins/a.json") + message));
  }
  ASSERT_EQ(mkfifo("plugins/pipe.json", 0600), 0);
  EXPECT_THAT(Open("pipe"), Fails(PJRT_Error_Code_INVALID_ARGUMENT, "not a regular file"));
}

TEST_F(Loader, AManifestThatIsDeletedWhileOpenSpoilsNoOther) {
  AddFakePlugin("a");
  Write("b.json", R"({"library_path": "b.so"})");
  const int file = open("b.json", O_RDONLY);
  std::filesystem::remove("b.json");
  std::filesystem::create_symlink("/proc/self/fd/" + std::to_string(file), "plugins/b.json");
  EXPECT_EQ(Found(), (Names{"b", "a"}));
  EXPECT_THAT(host::Discover().plugins[0].error,
              HasSubstr("b.json: cannot find the file's folder"));
  close(file);
}

TEST_F(Loader, JudgesEachKindOfPlugin) {
  const std::tuple<const char*, PJRT_Error_Code, const char*> cases[] = {
      {"older", PJRT_Error_Code_OK, ""},
      {"newer", PJRT_Error_Code_OK, ""},
      {"ancient", PJRT_Error_Code_FAILED_PRECONDITION, "PJRT 0.28, and this loader needs 0.29"},
      {"future", PJRT_Error_Code_FAILED_PRECONDITION, "Update Tenon"},
      {"null", PJRT_Error_Code_FAILED_PRECONDITION, "returned null"},
      {"tiny", PJRT_Error_Code_FAILED_PRECONDITION, "too short"},
      {"speechless", PJRT_Error_Code_FAILED_PRECONDITION, "PJRT_Error_Message"},
      {"short", PJRT_Error_Code_UNIMPLEMENTED, "does not provide PJRT_Client_Create"},
      {"failing", PJRT_Error_Code_UNAVAILABLE, "no driver"},
      {"empty", PJRT_Error_Code_UNAVAILABLE, "no device"},
      {"throwing", PJRT_Error_Code_INTERNAL, "threw an exception"},
  };
  for (const auto& [behaviour, code, message] : cases) {
    AddFakePlugin(behaviour);
    EXPECT_THAT(Open(behaviour), Fails(code, message)) << behaviour;
  }
}

TEST_F(Loader, RefusesFilesThatAreNotPlugins) {
  Write("text.so", "hello");
  Write("lost.json", R"({"library_path": "absent.so"})");
  EXPECT_THAT(Open("./text.so"), Fails(PJRT_Error_Code_FAILED_PRECONDITION, "does not load"));
  EXPECT_THAT(Open(LOADER_LIBRARY), Fails(PJRT_Error_Code_FAILED_PRECONDITION, "GetPjrtApi"));
  EXPECT_THAT(Open("./lost.json"), Fails(PJRT_Error_Code_NOT_FOUND, "absent.so", "lost.json"));
  EXPECT_THAT(Open("./absent.so"), Fails(PJRT_Error_Code_NOT_FOUND, "no such file"));
}

TEST_F(Loader, ChecksTheArgumentsOfItsCApi) {
  AddFakePlugin("a");
  const PJRT_Api* api = nullptr;
  PJRT_Client* client = nullptr;
  for (TenonError* error :
       {TenonDiscover(nullptr), TenonLoadPlugin(nullptr, &api), TenonLoadPlugin("a", nullptr),
        TenonCreateClient("a", nullptr, 1, &api, &client),
        TenonCreateClient("a", nullptr, 0, &api, nullptr), TenonTakeError(nullptr, nullptr)}) {
    EXPECT_THAT(Attempt([&] { host::ThrowIfError(error); }),
                Fails(PJRT_Error_Code_INVALID_ARGUMENT, "is null"));
  }
  ASSERT_EQ(TenonLoadPlugin("a", &api), nullptr);
  EXPECT_EQ(api, host::Client("a").api());
}

TEST_F(Loader, DevicesGivesEachPluginARow) {
  for (const char* behaviour : {"crashing", "exiting", "failing", "noisy"})
    AddFakePlugin(behaviour);
  const Exit exit = Devices();
  EXPECT_EQ(exit.status, 0);
  EXPECT_EQ(exit.out,
            "PLATFORM  ID  KIND    MEMORY\n"
            "crashing  -   unavailable: the plugin crashed with signal 9 (Killed); update it or "
            "its driver, or remove it\n"
            "exiting   -   unavailable: the plugin ended its process with status 3; update it or "
            "its driver, or remove it\n"
            "failing   -   unavailable: no driver \\x1b[31m\uFFFD\n"
            "noisy     7   abacus  -\n");
  EXPECT_EQ(exit.err, "chatter\n");
}

TEST_F(Loader, DevicesOutlastsAPluginThatHangs) {
  AddFakePlugin("hanging");
  EXPECT_THAT(Devices("--timeout 1").out,
              HasSubstr("hanging   -   unavailable: the plugin did not answer in 1 s"));
}

TEST_F(Loader, DevicesPrintsJson) {
  EXPECT_EQ(nlohmann::json::parse(Devices("--json").out).dump(), R"({"plugins":[]})");
  AddManifest("noisy", R"("name": "\"\u001b", "priority": 1)");
  AddFakePlugin("failing");
  const nlohmann::json plugins = nlohmann::json::parse(Devices("--json").out)["plugins"];
  ASSERT_EQ(plugins.size(), 2);
  EXPECT_EQ(plugins[0]["name"], "\"\x1b");
  EXPECT_TRUE(plugins[0]["error"].is_null());
  EXPECT_EQ(plugins[0]["devices"].dump(),
            R"([{"attributes":{"initializations":1},"id":7,"kind":"abacus","memory_limit":null}])");
  EXPECT_EQ(plugins[1]["path"], Path("plugins/pjrt_c_api_failing_plugin.so"));
  EXPECT_EQ(plugins[1]["error"], "no driver \x1b[31m\uFFFD");
  EXPECT_EQ(plugins[1]["devices"].dump(), "[]");
}

TEST_F(Loader, DevicesExplainsItsSearch) {
  AddManifest("a", R"("prority\u009b": 1)");
  AddFakePlugin("a", "home/tenon/plugins");
  const std::string out = Devices("--verbose").out;
  EXPECT_THAT(out, HasSubstr("plugins (TENON_PLUGIN_PATH)\n  a.json: provides a\n"));
  EXPECT_THAT(out, HasSubstr(R"(unknown key "prority\xc2\x9b")"));
  EXPECT_THAT(out, HasSubstr("passed over; a comes from " + Path("plugins/a.json")));
  EXPECT_THAT(out, HasSubstr("shared/tenon/plugins (XDG data folder): No such file"));
  EXPECT_THAT(Devices().out, Not(HasSubstr("searching")));
}

TEST_F(Loader, ToolsTellWrongUsageFromFailure) {
  const std::tuple<const char*, const char*, int> cases[] = {
      {DEVICES_TOOL, "--help", 0},
      {DEVICES_TOOL, "--jsno", 2},
      {DEVICES_TOOL, "--timeout 0", 2},
      {DEVICES_TOOL, ">&-", 1},
      {TENON_TOOL, "--version", 0},
      {TENON_TOOL, "", 2},
      {TENON_TOOL, "walk", 2},
      {TENON_TOOL, "run", 2},
      {TENON_TOOL, "check a b", 2},
      {TENON_TOOL, "run a", 1},
      {TENON_TOOL, "check a --input b", 2},
  };
  for (const auto& [tool, arguments, status] : cases) {
    const Exit exit = Scratch::Run(tool, arguments);
    EXPECT_EQ(exit.status, status) << arguments;
    EXPECT_EQ(exit.out.empty(), status != 0) << arguments;
    EXPECT_EQ(exit.err.empty(), status == 0) << arguments;
  }
}

}  // namespace
}  // namespace tenon::test
