// Makes a PJRT client TensorFlow's device /TENON:0, as a NextPluggableDevice.
//
// TensorFlow's wheels declare the C functions that register a client, but do not define them. So
// this calls the C++ beneath them, and depends on its layouts: python/tenon/tensorflow.py loads it
// only into the versions that were tested.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "abi/pjrt.h"
#include "loader/tensorflow/interface.h"

#define EXPORT __attribute__((visibility("default")))

static const char kDeviceType[] = "TENON";
// Whose rules turn TensorFlow's ops into HLO. A wheel without CUDA has no other.
static const char kCompiler[] = "XLA_CPU_JIT";
// Above the CPU's and a GPU's, which makes it the default device.
enum { kPriority = 300 };
// Many times the size of an xla::PjRtCApiClient.
enum { kClientObjectBytes = 16 << 10 };

static const PJRT_Api* api;
static PJRT_Client* client;
static struct TensorFlow tf;
static const char* failure = "TensorFlow did not load the device";

// Before TensorFlow loads this library. TensorFlow then owns the client.
EXPORT void TenonSetClient(const PJRT_Api* given_api, PJRT_Client* given_client) {
  api = given_api;
  client = given_client;
}

// Null once TensorFlow has the device.
EXPORT const char* TenonFailure(void) { return failure; }

// Returns the name of a function that is missing, or null.
static const char* FindFunctions(void) {
  static const char kLibrary[] = "libtensorflow_cc.so.2";
  void* library = dlopen(kLibrary, RTLD_LAZY | RTLD_NOLOAD);
  if (library == NULL) return kLibrary;
#define FIND(result, name, parameters, symbol) \
  *(void**)&tf.name = dlsym(library, symbol);  \
  if (tf.name == NULL) return "it lacks " symbol;
  TENSORFLOW_FUNCTIONS(FIND)
#undef FIND
  return NULL;
}

static void Report(PJRT_Error* error, TF_Status* status) {
  if (error == NULL) return;
  PJRT_Error_Message_Args text = {.struct_size = PJRT_Error_Message_Args_STRUCT_SIZE,
                                  .error = error};
  api->PJRT_Error_Message(&text);
  PJRT_Error_GetCode_Args code = {.struct_size = PJRT_Error_GetCode_Args_STRUCT_SIZE,
                                  .error = error,
                                  .code = PJRT_Error_Code_UNKNOWN};
  api->PJRT_Error_GetCode(&code);
  char* message = strndup(text.message, text.message_size);
  tf.SetStatus(status, code.code, message != NULL ? message : "");  // The codes are the same.
  free(message);
  api->PJRT_Error_Destroy(&(PJRT_Error_Destroy_Args){
      .struct_size = PJRT_Error_Destroy_Args_STRUCT_SIZE, .error = error});
}

static PJRT_Buffer* CopyBuffer(PJRT_Buffer* buffer, PJRT_Client* owner, TF_Status* status) {
  (void)owner;
  PJRT_Buffer_Memory_Args place = {.struct_size = PJRT_Buffer_Memory_Args_STRUCT_SIZE,
                                   .buffer = buffer};
  PJRT_Error* error = api->PJRT_Buffer_Memory(&place);
  PJRT_Buffer_CopyToMemory_Args copy = {.struct_size = PJRT_Buffer_CopyToMemory_Args_STRUCT_SIZE,
                                        .buffer = buffer,
                                        .dst_memory = place.memory};
  Report(error != NULL ? error : api->PJRT_Buffer_CopyToMemory(&copy), status);
  return copy.dst_buffer;
}

// A shape is the same on the device. TensorFlow frees both, so `given` gives up its lists.
static void MoveShape(XLA_Shape* given, int type, bool is_fast, int preference, XLA_Shape* moved,
                      TF_Status* status) {
  (void)type, (void)is_fast, (void)preference, (void)status;
  *moved = *given;
  memset(given, 0, sizeof *given);
}

static int32_t CountDevices(TF_Status* status) {
  PJRT_Client_AddressableDevices_Args args = {
      .struct_size = PJRT_Client_AddressableDevices_Args_STRUCT_SIZE, .client = client};
  Report(api->PJRT_Client_AddressableDevices(&args), status);
  return (int32_t)args.num_addressable_devices;
}

static void InitializeDevices(TF_Status* status) { (void)status; }

// The kernel of `tf.constant`, whose operand TensorFlow has put in place already. The compiled
// kernel would make a program for each shape, and a second copy.
static void ForwardConstant(void* kernel, TF_OpKernelContext* context) {
  (void)kernel;
  TF_Status* status = tf.NewStatus();
  TF_Tensor* tensor = NULL;
  tf.GetInput(context, 0, &tensor, status);
  if (tf.GetCode(status) == 0) tf.SetOutput(context, 0, tensor, status);
  if (tf.GetCode(status) != 0) tf.Fail(context, status);
  tf.DeleteTensor(tensor);
  tf.DeleteStatus(status);
}

static bool RegisterConstantsOf(TF_DataType type) {
  TF_Status* status = tf.NewStatus();
  TF_KernelBuilder* kernel =
      tf.NewKernelBuilder("_EagerConst", kDeviceType, NULL, ForwardConstant, NULL);
  tf.ConstrainType(kernel, "T", type, status);
  // Eager mode looks for these on the host. On the device they would be read as zeros.
  if (type == TF_INT32) {
    tf.KeepOnHost(kernel, "input");
    tf.KeepOnHost(kernel, "output");
  }
  tf.SetPriority(kernel, 1);
  if (tf.GetCode(status) == 0) tf.RegisterKernel("TenonEagerConst", kernel, status);
  const bool is_registered = tf.GetCode(status) == 0;
  tf.DeleteStatus(status);
  return is_registered;
}

static bool RegisterConstants(void) {
  static const TF_DataType kTypes[] = {
      TF_BOOL,   TF_INT8, TF_INT16,    TF_INT32, TF_INT64,  TF_UINT8,     TF_UINT16,    TF_UINT32,
      TF_UINT64, TF_HALF, TF_BFLOAT16, TF_FLOAT, TF_DOUBLE, TF_COMPLEX64, TF_COMPLEX128};
  for (size_t i = 0; i < sizeof kTypes / sizeof *kTypes; ++i) {
    if (!RegisterConstantsOf(kTypes[i])) return false;
  }
  return true;
}

// `text` must be short enough to lie inside the string.
static void SetString(StdString* string, const char* text) {
  string->size = strlen(text);
  string->data = memcpy(string->inside, text, string->size + 1);
}

static bool RegisterClient(void) {
  void* object = calloc(1, kClientObjectBytes);
  if (object == NULL) return false;
  void* no_store = NULL;
  tf.ConstructClient(object, api, client, &no_store);

  StdString type;
  SetString(&type, kDeviceType);
  DeviceRegistration registration = {0};
  SetString(&registration.compiler, kCompiler);
  tf.RegisterCompilationDevice(&type, &registration);
  return tf.SetClient(&type, &object).word == kAbslOk;
}

// TensorFlow calls these three, in this order.

EXPORT const TFNPD_Api* TFNPD_InitPlugin(TFNPD_PluginParams* params, TF_Status* status) {
  (void)status;
  static const TFNPD_Api kApi = {.struct_size = sizeof kApi,
                                 .copy_buffer = CopyBuffer,
                                 .shape_on_device = MoveShape,
                                 .count_devices = CountDevices,
                                 .initialize_devices = InitializeDevices};
  params->struct_size = offsetof(TFNPD_PluginParams, compiles_on_demand);
  params->device_type = kDeviceType;
  params->compiler = kCompiler;
  params->priority = kPriority;
  params->is_pluggable_device = true;
  params->compiles_on_demand = true;
  return &kApi;
}

EXPORT const PJRT_Api* GetPjrtApi(void) { return api; }

EXPORT void TF_InitKernel(void) {
  failure = FindFunctions();
  if (failure != NULL) return;
  tf.ReadXlaFlags();  // While TF_XLA_FLAGS still has ours.
  if (!RegisterClient()) failure = "it refused the client";
  if (!RegisterConstants()) failure = "it refused the kernels for constants";
}
