// The functions that libamdhip64.so exports.

#include <cstdio>
#include <utility>

#include "tests/simulator/common/driver.h"
#include "tests/simulator/hip/load.h"
#include "tests/simulator/hip/profiles.h"

namespace tenon::sim {
namespace {

constexpr std::pair<Code, const char*> kErrorNames[] = {
    {kSuccess, "hipSuccess"},
    {kInvalidValue, "hipErrorInvalidValue"},
    {kOutOfMemory, "hipErrorOutOfMemory"},
    {kNotInitialized, "hipErrorNotInitialized"},
    {kNoDevice, "hipErrorNoDevice"},
    {kInvalidDevice, "hipErrorInvalidDevice"},
    {kInvalidImage, "hipErrorInvalidImage"},
    {kInvalidContext, "hipErrorInvalidContext"},
    {kNoBinaryForGpu, "hipErrorNoBinaryForGpu"},
    {kInvalidHandle, "hipErrorInvalidHandle"},
    {kIllegalState, "hipErrorIllegalState"},
    {kNotFound, "hipErrorNotFound"},
    {kNotReady, "hipErrorNotReady"},
    {kIllegalAddress, "hipErrorIllegalAddress"},
    {kLaunchOutOfResources, "hipErrorLaunchOutOfResources"},
    {kLaunchFailed, "hipErrorLaunchFailure"},
    {kNotSupported, "hipErrorNotSupported"},
    {kCaptureUnsupported, "hipErrorStreamCaptureUnsupported"},
    {kCaptureInvalidated, "hipErrorStreamCaptureInvalidated"},
};

// hipDeviceProp_tR0600. Only these fields are filled in.
struct Properties {
  char name[256];
  char between[904];
  char architecture[256];
  char after[56];
};

// HIP has no contexts: each thread has a current device.
thread_local int current_device = 0;

int Attribute(const Profile& profile, int attribute) {
  switch (attribute) {
    case 16: return profile.integrated;
    case 56: return 1024;  // Threads in a block.
    case 63: return profile.multiprocessors;
    case 74: return profile.shared_bytes;
    case 87: return profile.warp_size;
    default: Bug(kInvalidValue, "attribute ", attribute, " is not simulated");
  }
}

// `Call`, for a function that a fault makes fail.
Code Use(std::string_view function, const std::function<void(Driver&)>& body) {
  return Call(function, Needs::kNoStickyError, body);
}

StreamRef Current(Handle stream) { return {current_device, stream}; }

// HIP counts a grid in threads, in 32 bits.
void CheckGrid(const Launch& launch) {
  for (int axis = 0; axis < 3; ++axis) {
    if (uint64_t{launch.grid[axis]} * launch.block[axis] > UINT32_MAX) {
      Bug(kInvalidValue, "kernel ", launch.program->name, " has 2^32 threads or more along ",
          "xyz"[axis]);
    }
  }
}

// hipKernelNodeParams.
struct KernelNode {
  Dim3 threads;
  void** extra;
  Handle function;
  Dim3 blocks;
  void** parameters;
  unsigned shared_bytes;
};

Launch LaunchOf(Driver& driver, const KernelNode& node) {
  const auto& kernel = driver.modules().KernelOf(node.function, current_device);
  Launch launch = {
      .program = kernel,
      .grid = node.blocks,
      .block = node.threads,
      .dynamic_shared_bytes = node.shared_bytes,
      .arguments = PackArguments(*kernel, node.parameters, node.extra, /*last_key=*/3)};
  CheckGrid(launch);
  return launch;
}

}  // namespace

const Vendor& ThisVendor() {
  static const Vendor vendor = {.name = "simulated HIP",
                                .visible_devices = "HIP_VISIBLE_DEVICES",
                                .profiles = hip::Profiles(),
                                .reset = [] { current_device = 0; }};
  return vendor;
}

// The runtime and its devices

TENON_SIM_EXPORT Code hipInit(unsigned /*flags*/) {
  return Call(__func__, Needs::kNothing, [](Driver& driver) { driver.Init(); });
}

TENON_SIM_EXPORT Code hipRuntimeGetVersion(int* version) {
  return Call(__func__, Needs::kNothing,
              [&](Driver& driver) { *version = driver.profile().driver_version; });
}

TENON_SIM_EXPORT const char* hipGetErrorName(Code code) {
  for (const auto& [known, name] : kErrorNames) {
    if (known == code) return name;
  }
  return "hipErrorUnknown";
}

TENON_SIM_EXPORT Code hipGetDeviceCount(int* count) {
  return Call(__func__, Needs::kNothing, [&](Driver& driver) {
    *count = driver.device_count();
    driver.Init();
  });
}

TENON_SIM_EXPORT Code hipDeviceGet(int* device, int ordinal) {
  return CallOnDevice(__func__, ordinal, [&](Driver&) { *device = ordinal; });
}

TENON_SIM_EXPORT Code hipDeviceGetName(char* name, int size, int device) {
  return CallOnDevice(__func__, device, [&](Driver& driver) {
    std::snprintf(name, size, "%s", driver.profile().device_name);
  });
}

TENON_SIM_EXPORT Code hipDeviceTotalMem(size_t* bytes, int device) {
  return CallOnDevice(__func__, device, [&](Driver& driver) { *bytes = driver.TotalBytes(); });
}

TENON_SIM_EXPORT Code hipDeviceGetAttribute(int* value, int attribute, int device) {
  return CallOnDevice(__func__, device,
                      [&](Driver& driver) { *value = Attribute(driver.profile(), attribute); });
}

TENON_SIM_EXPORT Code hipGetDevicePropertiesR0600(Properties* properties, int device) {
  return CallOnDevice(__func__, device, [&](Driver& driver) {
    *properties = {};
    std::snprintf(properties->name, sizeof properties->name, "%s", driver.profile().device_name);
    std::snprintf(properties->architecture, sizeof properties->architecture, "%s",
                  driver.profile().architecture);
  });
}

TENON_SIM_EXPORT Code hipGetDevice(int* device) {
  return Call(__func__, Needs::kInit, [&](Driver&) { *device = current_device; });
}

TENON_SIM_EXPORT Code hipSetDevice(int device) {
  return CallOnDevice(__func__, device, [&](Driver&) { current_device = device; });
}

// No machine has this address.
TENON_SIM_EXPORT Code hipDeviceGetPCIBusId(char* id, int size, int device) {
  return CallOnDevice(__func__, device,
                      [&](Driver&) { std::snprintf(id, size, "ffff:ff:1f.%d", device); });
}

TENON_SIM_EXPORT Code hipDeviceCanAccessPeer(int* can, int device, int peer) {
  return CallOnDevice(__func__, device, [&](Driver&) { *can = device != peer; });
}

TENON_SIM_EXPORT Code hipDeviceEnablePeerAccess(int peer, unsigned /*flags*/) {
  return Use(__func__, [&](Driver& driver) { driver.EnablePeerAccess(current_device, peer); });
}

TENON_SIM_EXPORT Code hipPeekAtLastError() { return LastError(); }

TENON_SIM_EXPORT Code hipGetLastError() { return std::exchange(LastError(), kSuccess); }

// Memory

TENON_SIM_EXPORT Code hipMalloc(uint64_t* address, size_t bytes) {
  return Use(__func__, [&](Driver& driver) { *address = driver.Allocate(current_device, bytes); });
}

TENON_SIM_EXPORT Code hipFree(uint64_t address) {
  return Use(__func__, [&](Driver& driver) { driver.Free(address); });
}

TENON_SIM_EXPORT Code hipHostMalloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  return Use(__func__, [&](Driver& driver) { *pointer = driver.AllocatePinned(bytes); });
}

TENON_SIM_EXPORT Code hipHostFree(void* pointer) {
  return Use(__func__, [&](Driver& driver) { driver.FreePinned(pointer); });
}

TENON_SIM_EXPORT Code hipMemcpyHtoDAsync(uint64_t to, const void* from, size_t bytes,
                                         Handle stream) {
  return Use(__func__,
             [&](Driver& driver) { driver.CopyToDevice(Current(stream), to, from, bytes); });
}

TENON_SIM_EXPORT Code hipMemcpyDtoHAsync(void* to, uint64_t from, size_t bytes, Handle stream) {
  return Use(__func__,
             [&](Driver& driver) { driver.CopyToHost(Current(stream), to, from, bytes); });
}

TENON_SIM_EXPORT Code hipMemcpyDtoDAsync(uint64_t to, uint64_t from, size_t bytes, Handle stream) {
  return Use(__func__,
             [&](Driver& driver) { driver.CopyOnDevice(Current(stream), to, from, bytes); });
}

// Streams and events

TENON_SIM_EXPORT Code hipStreamCreateWithFlags(Handle* stream, unsigned /*flags*/) {
  return Use(__func__,
             [&](Driver& driver) { *stream = driver.streams().CreateStream(current_device); });
}

TENON_SIM_EXPORT Code hipStreamDestroy(Handle stream) {
  return Use(__func__, [&](Driver& driver) { driver.streams().DestroyStream(stream); });
}

TENON_SIM_EXPORT Code hipStreamSynchronize(Handle stream) {
  return Use(__func__, [&](Driver& driver) { driver.streams().Synchronize(Current(stream)); });
}

TENON_SIM_EXPORT Code hipEventCreateWithFlags(Handle* event, unsigned flags) {
  return Use(__func__,
             [&](Driver& driver) { *event = driver.streams().CreateEvent(current_device, flags); });
}

TENON_SIM_EXPORT Code hipEventDestroy(Handle event) {
  return Use(__func__, [&](Driver& driver) { driver.streams().DestroyEvent(event); });
}

TENON_SIM_EXPORT Code hipEventRecord(Handle event, Handle stream) {
  return Use(__func__, [&](Driver& driver) { driver.streams().Record(event, Current(stream)); });
}

TENON_SIM_EXPORT Code hipEventSynchronize(Handle event) {
  return Use(__func__, [&](Driver& driver) { driver.streams().SynchronizeEvent(event); });
}

TENON_SIM_EXPORT Code hipEventQuery(Handle event) {
  return Use(__func__, [&](Driver& driver) {
    if (!driver.streams().QueryEvent(event)) Refuse(kNotReady);
  });
}

TENON_SIM_EXPORT Code hipStreamWaitEvent(Handle stream, Handle event, unsigned /*flags*/) {
  return Use(__func__, [&](Driver& driver) { driver.streams().Wait(Current(stream), event); });
}

TENON_SIM_EXPORT Code hipEventElapsedTime(float* milliseconds, Handle from, Handle to) {
  return Use(__func__,
             [&](Driver& driver) { *milliseconds = driver.streams().Milliseconds(from, to); });
}

// Kernels

// HIP ignores the options, and so writes no log.
TENON_SIM_EXPORT Code hipModuleLoadDataEx(Handle* module, const void* image,
                                          unsigned /*option_count*/, int* /*options*/,
                                          void** /*values*/) {
  return Use(__func__, [&](Driver& driver) {
    try {
      *module = driver.modules().Load(current_device, hip::LoadKernels(image, driver.profile()));
    } catch (const Error& error) {
      PrintFinding("hipModuleLoadDataEx", error);
      Refuse(error.code);  // A refused module does not stick.
    }
  });
}

TENON_SIM_EXPORT Code hipModuleUnload(Handle module) {
  return Use(__func__, [&](Driver& driver) { driver.modules().Unload(module); });
}

TENON_SIM_EXPORT Code hipModuleGetFunction(Handle* function, Handle module, const char* name) {
  return Use(__func__,
             [&](Driver& driver) { *function = driver.modules().FindFunction(module, name); });
}

TENON_SIM_EXPORT Code hipModuleLaunchKernel(Handle function, unsigned blocks_x, unsigned blocks_y,
                                            unsigned blocks_z, unsigned threads_x,
                                            unsigned threads_y, unsigned threads_z,
                                            unsigned shared_bytes, Handle stream, void** parameters,
                                            void** extra) {
  return Use(__func__, [&](Driver& driver) {
    const KernelNode node = {{threads_x, threads_y, threads_z}, extra,      function,
                             {blocks_x, blocks_y, blocks_z},    parameters, shared_bytes};
    driver.LaunchKernel(Current(stream), LaunchOf(driver, node));
  });
}

// Graphs

TENON_SIM_EXPORT Code hipThreadExchangeStreamCaptureMode(CaptureMode* mode) {
  return Call(__func__, Needs::kInit,
              [&](Driver&) { *mode = Streams::ExchangeCaptureMode(*mode); });
}

TENON_SIM_EXPORT Code hipStreamBeginCapture(Handle stream, CaptureMode mode) {
  return Use(__func__,
             [&](Driver& driver) { driver.streams().BeginCapture(Current(stream), mode); });
}

TENON_SIM_EXPORT Code hipStreamGetCaptureInfo_v2(Handle stream, int* status, uint64_t* /*id*/,
                                                 Handle* /*graph*/, const Handle** last,
                                                 size_t* last_count) {
  return Use(__func__, [&](Driver& driver) {
    driver.streams().DescribeCapture(Current(stream), status, last, last_count);
  });
}

TENON_SIM_EXPORT Code hipGraphExecKernelNodeSetParams(Handle executable, Handle node,
                                                      const KernelNode* changed) {
  return Use(__func__, [&](Driver& driver) {
    driver.ChangeKernelNode(current_device, executable, node, LaunchOf(driver, *changed));
  });
}

TENON_SIM_EXPORT Code hipGraphExecMemcpyNodeSetParams1D(Handle executable, Handle node, uint64_t to,
                                                        uint64_t from, size_t bytes, int kind) {
  constexpr int kDeviceToDevice = 3;
  return Use(__func__, [&](Driver& driver) {
    if (kind != kDeviceToDevice) Bug(kInvalidValue, "the kind of a copy cannot change");
    driver.ChangeCopyNode(executable, node, to, from, bytes);
  });
}

TENON_SIM_EXPORT Code hipStreamEndCapture(Handle stream, Handle* graph) {
  return Use(__func__,
             [&](Driver& driver) { *graph = driver.streams().EndCapture(Current(stream)); });
}

TENON_SIM_EXPORT Code hipGraphDestroy(Handle graph) {
  return Use(__func__, [&](Driver& driver) { driver.streams().DestroyGraph(graph); });
}

TENON_SIM_EXPORT Code hipGraphInstantiateWithFlags(Handle* executable, Handle graph,
                                                   uint64_t /*flags*/) {
  return Use(__func__, [&](Driver& driver) { *executable = driver.streams().Instantiate(graph); });
}

TENON_SIM_EXPORT Code hipGraphLaunch(Handle executable, Handle stream) {
  return Use(__func__,
             [&](Driver& driver) { driver.streams().LaunchGraph(executable, Current(stream)); });
}

TENON_SIM_EXPORT Code hipGraphExecDestroy(Handle executable) {
  return Use(__func__, [&](Driver& driver) { driver.streams().DestroyExecutable(executable); });
}

}  // namespace tenon::sim
