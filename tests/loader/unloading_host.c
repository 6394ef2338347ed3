// Loads a plugin without the loader, starts work on it, and closes it again, several times.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "abi/pjrt.h"

#define CALL(slot, args, ...)                                               \
  slot##_Args args = {.struct_size = slot##_Args_STRUCT_SIZE, __VA_ARGS__}; \
  if (api->slot(&args) != NULL) exit(1)

static char kProgram[] =
    "func.func @main() -> tensor<5000000xf32> {"
    "  %x = stablehlo.iota dim = 0 : tensor<5000000xf32>"
    "  return %x : tensor<5000000xf32> }";

// The plugin's threads are still at work when this returns.
static void StartWork(const PJRT_Api* api, PJRT_Client* client) {
  const PJRT_Program program = {PJRT_Program_STRUCT_SIZE, NULL,   kProgram,
                                strlen(kProgram),         "mlir", 4};
  CALL(PJRT_Client_Compile, compiled, .client = client, .program = &program);
  PJRT_Buffer* result = NULL;
  PJRT_Buffer** results = &result;
  CALL(PJRT_LoadedExecutable_Execute, run, .executable = compiled.executable, .num_devices = 1,
       .output_lists = &results);
  CALL(PJRT_Buffer_Destroy, no_result, .buffer = result);
  CALL(PJRT_LoadedExecutable_Destroy, no_program, .executable = compiled.executable);
}

int main(int argc, char** argv) {
  PJRT_Client* client = NULL;
  for (int round = 0; argc == 2 && round < 4; ++round) {
    void* library = dlopen(argv[1], RTLD_NOW);
    if (library == NULL) return 1;
    PJRT_GetApi* get_api = NULL;
    *(void**)&get_api = dlsym(library, "GetPjrtApi");
    const PJRT_Api* api = get_api();
    CALL(PJRT_Client_Destroy, earlier, .client = client);
    if (round == 3) return puts("done") < 0;
    CALL(PJRT_Client_Create, created, .client = NULL);
    client = created.client;
    StartWork(api, client);
    dlclose(library);
  }
  return 2;
}
