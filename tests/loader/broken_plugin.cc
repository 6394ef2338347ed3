// The plugin that TENON_TEST_WRAPPED names, with the one fault that TENON_TEST_FAULT names.
#include <dlfcn.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>

#include "abi/pjrt.h"

namespace {

const PJRT_Api* real = nullptr;
PJRT_Api api;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define REPLACE(slot, ...) \
  [] { api.slot = []([[maybe_unused]] slot##_Args* args) -> PJRT_Error* { __VA_ARGS__; }; }
// NOLINTEND(bugprone-macro-parentheses)

PJRT_Error* CompileSumsAsMaxima(PJRT_Client_Compile_Args* args) {
  std::string text(args->program->code, args->program->code_size);
  if (const size_t at = text.find("applies stablehlo.add"); at != text.npos) {
    text.replace(at, std::strlen("applies stablehlo.add"), "applies stablehlo.maximum");
  }
  PJRT_Program program = *args->program;
  program.code = text.data();
  program.code_size = text.size();
  args->program = &program;
  PJRT_Error* error = real->PJRT_Client_Compile(args);
  args->program = nullptr;
  return error;
}

struct Fault {
  std::string_view name;
  void (*install)();
};

constexpr Fault kFaults[] = {
    {"null slot", [] { api.PJRT_Buffer_CopyRawToHost = nullptr; }},
    {"cyclic extensions",
     [] {
       static PJRT_Extension_Base extension = {sizeof extension, {}, &extension};
       api.extension_start = &extension;
     }},
    {"ignores sizes", REPLACE(PJRT_Client_Devices, args->struct_size = sizeof *args;
                              return real->PJRT_Client_Devices(args))},
    {"clears long structs",
     REPLACE(PJRT_Client_Devices, if (args->struct_size > sizeof *args)
                                      std::memset(args + 1, 0, args->struct_size - sizeof *args);
             return real->PJRT_Client_Devices(args))},
    {"crashes on errors",
     REPLACE(PJRT_Client_LookupDevice, if (real->PJRT_Client_LookupDevice(args)) raise(SIGKILL);
             return nullptr)},
    {"hangs", REPLACE(PJRT_Event_IsReady, while (true) pause())},
    {"calls back twice", REPLACE(PJRT_Event_OnReady, real->PJRT_Event_OnReady(args);
                                 return real->PJRT_Event_OnReady(args))},
    {"ignores strides", REPLACE(PJRT_Client_BufferFromHostBuffer, args->num_byte_strides = 0;
                                return real->PJRT_Client_BufferFromHostBuffer(args))},
    {"never deletes", REPLACE(PJRT_Buffer_Delete, return nullptr)},
    {"miscompiles", REPLACE(PJRT_Client_Compile, return CompileSumsAsMaxima(args))},
    {"exits", REPLACE(PJRT_Client_Create, _exit(3))},
};

}  // namespace

extern "C" const PJRT_Api* GetPjrtApi() {
  void* library = dlopen(getenv("TENON_TEST_WRAPPED"), RTLD_NOW);
  real = reinterpret_cast<PJRT_GetApi*>(dlsym(library, "GetPjrtApi"))();
  api = *real;
  for (const Fault& fault : kFaults) {
    if (fault.name == getenv("TENON_TEST_FAULT")) fault.install();
  }
  return &api;
}
