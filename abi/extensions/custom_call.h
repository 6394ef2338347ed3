// The custom call extension: registers a handler for each stage of a call, where the FFI extension
// registers only the last. Despite its name, it suits any kind of device.
#ifndef TENON_ABI_EXTENSIONS_CUSTOM_CALL_H_
#define TENON_ABI_EXTENSIONS_CUSTOM_CALL_H_

#include "../common.h"

#ifdef __cplusplus
extern "C" {
#endif

// Tenon's own flag for `api_version`: the handlers are written for one of XLA's GPU back ends, and
// take device memory and a stream. Without it they get host memory on every device.
#define TENON_CUSTOM_CALL_FOR_GPU 0x100

// Makes these XLA_FFI_Handlers the target of the custom calls that have this name. Only
// `handler_execute` is required, and all must last as long as the process.
typedef struct PJRT_Gpu_Register_Custom_Call_Args {
  size_t struct_size;
  const char* function_name;
  size_t function_name_size;
  int api_version;  // 1 for the typed FFI. Tenon refuses 0, the untyped convention.
  void* handler_instantiate;
  void* handler_prepare;
  void* handler_initialize;
  void* handler_execute;
} PJRT_Gpu_Register_Custom_Call_Args;
PJRT_DEFINE_STRUCT_SIZE(PJRT_Gpu_Register_Custom_Call_Args, handler_execute);
typedef PJRT_Error* PJRT_Gpu_Register_Custom_Call(PJRT_Gpu_Register_Custom_Call_Args* args);

// In the list of a PJRT_Api, with the type PJRT_Extension_Type_Gpu_Custom_Call.
typedef struct PJRT_Gpu_Custom_Call {
  PJRT_Extension_Base base;
  PJRT_Gpu_Register_Custom_Call* custom_call;
} PJRT_Gpu_Custom_Call;
PJRT_DEFINE_STRUCT_SIZE(PJRT_Gpu_Custom_Call, custom_call);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // TENON_ABI_EXTENSIONS_CUSTOM_CALL_H_
