// The custom partitioner extension: a host says how the devices share a custom call of a sharded
// program. Shapes are serialized ShapeProtos, and shardings serialized OpShardings.
#ifndef TENON_ABI_EXTENSIONS_CUSTOM_PARTITIONER_H_
#define TENON_ABI_EXTENSIONS_CUSTOM_PARTITIONER_H_

#include "../error.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct JAX_CustomCallPartitioner_string {
  const char* data;
  size_t size;
} JAX_CustomCallPartitioner_string;

typedef struct JAX_CustomCallPartitioner_aval {
  JAX_CustomCallPartitioner_string shape;
  bool has_sharding;
  JAX_CustomCallPartitioner_string sharding;
} JAX_CustomCallPartitioner_aval;

// The plugin zeroes this. The host's answer is valid until the plugin passes `data` to
// `cleanup_fn`, which may be null.
typedef struct JAX_CustomCallPartitioner_version_and_error {
  int64_t api_version;
  void* data;
  void (*cleanup_fn)(void* data);
  bool has_error;
  PJRT_Error_Code code;
  JAX_CustomCallPartitioner_string error_msg;
} JAX_CustomCallPartitioner_version_and_error;

// The plugin describes a call as it is sharded so far; several results make a tuple. The host
// answers with the program of one device, and the shardings that its operands and result have.
typedef struct JAX_CustomCallPartitioner_Partition_Args {
  JAX_CustomCallPartitioner_version_and_error header;
  size_t num_args;
  JAX_CustomCallPartitioner_aval* op_args;
  JAX_CustomCallPartitioner_aval op_result;
  JAX_CustomCallPartitioner_string backend_config;
  JAX_CustomCallPartitioner_string mlir_module;      // Out. Any form that the plugin compiles.
  JAX_CustomCallPartitioner_string* args_sharding;   // Out. One for each operand.
  JAX_CustomCallPartitioner_string result_sharding;  // Out.
} JAX_CustomCallPartitioner_Partition_Args;

// Tenon spreads shardings by the call's `sdy.sharding_rule`, and so calls only `partition`: on any
// thread, while it compiles. It calls `dtor` when another partitioner has taken the name.
typedef struct JAX_CustomCallPartitioner_Callbacks {
  int64_t version;
  void* private_data;
  void (*dtor)(struct JAX_CustomCallPartitioner_Callbacks* self);
  void (*partition)(struct JAX_CustomCallPartitioner_Callbacks* self,
                    JAX_CustomCallPartitioner_Partition_Args* args);
  void* infer_sharding;
  void* propagate_user_sharding;
  bool can_side_effecting_have_replicated_sharding;
} JAX_CustomCallPartitioner_Callbacks;

// Makes `callbacks` the partitioner of the custom calls that have this target.
typedef struct PJRT_Register_Custom_Partitioner_Args {
  size_t struct_size;
  const char* name;
  size_t name_size;
  JAX_CustomCallPartitioner_Callbacks* callbacks;
} PJRT_Register_Custom_Partitioner_Args;
PJRT_DEFINE_STRUCT_SIZE(PJRT_Register_Custom_Partitioner_Args, callbacks);
typedef PJRT_Error* PJRT_Register_Custom_Partitioner(PJRT_Register_Custom_Partitioner_Args* args);

// Says that the calls with this target may be divided along their first `num_batch_dims` axes.
// Tenon takes that of any call that has the attribute.
typedef struct PJRT_Register_Batch_Partitionable_Args {
  size_t struct_size;
  const char* name;
  size_t name_size;
} PJRT_Register_Batch_Partitionable_Args;
PJRT_DEFINE_STRUCT_SIZE(PJRT_Register_Batch_Partitionable_Args, name_size);
typedef PJRT_Error* PJRT_Register_Batch_Partitionable(PJRT_Register_Batch_Partitionable_Args* args);

// In the list of a PJRT_Api, with the type PJRT_Extension_Type_Custom_Partitioner.
typedef struct PJRT_Custom_Partitioner_Extension {
  PJRT_Extension_Base base;
  PJRT_Register_Custom_Partitioner* register_custom_partitioner;
  PJRT_Register_Batch_Partitionable* register_batch_partitionable;
} PJRT_Custom_Partitioner_Extension;
PJRT_DEFINE_STRUCT_SIZE(PJRT_Custom_Partitioner_Extension, register_batch_partitionable);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // TENON_ABI_EXTENSIONS_CUSTOM_PARTITIONER_H_
