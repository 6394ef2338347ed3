// The functions that libcuda.so.1 exports.

#include <cstdio>
#include <string>
#include <utility>

#include "tests/simulator/cuda/decode.h"
#include "tests/simulator/cuda/library_hook.h"
#include "tests/simulator/cuda/state.h"

namespace tenon::sim::cuda {
namespace {

constexpr std::pair<Code, const char*> kErrorNames[] = {
    {kSuccess, "CUDA_SUCCESS"},
    {kInvalidValue, "CUDA_ERROR_INVALID_VALUE"},
    {kOutOfMemory, "CUDA_ERROR_OUT_OF_MEMORY"},
    {kNotInitialized, "CUDA_ERROR_NOT_INITIALIZED"},
    {kNoDevice, "CUDA_ERROR_NO_DEVICE"},
    {kInvalidDevice, "CUDA_ERROR_INVALID_DEVICE"},
    {kInvalidImage, "CUDA_ERROR_INVALID_IMAGE"},
    {kInvalidContext, "CUDA_ERROR_INVALID_CONTEXT"},
    {kInvalidPtx, "CUDA_ERROR_INVALID_PTX"},
    {kUnsupportedPtxVersion, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION"},
    {kInvalidHandle, "CUDA_ERROR_INVALID_HANDLE"},
    {kIllegalState, "CUDA_ERROR_ILLEGAL_STATE"},
    {kNotFound, "CUDA_ERROR_NOT_FOUND"},
    {kNotReady, "CUDA_ERROR_NOT_READY"},
    {kIllegalAddress, "CUDA_ERROR_ILLEGAL_ADDRESS"},
    {kLaunchOutOfResources, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"},
    {kMisalignedAddress, "CUDA_ERROR_MISALIGNED_ADDRESS"},
    {kLaunchFailed, "CUDA_ERROR_LAUNCH_FAILED"},
    {kNotSupported, "CUDA_ERROR_NOT_SUPPORTED"},
    {kCaptureUnsupported, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED"},
    {kUnknown, "CUDA_ERROR_UNKNOWN"},
};

int Attribute(const Profile& profile, int attribute) {
  switch (attribute) {
    case 1: return 1024;  // Threads in a block.
    case 8: return profile.shared_bytes;
    case 10: return profile.warp_size;
    case 16: return profile.multiprocessors;
    case 18: return profile.integrated;
    case 75: return Capability(profile) / 10;
    case 76: return Capability(profile) % 10;
    case 115: return profile.memory_pools;
    default: Bug(kInvalidValue, "attribute ", attribute, " is not simulated");
  }
}

Code Release(std::string_view function, int device) {
  return CallOnDevice(function, device, [&](Driver& driver) {
    ReleaseContext(device);
    --driver.counters()["contexts"];
  });
}

void WriteErrorLog(const std::string& message, unsigned count, const int* options, void** values) {
  constexpr int kErrorLog = 5;
  constexpr int kErrorLogBytes = 6;
  char* log = nullptr;
  size_t bytes = 0;
  for (unsigned i = 0; i < count; ++i) {
    if (options[i] == kErrorLog) log = static_cast<char*>(values[i]);
    if (options[i] == kErrorLogBytes) bytes = reinterpret_cast<size_t>(values[i]);
  }
  if (log != nullptr) std::snprintf(log, bytes, "%s", message.c_str());
}

// "Machine code" is this, and then the PTX.
constexpr std::string_view kCompiledMark = "\177simulated cubin\n";

Kernels Compile(Driver& driver, std::string_view image) {
  if (image.starts_with(kCompiledMark)) {
    image.remove_prefix(kCompiledMark.size());
  } else {
    ++driver.counters()["compiles"];
  }
  return ptx::Decode(std::string(image),
                     {NewestPtx(driver.profile()), Capability(driver.profile())});
}

// CUDA_KERNEL_NODE_PARAMS_v1.
struct KernelNode {
  Handle function;
  Dim3 blocks;
  Dim3 threads;
  unsigned shared_bytes;
  void** parameters;
  void** extra;
};

// CUDA_MEMCPY3D.
struct CopyNode {
  struct End {
    size_t x, y, z, level;
    int memory_type;
    void* host;
    uint64_t device;
    void* array;
    void* reserved;
    size_t pitch, height;
  };

  End from, to;
  size_t width, height, depth;
};

Launch LaunchOf(Driver& driver, int device, const KernelNode& node) {
  const auto& kernel = driver.modules().KernelOf(node.function, device);
  return {.program = kernel,
          .grid = node.blocks,
          .block = node.threads,
          .dynamic_shared_bytes = node.shared_bytes,
          .arguments = PackArguments(*kernel, node.parameters, node.extra, /*last_key=*/0)};
}

// The functions below came with later drivers.

Code ReleaseV2(int device) { return Release("cuDevicePrimaryCtxRelease_v2", device); }

Code InstantiateWithFlags(Handle* executable, Handle graph, uint64_t /*flags*/) {
  return CallInContext("cuGraphInstantiateWithFlags", [&](Driver& driver, int) {
    *executable = driver.streams().Instantiate(graph);
  });
}

template <typename Signature>
Signature* Since(int driver_version, Signature* function) {
  try {
    if (ChosenProfile(ThisVendor().profiles).driver_version < driver_version) return nullptr;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first call reports it.
  }
  return function;
}

}  // namespace

// `dlsym` runs an indirect function's resolver, and so finds null where the profile is too old.
extern "C" decltype(ReleaseV2)* FindReleaseV2() { return Since(11000, ReleaseV2); }
TENON_SIM_EXPORT Code cuDevicePrimaryCtxRelease_v2(int) __attribute__((ifunc("FindReleaseV2")));

extern "C" decltype(InstantiateWithFlags)* FindInstantiate() {
  return Since(11040, InstantiateWithFlags);
}
TENON_SIM_EXPORT Code cuGraphInstantiateWithFlags(Handle*, Handle, uint64_t)
    __attribute__((ifunc("FindInstantiate")));

// The driver and its devices

TENON_SIM_EXPORT Code cuInit(unsigned /*flags*/) {
  return Call(__func__, Needs::kNothing, [](Driver& driver) { driver.Init(); });
}

TENON_SIM_EXPORT Code cuDriverGetVersion(int* version) {
  return Call(__func__, Needs::kNothing,
              [&](Driver& driver) { *version = driver.profile().driver_version; });
}

TENON_SIM_EXPORT Code cuGetErrorName(Code code, const char** name) {
  *name = nullptr;
  return Call(__func__, Needs::kNothing, [&](Driver&) {
    for (const auto& [known, known_name] : kErrorNames) {
      if (known == code) *name = known_name;
    }
    if (*name == nullptr) Refuse(kInvalidValue);
  });
}

TENON_SIM_EXPORT Code cuDeviceGetCount(int* count) {
  return Call(__func__, Needs::kInit, [&](Driver& driver) { *count = driver.device_count(); });
}

TENON_SIM_EXPORT Code cuDeviceGet(int* device, int ordinal) {
  return CallOnDevice(__func__, ordinal, [&](Driver&) { *device = ordinal; });
}

TENON_SIM_EXPORT Code cuDeviceGetName(char* name, int size, int device) {
  return CallOnDevice(__func__, device, [&](Driver& driver) {
    std::snprintf(name, size, "%s", driver.profile().device_name);
  });
}

TENON_SIM_EXPORT Code cuDeviceTotalMem_v2(size_t* bytes, int device) {
  return CallOnDevice(__func__, device, [&](Driver& driver) { *bytes = driver.TotalBytes(); });
}

TENON_SIM_EXPORT Code cuDeviceGetAttribute(int* value, int attribute, int device) {
  return CallOnDevice(__func__, device,
                      [&](Driver& driver) { *value = Attribute(driver.profile(), attribute); });
}

TENON_SIM_EXPORT Code cuDeviceCanAccessPeer(int* can, int device, int peer) {
  return CallOnDevice(__func__, device, [&](Driver&) { *can = device != peer; });
}

// Contexts

TENON_SIM_EXPORT Code cuDevicePrimaryCtxRetain(Handle* context, int device) {
  return CallOnDevice(__func__, device, [&](Driver& driver) {
    *context = RetainContext(device);
    ++driver.counters()["contexts"];
  });
}

TENON_SIM_EXPORT Code cuDevicePrimaryCtxRelease(int device) { return Release(__func__, device); }

TENON_SIM_EXPORT Code cuCtxPushCurrent_v2(Handle context) {
  return Call(__func__, Needs::kInit, [&](Driver&) { PushContext(context); });
}

TENON_SIM_EXPORT Code cuCtxPopCurrent_v2(Handle* context) {
  return Call(__func__, Needs::kInit, [&](Driver&) {
    Handle popped = PopContext();
    if (context != nullptr) *context = popped;
  });
}

TENON_SIM_EXPORT Code cuCtxGetCurrent(Handle* context) {
  return Call(__func__, Needs::kInit, [&](Driver&) { *context = CurrentContext(); });
}

TENON_SIM_EXPORT Code cuCtxEnablePeerAccess(Handle peer, unsigned /*flags*/) {
  return CallInContext(__func__, [&](Driver& driver, int device) {
    driver.EnablePeerAccess(device, DeviceOf(peer));
  });
}

TENON_SIM_EXPORT Code cuCtxSynchronize() {
  return CallInContext(
      __func__, [](Driver& driver, int device) { driver.streams().SynchronizeDevice(device); });
}

// Memory

TENON_SIM_EXPORT Code cuMemGetInfo_v2(size_t* free, size_t* total) {
  return CallInContext(__func__, [&](Driver& driver, int device) {
    *free = driver.FreeBytes(device);
    *total = driver.TotalBytes();
  });
}

TENON_SIM_EXPORT Code cuMemAlloc_v2(uint64_t* address, size_t bytes) {
  return CallInContext(
      __func__, [&](Driver& driver, int device) { *address = driver.Allocate(device, bytes); });
}

TENON_SIM_EXPORT Code cuMemFree_v2(uint64_t address) {
  return CallInContext(__func__, [&](Driver& driver, int) { driver.Free(address); });
}

TENON_SIM_EXPORT Code cuMemHostAlloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  return CallInContext(__func__,
                       [&](Driver& driver, int) { *pointer = driver.AllocatePinned(bytes); });
}

TENON_SIM_EXPORT Code cuMemFreeHost(void* pointer) {
  return CallInContext(__func__, [&](Driver& driver, int) { driver.FreePinned(pointer); });
}

TENON_SIM_EXPORT Code cuMemcpyHtoDAsync_v2(uint64_t to, const void* from, size_t bytes,
                                           Handle stream) {
  return CallInContext(__func__, [&](Driver& driver, int device) {
    driver.CopyToDevice({device, stream}, to, from, bytes);
  });
}

TENON_SIM_EXPORT Code cuMemcpyDtoHAsync_v2(void* to, uint64_t from, size_t bytes, Handle stream) {
  return CallInContext(__func__, [&](Driver& driver, int device) {
    driver.CopyToHost({device, stream}, to, from, bytes);
  });
}

TENON_SIM_EXPORT Code cuMemcpyAsync(uint64_t to, uint64_t from, size_t bytes, Handle stream) {
  return CallInContext(__func__, [&](Driver& driver, int device) {
    driver.CopyOnDevice({device, stream}, to, from, bytes);
  });
}

TENON_SIM_EXPORT Code cuMemsetD8Async(uint64_t to, uint8_t value, size_t count, Handle stream) {
  return CallInContext(__func__, [&](Driver& driver, int device) {
    driver.Fill({device, stream}, to, value, 1, count);
  });
}

// Streams and events

TENON_SIM_EXPORT Code cuStreamCreate(Handle* stream, unsigned /*flags*/) {
  return CallInContext(__func__, [&](Driver& driver, int device) {
    *stream = driver.streams().CreateStream(device);
  });
}

TENON_SIM_EXPORT Code cuStreamDestroy_v2(Handle stream) {
  return CallInContext(__func__,
                       [&](Driver& driver, int) { driver.streams().DestroyStream(stream); });
}

TENON_SIM_EXPORT Code cuStreamSynchronize(Handle stream) {
  return CallInContext(__func__, [&](Driver& driver, int device) {
    driver.streams().Synchronize({device, stream});
  });
}

TENON_SIM_EXPORT Code cuStreamQuery(Handle stream) {
  return CallInContext(__func__, [&](Driver& driver, int device) {
    if (!driver.streams().Query({device, stream})) Refuse(kNotReady);
  });
}

TENON_SIM_EXPORT Code cuStreamWaitEvent(Handle stream, Handle event, unsigned /*flags*/) {
  return CallInContext(__func__, [&](Driver& driver, int device) {
    driver.streams().Wait({device, stream}, event);
  });
}

TENON_SIM_EXPORT Code cuEventCreate(Handle* event, unsigned flags) {
  return CallInContext(__func__, [&](Driver& driver, int device) {
    *event = driver.streams().CreateEvent(device, flags);
  });
}

TENON_SIM_EXPORT Code cuEventDestroy_v2(Handle event) {
  return CallInContext(__func__,
                       [&](Driver& driver, int) { driver.streams().DestroyEvent(event); });
}

TENON_SIM_EXPORT Code cuEventRecord(Handle event, Handle stream) {
  return CallInContext(__func__, [&](Driver& driver, int device) {
    driver.streams().Record(event, {device, stream});
  });
}

TENON_SIM_EXPORT Code cuEventSynchronize(Handle event) {
  return CallInContext(__func__,
                       [&](Driver& driver, int) { driver.streams().SynchronizeEvent(event); });
}

TENON_SIM_EXPORT Code cuEventQuery(Handle event) {
  return CallInContext(__func__, [&](Driver& driver, int) {
    if (!driver.streams().QueryEvent(event)) Refuse(kNotReady);
  });
}

TENON_SIM_EXPORT Code cuEventElapsedTime(float* milliseconds, Handle from, Handle to) {
  return CallInContext(__func__, [&](Driver& driver, int) {
    *milliseconds = driver.streams().Milliseconds(from, to);
  });
}

// Kernels

// A link takes one input, and is its image.
TENON_SIM_EXPORT Code cuLinkCreate_v2(unsigned /*option_count*/, int* /*options*/,
                                      void** /*values*/, std::string** link) {
  return CallInContext(__func__, [&](Driver&, int) { *link = new std::string(kCompiledMark); });
}

TENON_SIM_EXPORT Code cuLinkAddData_v2(std::string* link, int kind, const char* data, size_t bytes,
                                       const char* /*name*/, unsigned /*option_count*/,
                                       int* /*options*/, void** /*values*/) {
  constexpr int kPtx = 1;
  return CallInContext(__func__, [&](Driver& driver, int) {
    if (kind != kPtx || data[bytes - 1] != '\0') Bug(kInvalidValue, "takes PTX that ends in a 0");
    try {
      Compile(driver, data);
    } catch (const Error& error) {
      Refuse(error.code);
    }
    link->append(data, bytes);
  });
}

TENON_SIM_EXPORT Code cuLinkComplete(std::string* link, void** image, size_t* bytes) {
  return CallInContext(__func__, [&](Driver&, int) {
    *image = link->data();
    *bytes = link->size();
  });
}

TENON_SIM_EXPORT Code cuLinkDestroy(std::string* link) {
  delete link;
  return CallInContext(__func__, [](Driver&, int) {});
}

TENON_SIM_EXPORT Code cuModuleLoadDataEx(Handle* module, const char* text, unsigned option_count,
                                         int* options, void** values) {
  return CallInContext(__func__, [&](Driver& driver, int device) {
    try {
      *module = driver.modules().Load(device, Compile(driver, text));
    } catch (const Error& error) {
      WriteErrorLog(error.message, option_count, options, values);
      Refuse(error.code);
    }
  });
}

TENON_SIM_EXPORT Code cuModuleUnload(Handle module) {
  return CallInContext(__func__, [&](Driver& driver, int) { driver.modules().Unload(module); });
}

TENON_SIM_EXPORT Code cuModuleGetFunction(Handle* function, Handle module, const char* name) {
  return CallInContext(__func__, [&](Driver& driver, int) {
    *function = driver.modules().FindFunction(module, name);
  });
}

TENON_SIM_EXPORT Code cuLaunchKernel(Handle function, unsigned blocks_x, unsigned blocks_y,
                                     unsigned blocks_z, unsigned threads_x, unsigned threads_y,
                                     unsigned threads_z, unsigned shared_bytes, Handle stream,
                                     void** parameters, void** extra) {
  return CallInContext(__func__, [&](Driver& driver, int device) {
    const KernelNode node = {function,
                             {blocks_x, blocks_y, blocks_z},
                             {threads_x, threads_y, threads_z},
                             shared_bytes,
                             parameters,
                             extra};
    driver.LaunchKernel({device, stream}, LaunchOf(driver, device, node));
  });
}

// Graphs

TENON_SIM_EXPORT Code cuThreadExchangeStreamCaptureMode(CaptureMode* mode) {
  return Call(__func__, Needs::kInit,
              [&](Driver&) { *mode = Streams::ExchangeCaptureMode(*mode); });
}

TENON_SIM_EXPORT Code cuStreamBeginCapture_v2(Handle stream, CaptureMode mode) {
  return CallInContext(__func__, [&](Driver& driver, int device) {
    driver.streams().BeginCapture({device, stream}, mode);
  });
}

TENON_SIM_EXPORT Code cuStreamGetCaptureInfo_v2(Handle stream, int* status, uint64_t* /*id*/,
                                                Handle* /*graph*/, const Handle** last,
                                                size_t* last_count) {
  return CallInContext(__func__, [&](Driver& driver, int device) {
    driver.streams().DescribeCapture({device, stream}, status, last, last_count);
  });
}

TENON_SIM_EXPORT Code cuGraphExecKernelNodeSetParams(Handle executable, Handle node,
                                                     const KernelNode* changed) {
  return CallInContext(__func__, [&](Driver& driver, int device) {
    driver.ChangeKernelNode(device, executable, node, LaunchOf(driver, device, *changed));
  });
}

TENON_SIM_EXPORT Code cuGraphExecMemcpyNodeSetParams(Handle executable, Handle node,
                                                     const CopyNode* copy, Handle context) {
  constexpr int kDeviceMemory = 2;
  return CallInContext(__func__, [&](Driver& driver, int device) {
    if (DeviceOf(context) != device || copy->height != 1 || copy->depth != 1 ||
        copy->from.memory_type != kDeviceMemory || copy->to.memory_type != kDeviceMemory) {
      Bug(kInvalidValue, "takes one row of the current device's memory");
    }
    driver.ChangeCopyNode(executable, node, copy->to.device + copy->to.x,
                          copy->from.device + copy->from.x, copy->width);
  });
}

TENON_SIM_EXPORT Code cuStreamEndCapture(Handle stream, Handle* graph) {
  return CallInContext(__func__, [&](Driver& driver, int device) {
    *graph = driver.streams().EndCapture({device, stream});
  });
}

TENON_SIM_EXPORT Code cuGraphDestroy(Handle graph) {
  return CallInContext(__func__,
                       [&](Driver& driver, int) { driver.streams().DestroyGraph(graph); });
}

TENON_SIM_EXPORT Code cuGraphLaunch(Handle executable, Handle stream) {
  return CallInContext(__func__, [&](Driver& driver, int device) {
    driver.streams().LaunchGraph(executable, {device, stream});
  });
}

TENON_SIM_EXPORT Code cuGraphExecDestroy(Handle executable) {
  return CallInContext(
      __func__, [&](Driver& driver, int) { driver.streams().DestroyExecutable(executable); });
}

TENON_SIM_EXPORT int tenon_sim_library_call(const char* function, void* stream,
                                            const LibraryWork& work) {
  return CallInContext(function, [&](Driver& driver, int device) {
    if (!work) return;
    driver.streams().Enqueue({device, stream}, [&driver, work] {
      work([&](const void* address, uint64_t size) {
        return driver.memory().Bytes(reinterpret_cast<uint64_t>(address), size);
      });
    });
  });
}

}  // namespace tenon::sim::cuda
