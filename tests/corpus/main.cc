// `corpus`: sends each case of the corpus through the C ABI, as text, to every plugin.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <iostream>
#include <memory>
#include <regex>

#include "loader/tools/command_line.h"
#include "tests/corpus/corpus.h"

namespace tenon::test {
namespace {

constexpr int64_t kMaxDevices = 8;

// Each expects what the exact result is not. docs/compatibility.md says by how much.
constexpr std::string_view kKnownFailures[] = {
    // One implementation's rounding errors.
    "cosh_float32_20_20_chlo",
    "cumprod_complex64_8_9",
    "fft_complex128_14_15_16_17",
    "fft_complex64_14_15_16_17",
    "fft_float32_14_15_16_17",
    "fft_float64_14_15_16_17",
    "sin_complex64_20_20",
    "triangular_solve_float32_2_8_8_float32_2_10_8",
    // NaN at infinite arguments, where C99 gives zero or infinity.
    "exponential_complex128",
};

// Each has a subnormal argument or result, which a Vulkan driver may flush.
constexpr std::string_view kNeedSubnormals[] = {
    "acosh_complex128",  "acosh_complex64",         "asin_complex128",
    "asinh_complex64",   "atan_complex128",         "atanh_complex128",
    "atanh_complex64",   "ceil_op_test_bf16",       "ceil_op_test_f32",
    "ceil_op_test_f64",  "floor_op_test_bf16",      "floor_op_test_f32",
    "floor_op_test_f64", "log_complex128",          "log_complex64",
    "log_float32",       "log_plus_one_complex128", "log_plus_one_complex64",
    "sqrt_complex128",   "sqrt_complex64",          "sqrt_float32",
    "sqrt_float64",      "square_complex128",       "square_float32",
    "square_float64"};

bool IsKnownFailure(const Case& test, const host::Device& device) {
  const std::string name = std::filesystem::path(test.name).filename();
  const bool flushes = device.attributes().contains("subnormals");
  return std::ranges::count(kKnownFailures, name) > 0 ||
         (flushes && std::ranges::count(kNeedSubnormals, name) > 0);
}

struct Options {
  std::filesystem::path folder = TENON_SOURCE_DIR "/../shared/corpus/stablehlo";
  std::string pattern;
  std::string platform;
  size_t every = 1;
  size_t first = 0;
  unsigned timeout_seconds = 120;
};

// Kept in memory that outlives the process that runs the cases.
struct Tally {
  size_t passed = 0;
  size_t failed = 0;
  size_t known = 0;    // Of the failures.
  size_t skipped = 0;  // For lack of devices.
  bool has_client = false;

  size_t done() const { return passed + failed + skipped; }
};

// A GPU takes no more work from a process whose kernel has faulted.
bool StillWorks(const host::Client& client) try {
  client.Upload(host::Array::Of<float>({0})).Download();
  return true;
} catch (const host::Error&) {
  return false;
}

class Runner {
 public:
  Runner(const Corpus& corpus, const Options& options) : corpus_(corpus), options_(options) {
    const std::regex pattern(options.pattern);
    size_t matches = 0;
    for (const Case& test : corpus.cases()) {
      if (std::regex_search(test.category + "/" + test.name, pattern) &&
          matches++ % options.every == options.first) {
        chosen_.push_back(&test);
      }
    }
    if (chosen_.empty()) throw std::runtime_error("no case matches " + options.pattern);
  }

  // The cases run in a child process. If it dies, or its device does, another goes on from the next
  // case.
  Tally Run(const host::PluginInfo& plugin) const {
    void* shared =
        mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
    Tally& tally = *new (shared) Tally;
    do {
      tally.has_client = false;
      const std::string death = RunInChild(plugin, tally);
      if (!death.empty()) Record(plugin, death, tally);
    } while (tally.has_client && tally.done() < chosen_.size());
    const Tally result = tally;
    munmap(shared, sizeof(Tally));
    return result;
  }

 private:
  // How the child died, if it did.
  std::string RunInChild(const host::PluginInfo& plugin, Tally& tally) const {
    std::cout.flush();
    const pid_t child = fork();
    if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
    if (child == 0) _exit(RunRest(plugin, tally) ? 0 : 1);
    int status = 0;
    waitpid(child, &status, 0);
    if (!WIFSIGNALED(status)) return status == 0 ? "" : "the process exited";
    return WTERMSIG(status) == SIGALRM ? "timed out" : strsignal(WTERMSIG(status));
  }

  // A plugin whose hardware is absent is skipped.
  bool RunRest(const host::PluginInfo& plugin, Tally& tally) const try {
    const host::Client client(plugin.path(), {{"cpu_devices", kMaxDevices}});
    tally.has_client = true;
    while (tally.done() < chosen_.size()) {
      const Case& test = *chosen_[tally.done()];
      if (test.grid.size() > client.devices().size()) {
        ++tally.skipped;
        continue;
      }
      alarm(options_.timeout_seconds);
      const std::string failure = corpus_.Judge(test, client, client.devices().back());
      if (!failure.empty() && IsKnownFailure(test, client.devices().back())) ++tally.known;
      Record(plugin, failure, tally);
      if (!failure.empty() && !StillWorks(client)) break;
    }
    _exit(0);  // Nothing is left to blame for a fault in the client's destructor.
  } catch (const host::Error& error) {
    std::cout << plugin.name << ": " << error.what() << '\n' << std::flush;
    return error.code() == PJRT_Error_Code_UNAVAILABLE;
  }

  void Record(const host::PluginInfo& plugin, const std::string& failure, Tally& tally) const {
    if (!failure.empty()) {
      std::cout << "FAIL " << plugin.name << ' ' << chosen_[tally.done()]->name << ": " << failure
                << '\n'
                << std::flush;
    }
    ++(failure.empty() ? tally.passed : tally.failed);
  }

  const Corpus& corpus_;
  const Options& options_;
  std::vector<const Case*> chosen_;
};

void RunCorpus(const Options& options) {
  const Corpus corpus(options.folder);
  if (corpus.cases().empty()) {
    std::cout << "Skipped: there is no corpus in " << options.folder << "; set TENON_CORPUS.\n";
    return;
  }
  const Runner runner(corpus, options);
  Tally total;
  for (const host::PluginInfo& plugin : host::Discover().plugins) {
    if (!options.platform.empty() && plugin.name != options.platform) continue;
    const Tally tally = runner.Run(plugin);
    std::cout << plugin.name << ": " << tally.passed << " passed, " << tally.failed << " failed";
    if (tally.known > 0) std::cout << " (" << tally.known << " known)";
    if (tally.skipped > 0) std::cout << ", " << tally.skipped << " need more devices";
    std::cout << '\n';
    total.passed += tally.passed;
    total.failed += tally.failed;
    total.known += tally.known;
  }
  if (total.done() == 0) throw std::runtime_error("no plugin has a device");
  if (total.failed > total.known)
    throw std::runtime_error("some cases failed that are not known to");
}

}  // namespace
}  // namespace tenon::test

int main(int argc, char** argv) {
  tenon::test::Options options;
  CLI::App app("Runs the StableHLO corpus on every plugin.", "corpus");
  app.add_option("pattern", options.pattern, "A regular expression to find in CATEGORY/NAME");
  app.add_option("--corpus", options.folder, "The folder of manifest.jsonl")
      ->envname("TENON_CORPUS");
  app.add_option("--platform", options.platform, "Use only this plugin");
  app.add_option("--every", options.every, "Run only every Nth case")->check(CLI::PositiveNumber);
  app.add_option("--first", options.first, "With --every, the case to begin at, below N");
  app.add_option("--timeout", options.timeout_seconds, "Seconds for each case")
      ->capture_default_str();
  return tenon::tools::Main(app, argc, argv, [&] { tenon::test::RunCorpus(options); });
}
