// Compiles a program for some number of cores, times its tasks one by one on this thread, and deals
// those times out to modelled cores. many_cores.py runs it.
//
// usage: replay PROGRAM ARGUMENTS CORES
//
// ARGUMENTS is a file with the bytes of each, end to end. A line of output has a kernel's seconds
// on one core and on the modelled ones, its tasks and its name. The model leaves out the bandwidth
// of memory, and the traffic between caches.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>
#include <vector>

#include "absl/strings/numbers.h"
#include "core/base/status.h"
#include "core/compiler/compile.h"
#include "core/runtime/walker.h"
#include "plugins/cpu/copy_tasks.h"
#include "plugins/cpu/host_memory.h"
#include "plugins/cpu/host_target.h"
#include "plugins/cpu/jit.h"
#include "plugins/cpu/lifted_product.h"
#include "plugins/cpu/thread_pool.h"

namespace tenon {
namespace {

constexpr int kRuns = 3;  // A chunk's best counts.
// Assumed: what starting and joining spinning threads costs, for each doubling of their number.
constexpr double kSecondsPerDoubling = 0.75e-6;
constexpr int kCopies = -1;  // In the place of a kernel's number.

struct Times {
  double work = 0;
  double modelled = 0;
};

struct Launched {
  int kernel = 0;
  std::vector<double> seconds;  // Of each chunk of its tasks.
};

double Seconds(absl::FunctionRef<void()> work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

struct LinkedCode final : Code {
  absl::Span<void* const> constants() const override { return addresses; }
  int64_t scratch_bytes() const override { return 0; }

  std::vector<void*> addresses;
};

class Replayer final : public Stream, private HostContext {
 public:
  Replayer(const Plan& plan, const std::vector<HostKernel>& kernels, int cores, void* memory)
      : HostContext{memory, LaunchFromLoop, CopyFromLoop, MultiplyBlock},
        plan_(plan),
        kernels_(kernels),
        cores_(cores) {}

  const std::vector<Launched>& launches() const { return launches_; }

  absl::Status Launch(const Code&, int kernel, absl::Span<void* const> arguments, void*) override {
    LaunchFromLoop(this, kernels_[kernel], arguments.data(), plan_.kernels[kernel].tasks, 0);
    return absl::OkStatus();
  }

  absl::Status Copy(void* to, const void* from, int64_t bytes) override {
    CopyFromLoop(this, to, from, bytes);
    return absl::OkStatus();
  }

  absl::Status Upload(void* to, const HostArray& from) override {
    return Copy(to, from.data, from.bytes());
  }
  absl::Status Download(const HostArray& to, const void* from) override {
    return Copy(to.data, from, to.bytes());
  }

 private:
  static void LaunchFromLoop(HostContext* context, HostKernel kernel, void* const* arguments,
                             int64_t tasks, int64_t /*scratch_bytes*/) {
    auto& self = *static_cast<Replayer*>(context);
    const int number = std::ranges::find(self.kernels_, kernel) - self.kernels_.begin();
    self.Time(number, tasks,
              [&](int64_t begin, int64_t end) { kernel(arguments, begin, end, context); });
  }

  static void CopyFromLoop(HostContext* context, void* to, const void* from, int64_t bytes) {
    const int64_t tasks = CopyTasks(bytes);
    static_cast<Replayer*>(context)->Time(
        kCopies, tasks, [&](int64_t begin, int64_t end) { CopyPart(to, from, bytes, begin, end); });
  }

  static void MultiplyBlock(HostContext*, TileKernel tile, const BlockProduct* block) {
    MultiplyAvoidingStalls(tile, *block);
  }

  // The tasks form the thread pool's chunks.
  void Time(int kernel, int64_t tasks, absl::FunctionRef<void(int64_t, int64_t)> run) {
    const int64_t chunks = std::min(tasks, cores_ * ThreadPool::kMaxChunksPerShare);
    Launched launched{kernel};
    double outer = std::exchange(inner_seconds_, 0);
    outer += Seconds([&] {
      for (int64_t chunk = 0; chunk < chunks; ++chunk) {
        const int64_t begin = tasks * chunk / chunks;
        const double seconds = Seconds([&] { run(begin, tasks * (chunk + 1) / chunks); });
        launched.seconds.push_back(seconds - std::exchange(inner_seconds_, 0));
      }
    });
    inner_seconds_ = outer;
    launches_.push_back(std::move(launched));
  }

  const Plan& plan_;
  const std::vector<HostKernel>& kernels_;
  const int cores_;
  std::vector<Launched> launches_;
  double inner_seconds_ = 0;  // Of the launches that the running kernel, a loop, has made.
};

// Each chunk goes to the first core that is free. Returns the times of each kernel.
std::map<int, Times> Model(const std::vector<Launched>& launches, int cores) {
  std::map<int, Times> by_kernel;
  for (const auto& [kernel, chunks] : launches) {
    Times& times = by_kernel[kernel];
    std::vector<double> busy_until(std::min<size_t>(cores, chunks.size()));
    for (const double seconds : chunks) {
      *std::ranges::min_element(busy_until) += seconds;
      times.work += seconds;
    }
    times.modelled += std::ranges::max(busy_until);
    times.modelled += kSecondsPerDoubling * std::log2(busy_until.size());
  }
  return by_kernel;
}

absl::Status KeepBest(const std::vector<Launched>& run, std::vector<Launched>& best) {
  if (best.empty()) best = run;
  if (!std::ranges::equal(run, best, {}, &Launched::kernel, &Launched::kernel)) {
    return Invalid("the program's runs differ in their launches");
  }
  for (size_t i = 0; i < run.size(); ++i) {
    std::ranges::transform(run[i].seconds, best[i].seconds, best[i].seconds.begin(),
                           std::ranges::min);
  }
  return absl::OkStatus();
}

// It lasts until the process ends.
char* Allocate(int64_t bytes) {
  return static_cast<char*>(AllocateHostMemory(RoundUp(bytes + 1, kBufferAlignment)));
}

absl::StatusOr<std::map<int, Times>> BestTimes(const Plan& plan, std::istream& arguments,
                                               int cores) {
  TENON_ASSIGN_OR_RETURN(const LinkedKernels kernels, LinkKernels(plan));
  LinkedCode code;
  for (const std::string& bytes : plan.constants) {
    code.addresses.push_back(const_cast<char*>(bytes.data()));
  }
  std::vector<void*> parameters;
  for (const PlanParameter& parameter : plan.parameters) {
    char* const memory = Allocate(ByteSize(parameter.shape));
    if (!arguments.read(memory, ByteSize(parameter.shape))) return Invalid("too few arguments");
    parameters.push_back(memory);
  }
  std::vector<void*> results;
  results.reserve(plan.results.size());
  for (const PlanResult& result : plan.results) {
    results.push_back(result.donor ? parameters[*result.donor] : Allocate(ByteSize(result.shape)));
  }
  const Frame frame{parameters.data(), results.data(), Allocate(plan.functions[0].arena_bytes)};
  int64_t scratch_bytes = 0;
  for (const PlanKernel& kernel : plan.kernels) {
    scratch_bytes = std::max(scratch_bytes, kernel.scratch_bytes);
  }
  void* const scratch = Allocate(scratch_bytes);

  std::vector<Launched> best;
  for (int run = 0; run < kRuns; ++run) {
    Replayer replayer(plan, kernels.entries, cores, scratch);
    TENON_RETURN_IF_ERROR(Walk(plan, code, frame, scratch, replayer));
    TENON_RETURN_IF_ERROR(KeepBest(replayer.launches(), best));
  }
  return Model(best, cores);
}

// A label begins with the start of its kernel's symbol.
std::string NameOf(const Plan& plan, const PlanKernel& kernel) {
  for (const PlanLabel& label : plan.labels) {
    const std::string start = label.name.substr(0, label.name.find(' '));
    if (!start.empty() && kernel.symbol.starts_with(start)) return label.name;
  }
  return kernel.tasks > 1 ? "kernels side by side" : "loop";
}

absl::Status Main(const char* program_file, const char* arguments_file, int cores) {
  std::stringstream program;
  program << std::ifstream(program_file).rdbuf();
  TENON_ASSIGN_OR_RETURN(Target target, DetectHostTarget("native"));
  target.cores = cores;
  target.threads = cores;
  TENON_ASSIGN_OR_RETURN(const Plan plan, Compile(program.str(), target, {}));
  if (!plan.external_calls.empty()) return Invalid("the program calls out of compiled code");
  std::ifstream arguments(arguments_file, std::ios::binary);
  TENON_ASSIGN_OR_RETURN(const auto best, BestTimes(plan, arguments, cores));
  for (const auto& [number, times] : best) {
    const bool is_copy = number == kCopies;
    const long long tasks = is_copy ? 0 : plan.kernels[number].tasks;
    std::printf("%g %g %lld %s\n", times.work, times.modelled, tasks,
                is_copy ? "copies" : NameOf(plan, plan.kernels[number]).c_str());
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace tenon

int main(int count, char** words) {
  int cores = 0;
  const bool is_understood = count == 4 && absl::SimpleAtoi(words[3], &cores) && cores > 0;
  const absl::Status status = is_understood
                                  ? tenon::Main(words[1], words[2], cores)
                                  : tenon::Invalid("usage: replay PROGRAM ARGUMENTS CORES");
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
