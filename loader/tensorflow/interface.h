// What the shim uses of TensorFlow, as its wheels for Linux lay it out.
#ifndef TENON_LOADER_TENSORFLOW_INTERFACE_H_
#define TENON_LOADER_TENSORFLOW_INTERFACE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/pjrt.h"

typedef struct TF_KernelBuilder TF_KernelBuilder;
typedef struct TF_OpKernelContext TF_OpKernelContext;
typedef struct TF_Status TF_Status;
typedef struct TF_Tensor TF_Tensor;
typedef enum TF_DataType {
  TF_FLOAT = 1,
  TF_DOUBLE = 2,
  TF_INT32 = 3,
  TF_UINT8 = 4,
  TF_INT16 = 5,
  TF_INT8 = 6,
  TF_COMPLEX64 = 8,
  TF_INT64 = 9,
  TF_BOOL = 10,
  TF_BFLOAT16 = 14,
  TF_UINT16 = 17,
  TF_COMPLEX128 = 18,
  TF_HALF = 19,
  TF_UINT32 = 22,
  TF_UINT64 = 23,
} TF_DataType;

// One that is all zeros owns no memory.
typedef struct XLA_Shape {
  int64_t words[67];
} XLA_Shape;

typedef struct TFNPD_PluginParams {
  size_t struct_size;  // It leaves out the last field.
  void* reserved;
  const char* device_type;
  const char* compiler;
  int32_t priority;
  bool is_pluggable_device;
  bool compiles_on_demand;  // An eager op becomes a program of its own.
} TFNPD_PluginParams;

typedef struct TFNPD_Api {
  size_t struct_size;
  void* unused[17];  // What a device without a PJRT client would need.
  PJRT_Buffer* (*copy_buffer)(PJRT_Buffer*, PJRT_Client*, TF_Status*);
  void (*shape_on_device)(XLA_Shape*, int, bool, int, XLA_Shape*, TF_Status*);
  int32_t (*count_devices)(TF_Status*);
  void (*initialize_devices)(TF_Status*);
} TFNPD_Api;

// libstdc++'s std::string.
typedef struct StdString {
  char* data;
  size_t size;
  char inside[16];
} StdString;

// An absl::Status as a result. The padding makes C return it through memory, as C++ does.
typedef struct AbslStatus {
  uintptr_t word;
  uintptr_t padding[2];
} AbslStatus;
enum { kAbslOk = 1 };

// XlaOpRegistry::DeviceRegistration.
typedef struct DeviceRegistration {
  StdString compiler;
  int clustering_policy;
  bool clustering_switches[9];
} DeviceRegistration;

// X(result, name, parameters, symbol). A std::unique_ptr is passed as the address of its pointer.
#define TENSORFLOW_FUNCTIONS(X)                                                                   \
  X(TF_Status*, NewStatus, (void), "TF_NewStatus")                                                \
  X(void, DeleteStatus, (TF_Status*), "TF_DeleteStatus")                                          \
  X(int, GetCode, (const TF_Status*), "TF_GetCode")                                               \
  X(void, SetStatus, (TF_Status*, int, const char*), "TF_SetStatus")                              \
  X(void, DeleteTensor, (TF_Tensor*), "TF_DeleteTensor")                                          \
  X(void, GetInput, (TF_OpKernelContext*, int, TF_Tensor**, TF_Status*), "TF_GetInput")           \
  X(void, SetOutput, (TF_OpKernelContext*, int, const TF_Tensor*, TF_Status*), "TF_SetOutput")    \
  X(void, Fail, (TF_OpKernelContext*, TF_Status*), "TF_OpKernelContext_Failure")                  \
  X(TF_KernelBuilder*, NewKernelBuilder,                                                          \
    (const char*, const char*, void*, void (*)(void*, TF_OpKernelContext*), void*),               \
    "TF_NewKernelBuilder")                                                                        \
  X(void, ConstrainType, (TF_KernelBuilder*, const char*, int, TF_Status*),                       \
    "TF_KernelBuilder_TypeConstraint")                                                            \
  X(void, KeepOnHost, (TF_KernelBuilder*, const char*), "TF_KernelBuilder_HostMemory")            \
  X(void, SetPriority, (TF_KernelBuilder*, int32_t), "TF_KernelBuilder_Priority")                 \
  X(void, RegisterKernel, (const char*, TF_KernelBuilder*, TF_Status*),                           \
    "TF_RegisterKernelBuilder")                                                                   \
  X(void*, ReadXlaFlags, (void), "_ZN10tensorflow20GetXlaOpsCommonFlagsEv")                       \
  X(void, ConstructClient, (void*, const PJRT_Api*, PJRT_Client*, void**),                        \
    "_ZN3xla14PjRtCApiClientC1EPK8PJRT_ApiP11PJRT_ClientSt10unique_ptrIN4pjrt25PJRT_KeyValue"     \
    "CallbackDataESt14default_deleteIS8_EE")                                                      \
  X(AbslStatus, SetClient, (const StdString*, void**),                                            \
    "_ZN10tensorflow38SetPjRtClientInTFGlobalResourceManagerERKN3tsl10DeviceTypeESt10unique_ptr"  \
    "IN3xla10PjRtClientESt14default_deleteIS6_EE")                                                \
  X(void, RegisterCompilationDevice, (const StdString*, const DeviceRegistration*),               \
    "_ZN10tensorflow13XlaOpRegistry25RegisterCompilationDeviceERKNSt7__cxx1112basic_stringIcSt11" \
    "char_traitsIcESaIcEEERKNS0_18DeviceRegistrationE")

struct TensorFlow {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define DECLARE(result, name, parameters, symbol) result(*name) parameters;
  TENSORFLOW_FUNCTIONS(DECLARE)
#undef DECLARE
};

#endif  // TENON_LOADER_TENSORFLOW_INTERFACE_H_
