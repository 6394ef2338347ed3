#include "tests/gpu/simulated.h"

#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <numeric>
#include <thread>

#include "plugins/cuda/symbols.h"
#include "plugins/rocm/symbols.h"
#include "tests/simulator/common/control.h"

namespace tenon::test {
namespace {

#define TENON_SYMBOL_ENTRY(member, name) {#member, #name},
#define TENON_CONTROL(function) \
  reinterpret_cast<decltype(&(function))>(dlsym(simulator_, #function))

std::vector<Vendor> Alone(const std::string& name) {
  std::vector<Vendor> vendors = Vendors();
  std::erase_if(vendors, [&](const Vendor& vendor) { return vendor.name != name; });
  return vendors;
}

std::vector<uint32_t> LoopStart() {
  std::vector<uint32_t> values(4096);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

}  // namespace

std::vector<Vendor> Vendors() {
  return {
#ifdef CUDA_PLUGIN
      {.name = "cuda",
       .plugin = CUDA_PLUGIN,
       .simulator = CUDA_SIMULATOR,
       .visible_devices = "CUDA_VISIBLE_DEVICES",
       .symbols = {TENON_CUDA_SYMBOLS(TENON_SYMBOL_ENTRY) TENON_CUDA_11_SYMBOLS(TENON_SYMBOL_ENTRY)
                       TENON_CUDA_GRAPH_SYMBOLS(TENON_SYMBOL_ENTRY)
                           TENON_CUDA_SUPERSEDED_SYMBOLS(TENON_SYMBOL_ENTRY)
                               TENON_CUDA_SUPERSEDED_GRAPH_SYMBOLS(TENON_SYMBOL_ENTRY)},
       .working_profiles = {"h100", "jetson", "nano", "old", "future", "four"},
       .integrated_profile = "jetson",
       .architectures = {"sm_53", "sm_90", "sm_150"}},
#endif
#ifdef ROCM_PLUGIN
      {.name = "rocm",
       .plugin = ROCM_PLUGIN,
       .simulator = ROCM_SIMULATOR,
       .visible_devices = "HIP_VISIBLE_DEVICES",
       .symbols = {TENON_HIP_SYMBOLS(TENON_SYMBOL_ENTRY)
                       TENON_HIP_GRAPH_SYMBOLS(TENON_SYMBOL_ENTRY)},
       .working_profiles = {"mi210", "rx7900", "integrated", "four"},
       .integrated_profile = "integrated",
       .architectures = {"gfx90a", "gfx942", "gfx1100"}},
#endif
  };
}

void Simulated::SetUp() {
  // The plugin asks for the driver by its soname, and so gets the library that is loaded here.
  simulator_ = dlopen(GetParam().simulator.c_str(), RTLD_NOW | RTLD_LOCAL);
  ASSERT_NE(simulator_, nullptr) << dlerror();
  for (const char* variable : {"TENON_SIM_PROFILE", "TENON_SIM_MEMORY", "TENON_SIM_FAULT",
                               "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"}) {
    scratch_.SetVariable(variable, std::nullopt);
  }
  Restart({{"LD_LIBRARY_PATH", std::filesystem::path(GetParam().simulator).parent_path()},
           {"TENON_PLUGIN_PATH", GetParam().plugin},
           {"TENON_GRAPHS", "on"},
           {"TENON_CUBLAS", "off"}});
}

void Simulated::TearDown() {
  if (simulator_ != nullptr && !may_leak_) {
    EXPECT_THAT(Held(), testing::IsEmpty());
  }
}

void Simulated::Restart(const std::map<std::string, std::string>& variables) {
  for (const auto& [name, value] : variables) scratch_.SetVariable(name, value);
  TENON_CONTROL(tenon_sim_reset)();
}

host::Client Simulated::NewClient(const host::Options& options) const {
  return host::Client(GetParam().plugin, options);
}

int64_t Simulated::Count(const std::string& counter) const {
  return TENON_CONTROL(tenon_sim_counter)(counter.c_str());
}

int64_t Simulated::Calls(const std::string& member) const {
  return Count(GetParam().symbols.at(member));
}

std::map<std::string, int64_t> Simulated::Held() const {
  std::map<std::string, int64_t> held;
  for (const char* counter :
       {"bytes_allocated", "bytes_pinned", "contexts", "streams", "events", "modules", "graphs"}) {
    if (const int64_t count = Count(counter); count != 0) held[counter] = count;
  }
  return held;
}

void Simulated::Fail(const std::string& function, int64_t call, int code) const {
  const std::string fault = function + ":" + std::to_string(call) + ":" + std::to_string(code);
  ASSERT_EQ(TENON_CONTROL(tenon_sim_fault)(fault.c_str()), 0);
}

std::shared_ptr<void> Simulated::PauseKernels(bool and_uploads) const {
  const auto pause = TENON_CONTROL(tenon_sim_pause);
  pause(true, and_uploads);
  return {nullptr, [pause](void*) { pause(false, false); }};
}

void* Simulated::Function(const std::string& member) const {
  return dlsym(simulator_, GetParam().symbols.at(member).c_str());
}

gpu::DriverCalls Simulated::Driver() const {
  cuda::Calls calls = {};
#define TENON_BIND_MEMBER(member, name)     \
  if (GetParam().symbols.contains(#member)) \
    calls.member = reinterpret_cast<decltype(calls.member)>(Function(#member));
  TENON_CUDA_SYMBOLS(TENON_BIND_MEMBER)
  TENON_CUDA_GRAPH_SYMBOLS(TENON_BIND_MEMBER)
  return static_cast<const gpu::DriverCalls&>(calls);
}

std::shared_ptr<void> Simulated::UseGpu() const {
  if (GetParam().name != "cuda") return nullptr;
  void* context = nullptr;
  EXPECT_EQ(reinterpret_cast<int (*)(void**, int)>(Function("retain_context"))(&context, 0), 0);
  EXPECT_EQ(reinterpret_cast<int (*)(void*)>(Function("push_context"))(context), 0);
  return {context, [this](void* popped) {
            reinterpret_cast<int (*)(void**)>(Function("pop_context"))(&popped);
            reinterpret_cast<int (*)(int)>(Function("release_context"))(0);
          }};
}

bool Reaches(const std::function<int64_t()>& count, int64_t goal) {
  for (int i = 0; i < 3000 && count() < goal; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return count() == goal;
}

Outcome RunOn(const host::Client& client, const host::Executable& executable,
              const std::vector<Array>& arguments) {
  std::vector<Array> results;
  Outcome outcome = Attempt([&] {
    std::vector<host::Buffer> inputs;
    inputs.reserve(arguments.size());
    for (const Array& argument : arguments) inputs.push_back(client.Upload(argument));
    for (const host::Buffer& output : executable.Run(inputs)) results.push_back(output.Download());
  });
  outcome.arrays = results;
  return outcome;
}

Outcome RunOn(const host::Client& client, std::string_view program,
              const std::vector<Array>& arguments) {
  return RunOn(client, client.Compile(program), arguments);
}

const std::string_view kLoopProgram = R"(
  func.func @main(%start: tensor<4096xui32>, %count: tensor<i32>) -> tensor<4096xui32> {
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %loop:2 = stablehlo.while(%i = %zero, %x = %start) : tensor<i32>, tensor<4096xui32>
    cond {
      %more = stablehlo.compare LT, %i, %count : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %least = stablehlo.constant dense<0> : tensor<ui32>
      %top = stablehlo.reduce(%x init: %least) applies stablehlo.maximum across dimensions = [0]
          : (tensor<4096xui32>, tensor<ui32>) -> tensor<ui32>
      %tops = stablehlo.broadcast_in_dim %top, dims = [] : (tensor<ui32>) -> tensor<4096xui32>
      %reversed = stablehlo.reverse %x, dims = [0] : tensor<4096xui32>
      %sum = stablehlo.add %reversed, %tops : tensor<4096xui32>
      %one = stablehlo.constant dense<1> : tensor<i32>
      %next = stablehlo.add %i, %one : tensor<i32>
      stablehlo.return %next, %sum : tensor<i32>, tensor<4096xui32>
    }
    return %loop#1 : tensor<4096xui32>
  })";

std::vector<Array> LoopArguments(int iterations) {
  return {U32(LoopStart()), I32.Scalar(iterations)};
}

Array LoopResult(int iterations) {
  std::vector<uint32_t> values = LoopStart();
  for (int i = 0; i < iterations; ++i) {
    const uint32_t top = std::ranges::max(values);
    std::ranges::reverse(values);
    for (uint32_t& value : values) value += top;
  }
  return U32(values);
}

INSTANTIATE_TEST_SUITE_P(, Simulated, testing::ValuesIn(Vendors()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, SimulatedCuda, testing::ValuesIn(Alone("cuda")),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, SimulatedRocm, testing::ValuesIn(Alone("rocm")),
                         testing::PrintToStringParamName());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(SimulatedCuda);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(SimulatedRocm);

}  // namespace tenon::test
