// How a plugin and an FFI handler call each other: binary-compatible with version 0.6 of XLA's FFI
// C API. A handler built with XLA's own headers needs nothing from this one.
#ifndef TENON_ABI_XLA_FFI_H_
#define TENON_ABI_XLA_FFI_H_

#include "common.h"
#include "error.h"

#ifdef __cplusplus
extern "C" {
#endif

#define XLA_FFI_API_MAJOR 0
#define XLA_FFI_API_MINOR 6

// Whoever receives one destroys it. Null is success.
typedef struct XLA_FFI_Error XLA_FFI_Error;
// The outcome of a handler that returns before its work is done.
typedef struct XLA_FFI_Future XLA_FFI_Future;
// One call of a handler, as the plugin knows it.
typedef struct XLA_FFI_InvokeContext XLA_FFI_InvokeContext;
typedef struct XLA_FFI_Api XLA_FFI_Api;

typedef enum { XLA_FFI_Extension_Metadata = 1 } XLA_FFI_InternalExtension_Type;

// The start of an entry in a list of additions to a struct.
typedef struct XLA_FFI_InternalExtension {
  size_t struct_size;
  XLA_FFI_InternalExtension_Type type;
  struct XLA_FFI_InternalExtension* next;
} XLA_FFI_InternalExtension;

// The first two fields of most structs below.
#define XLA_FFI_HEAD  \
  size_t struct_size; \
  XLA_FFI_InternalExtension* extension_start

typedef struct XLA_FFI_Api_Version {
  XLA_FFI_HEAD;
  int major_version;
  int minor_version;
} XLA_FFI_Api_Version;

// Values

// These numbers are not those of PJRT_Buffer_Type.
typedef enum {
  XLA_FFI_DataType_INVALID = 0,
  XLA_FFI_DataType_PRED = 1,
  XLA_FFI_DataType_S8 = 2,
  XLA_FFI_DataType_S16 = 3,
  XLA_FFI_DataType_S32 = 4,
  XLA_FFI_DataType_S64 = 5,
  XLA_FFI_DataType_U8 = 6,
  XLA_FFI_DataType_U16 = 7,
  XLA_FFI_DataType_U32 = 8,
  XLA_FFI_DataType_U64 = 9,
  XLA_FFI_DataType_F16 = 10,
  XLA_FFI_DataType_F32 = 11,
  XLA_FFI_DataType_F64 = 12,
  XLA_FFI_DataType_C64 = 15,
  XLA_FFI_DataType_BF16 = 16,
  XLA_FFI_DataType_TOKEN = 17,
  XLA_FFI_DataType_C128 = 18,
  XLA_FFI_DataType_F8E5M2 = 19,
  XLA_FFI_DataType_F8E4M3FN = 20,
  XLA_FFI_DataType_S4 = 21,
  XLA_FFI_DataType_U4 = 22,
  XLA_FFI_DataType_F8E4M3B11FNUZ = 23,
  XLA_FFI_DataType_F8E5M2FNUZ = 24,
  XLA_FFI_DataType_F8E4M3FNUZ = 25,
  XLA_FFI_DataType_S2 = 26,
  XLA_FFI_DataType_U2 = 27,
  XLA_FFI_DataType_F8E4M3 = 28,
  XLA_FFI_DataType_F8E3M4 = 29,
  XLA_FFI_DataType_S1 = 30,
  XLA_FFI_DataType_U1 = 31,
  XLA_FFI_DataType_F4E2M1FN = 32,
  XLA_FFI_DataType_F8E8M0FNU = 33,
  XLA_FFI_DataType_F8E5M3FNU = 37,
} XLA_FFI_DataType;

// An operand or a result. Its elements lie in the layout that the call names.
typedef struct XLA_FFI_Buffer {
  XLA_FFI_HEAD;
  XLA_FFI_DataType dtype;
  void* data;
  int64_t rank;
  const int64_t* dims;
} XLA_FFI_Buffer;

typedef struct XLA_FFI_ByteSpan {
  const char* ptr;
  size_t len;
} XLA_FFI_ByteSpan;

typedef struct XLA_FFI_Scalar {
  XLA_FFI_DataType dtype;
  const void* value;
} XLA_FFI_Scalar;

typedef struct XLA_FFI_Array {
  XLA_FFI_DataType dtype;
  size_t size;  // In elements.
  const void* data;
} XLA_FFI_Array;

typedef enum { XLA_FFI_ArgType_BUFFER = 1 } XLA_FFI_ArgType;

// The operands of a call, or its results.
typedef struct XLA_FFI_Args {
  XLA_FFI_HEAD;
  int64_t size;
  const XLA_FFI_ArgType* types;
  XLA_FFI_Buffer* const* args;
} XLA_FFI_Args;

// Says what an attribute points to.
typedef enum {
  XLA_FFI_AttrType_ARRAY = 1,       // XLA_FFI_Array
  XLA_FFI_AttrType_DICTIONARY = 2,  // XLA_FFI_Attrs
  XLA_FFI_AttrType_SCALAR = 3,      // XLA_FFI_Scalar
  XLA_FFI_AttrType_STRING = 4,      // XLA_FFI_ByteSpan
} XLA_FFI_AttrType;

// Three lists of `size` entries, in the order of the names.
typedef struct XLA_FFI_Attrs {
  XLA_FFI_HEAD;
  int64_t size;
  const XLA_FFI_AttrType* types;
  const XLA_FFI_ByteSpan* const* names;
  const void* const* attrs;
} XLA_FFI_Attrs;

// Handlers

// The first stage runs once for a call site, when its program is loaded, and gets no data. The
// others run in this order for each call.
typedef enum {
  XLA_FFI_ExecutionStage_INSTANTIATE = 0,
  XLA_FFI_ExecutionStage_PREPARE = 1,
  XLA_FFI_ExecutionStage_INITIALIZE = 2,
  XLA_FFI_ExecutionStage_EXECUTE = 3,
} XLA_FFI_ExecutionStage;

typedef struct XLA_FFI_CallFrame {
  XLA_FFI_HEAD;  // Handlers insist that the size ends at `attrs`.
  const XLA_FFI_Api* api;
  XLA_FFI_InvokeContext* ctx;
  XLA_FFI_ExecutionStage stage;
  XLA_FFI_Args args;
  XLA_FFI_Args rets;
  XLA_FFI_Attrs attrs;
  XLA_FFI_Future* future;  // Out. If set, the call lasts until it has an outcome.
} XLA_FFI_CallFrame;
PJRT_DEFINE_STRUCT_SIZE(XLA_FFI_CallFrame, attrs);

typedef XLA_FFI_Error* XLA_FFI_Handler(XLA_FFI_CallFrame* call_frame);

// Only `execute` is required.
typedef struct XLA_FFI_Handler_Bundle {
  XLA_FFI_Handler* instantiate;
  XLA_FFI_Handler* prepare;
  XLA_FFI_Handler* initialize;
  XLA_FFI_Handler* execute;
} XLA_FFI_Handler_Bundle;

typedef struct XLA_FFI_TypeId {
  int64_t type_id;  // Zero until the type is registered.
} XLA_FFI_TypeId;

typedef struct XLA_FFI_TypeInfo {
  XLA_FFI_HEAD;
  void (*deleter)(void* object);
} XLA_FFI_TypeInfo;

typedef struct XLA_FFI_Metadata {
  size_t struct_size;
  XLA_FFI_Api_Version api_version;
  uint32_t traits;
  XLA_FFI_TypeId state_type_id;
} XLA_FFI_Metadata;

// A handler that finds this in its frame fills in `metadata`, and does nothing else.
typedef struct XLA_FFI_Metadata_Extension {
  XLA_FFI_InternalExtension extension_base;
  XLA_FFI_Metadata* metadata;
} XLA_FFI_Metadata_Extension;

// What a handler may ask of the plugin

typedef struct XLA_FFI_Error_Create_Args {
  XLA_FFI_HEAD;
  const char* message;
  PJRT_Error_Code errc;
} XLA_FFI_Error_Create_Args;

typedef struct XLA_FFI_Error_GetDetails_Args {
  XLA_FFI_HEAD;
  XLA_FFI_Error* error;
  const char* message;   // Out.
  PJRT_Error_Code errc;  // Out. Older handlers lack it.
} XLA_FFI_Error_GetDetails_Args;
PJRT_DEFINE_STRUCT_SIZE(XLA_FFI_Error_GetDetails_Args, errc);

typedef struct XLA_FFI_Error_Destroy_Args {
  XLA_FFI_HEAD;
  XLA_FFI_Error* error;
} XLA_FFI_Error_Destroy_Args;

// Only the fields that all versions share.
typedef struct XLA_FFI_Handler_Register_Args {
  XLA_FFI_HEAD;
  XLA_FFI_ByteSpan name;
  XLA_FFI_ByteSpan platform;
  XLA_FFI_Handler_Bundle bundle;
} XLA_FFI_Handler_Register_Args;

typedef struct XLA_FFI_Stream_Get_Args {
  XLA_FFI_HEAD;
  XLA_FFI_InvokeContext* ctx;
  void* stream;  // Out.
} XLA_FFI_Stream_Get_Args;

typedef struct XLA_FFI_Type_Register_Args {
  XLA_FFI_HEAD;
  XLA_FFI_ByteSpan name;
  XLA_FFI_TypeId* type_id;  // In and out: 0 lets the plugin choose.
  const XLA_FFI_TypeInfo* type_info;
} XLA_FFI_Type_Register_Args;

// Finds what the host added to the execution's PJRT_ExecuteContext.
typedef struct XLA_FFI_InvokeContext_Get_Args {
  XLA_FFI_HEAD;
  XLA_FFI_InvokeContext* ctx;
  const XLA_FFI_TypeId* type_id;
  void* data;  // Out.
} XLA_FFI_InvokeContext_Get_Args;

// Hands over, or finds, the one object that a stage leaves for those after it.
typedef struct XLA_FFI_State_Args {
  XLA_FFI_HEAD;
  XLA_FFI_InvokeContext* ctx;
  XLA_FFI_ExecutionStage stage;
  const XLA_FFI_TypeId* type_id;
  void* state;
} XLA_FFI_State_Args;

typedef struct XLA_FFI_DeviceMemory_Allocate_Args {
  XLA_FFI_HEAD;
  XLA_FFI_InvokeContext* ctx;
  size_t size;
  size_t alignment;
  void* data;  // Out.
} XLA_FFI_DeviceMemory_Allocate_Args;

typedef struct XLA_FFI_DeviceMemory_Free_Args {
  XLA_FFI_HEAD;
  XLA_FFI_InvokeContext* ctx;
  size_t size;
  void* data;
} XLA_FFI_DeviceMemory_Free_Args;

// The task may run on any thread, the caller's included.
typedef struct XLA_FFI_ThreadPool_Schedule_Args {
  XLA_FFI_HEAD;
  XLA_FFI_InvokeContext* ctx;
  void (*task)(void* data);
  void* data;
} XLA_FFI_ThreadPool_Schedule_Args;

typedef struct XLA_FFI_ThreadPool_NumThreads_Args {
  XLA_FFI_HEAD;
  XLA_FFI_InvokeContext* ctx;
  int64_t* num_threads;  // Out.
} XLA_FFI_ThreadPool_NumThreads_Args;

typedef struct XLA_FFI_Future_Args {
  XLA_FFI_HEAD;
  XLA_FFI_Future* future;  // Out when creating.
} XLA_FFI_Future_Args;

typedef struct XLA_FFI_Future_SetError_Args {
  XLA_FFI_HEAD;
  XLA_FFI_Future* future;
  XLA_FFI_Error* error;  // The plugin destroys it.
} XLA_FFI_Future_SetError_Args;

typedef struct XLA_FFI_RunId_Get_Args {
  XLA_FFI_HEAD;
  XLA_FFI_InvokeContext* ctx;
  int64_t run_id;  // Out. The same on all the devices of an execution.
} XLA_FFI_RunId_Get_Args;

typedef struct XLA_FFI_DeviceOrdinal_Get_Args {
  XLA_FFI_HEAD;
  XLA_FFI_InvokeContext* ctx;
  int32_t device_ordinal;  // Out.
} XLA_FFI_DeviceOrdinal_Get_Args;

typedef struct XLA_FFI_InvokeContext_FindExtension_Args {
  XLA_FFI_HEAD;
  XLA_FFI_InvokeContext* ctx;
  int64_t extension_type;
  const void* extension;  // Out. Null if there is none.
} XLA_FFI_InvokeContext_FindExtension_Args;

typedef struct XLA_FFI_CustomOptions_Get_Args {
  XLA_FFI_HEAD;
  XLA_FFI_InvokeContext* ctx;
  const XLA_FFI_Attrs* attrs;  // Out.
} XLA_FFI_CustomOptions_Get_Args;

// The device's place among those that run the program. Not for the instantiate stage.
typedef struct XLA_FFI_LogicalDeviceInfo_Get_Args {
  XLA_FFI_HEAD;
  XLA_FFI_InvokeContext* ctx;
  int32_t replica_id;       // Out.
  int32_t partition_id;     // Out.
  int32_t replica_count;    // Out.
  int32_t partition_count;  // Out.
} XLA_FFI_LogicalDeviceInfo_Get_Args;

struct XLA_FFI_Api {
  XLA_FFI_HEAD;
  XLA_FFI_Api_Version api_version;
  const void* internal_api;  // For handlers that are linked into XLA itself. Null.

  XLA_FFI_Error* (*XLA_FFI_Error_Create)(XLA_FFI_Error_Create_Args*);
  void (*XLA_FFI_Error_GetDetails)(XLA_FFI_Error_GetDetails_Args*);
  void (*XLA_FFI_Error_Destroy)(XLA_FFI_Error_Destroy_Args*);
  XLA_FFI_Error* (*XLA_FFI_Handler_Register)(XLA_FFI_Handler_Register_Args*);
  XLA_FFI_Error* (*XLA_FFI_Stream_Get)(XLA_FFI_Stream_Get_Args*);
  XLA_FFI_Error* (*XLA_FFI_Type_Register)(XLA_FFI_Type_Register_Args*);
  XLA_FFI_Error* (*XLA_FFI_InvokeContext_Get)(XLA_FFI_InvokeContext_Get_Args*);
  XLA_FFI_Error* (*XLA_FFI_State_Set)(XLA_FFI_State_Args*);
  XLA_FFI_Error* (*XLA_FFI_State_Get)(XLA_FFI_State_Args*);
  XLA_FFI_Error* (*XLA_FFI_DeviceMemory_Allocate)(XLA_FFI_DeviceMemory_Allocate_Args*);
  XLA_FFI_Error* (*XLA_FFI_DeviceMemory_Free)(XLA_FFI_DeviceMemory_Free_Args*);
  XLA_FFI_Error* (*XLA_FFI_ThreadPool_Schedule)(XLA_FFI_ThreadPool_Schedule_Args*);
  XLA_FFI_Error* (*XLA_FFI_ThreadPool_NumThreads)(XLA_FFI_ThreadPool_NumThreads_Args*);
  XLA_FFI_Error* (*XLA_FFI_Future_Create)(XLA_FFI_Future_Args*);
  XLA_FFI_Error* (*XLA_FFI_Future_SetAvailable)(XLA_FFI_Future_Args*);
  XLA_FFI_Error* (*XLA_FFI_Future_SetError)(XLA_FFI_Future_SetError_Args*);
  XLA_FFI_Error* (*XLA_FFI_RunId_Get)(XLA_FFI_RunId_Get_Args*);
  XLA_FFI_Error* (*XLA_FFI_DeviceOrdinal_Get)(XLA_FFI_DeviceOrdinal_Get_Args*);
  XLA_FFI_Error* (*XLA_FFI_InvokeContext_FindExtension)(XLA_FFI_InvokeContext_FindExtension_Args*);
  XLA_FFI_Error* (*XLA_FFI_CustomOptions_Get)(XLA_FFI_CustomOptions_Get_Args*);
  XLA_FFI_Error* (*XLA_FFI_LogicalDeviceInfo_Get)(XLA_FFI_LogicalDeviceInfo_Get_Args*);
};

#undef XLA_FFI_HEAD

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // TENON_ABI_XLA_FFI_H_
