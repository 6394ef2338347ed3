// The two extensions through which a host registers FFI handlers, and gives them data.
#include "abi/extensions/custom_call.h"
#include "abi/extensions/ffi.h"
#include "core/pjrt/bindings.h"
#include "core/pjrt/call_context.h"
#include "core/pjrt/guard.h"
#include "core/runtime/external/ffi_registry.h"

namespace tenon {
namespace {

XLA_FFI_Handler* AsHandler(void* address) { return reinterpret_cast<XLA_FFI_Handler*>(address); }

absl::Status AddType(PJRT_FFI_Type_Register_Args& args) {
  TENON_ASSIGN_OR_RETURN(const absl::string_view name,
                         ReadText("type_name", args.type_name, args.type_name_size));
  RegisterType(name, args.type_id, args.type_info != nullptr ? args.type_info->deleter : nullptr);
  return absl::OkStatus();
}

absl::Status AddUserData(PJRT_FFI_UserData_Add_Args& args) {
  const auto [type_id, data] = args.user_data;
  if (args.context->user_data.emplace(type_id, data).second) return absl::OkStatus();
  return absl::AlreadyExistsError(Format("the context has data of type %d", type_id));
}

absl::Status AddHandler(PJRT_FFI_Register_Handler_Args& args) {
  TENON_ASSIGN_OR_RETURN(const absl::string_view name,
                         ReadText("target_name", args.target_name, args.target_name_size));
  absl::string_view platform;
  if (args.struct_size >= PJRT_STRUCT_SIZE(PJRT_FFI_Register_Handler_Args, platform_name_size)) {
    TENON_ASSIGN_OR_RETURN(platform,
                           ReadText("platform_name", args.platform_name, args.platform_name_size));
  }
  return RegisterHandlers(name, {{.execute = AsHandler(args.handler)}, HandlerKindOf(platform)});
}

absl::Status AddStages(PJRT_Gpu_Register_Custom_Call_Args& args) {
  TENON_ASSIGN_OR_RETURN(const absl::string_view name,
                         ReadText("function_name", args.function_name, args.function_name_size));
  if ((args.api_version & ~TENON_CUSTOM_CALL_FOR_GPU) != 1) {
    return Unimplemented("\"%s\" has api_version %d, and Tenon runs only typed FFI handlers (1)",
                         name, args.api_version);
  }
  const XLA_FFI_Handler_Bundle stages = {
      AsHandler(args.handler_instantiate), AsHandler(args.handler_prepare),
      AsHandler(args.handler_initialize), AsHandler(args.handler_execute)};
  const bool is_for_gpu = (args.api_version & TENON_CUSTOM_CALL_FOR_GPU) != 0;
  return RegisterHandlers(name, {stages, is_for_gpu ? HandlerKind::kGpu : HandlerKind::kHost});
}

// These slots are not named after their types, as TENON_BIND needs.
struct Slots {
  PJRT_SLOT(PJRT_FFI_Type_Register)
  PJRT_SLOT(PJRT_FFI_UserData_Add)
  PJRT_SLOT(PJRT_FFI_Register_Handler)
  PJRT_SLOT(PJRT_Gpu_Register_Custom_Call)
};

}  // namespace

PJRT_Extension_Base* FfiExtensions(PJRT_Extension_Base* next) {
  Slots slots;
  TENON_BIND_FREE(slots, PJRT_FFI_Type_Register, type_id, AddType);
  TENON_BIND(slots, PJRT_FFI_UserData_Add, context, user_data, AddUserData);
  TENON_BIND_FREE(slots, PJRT_FFI_Register_Handler, handler, AddHandler);
  TENON_BIND_FREE(slots, PJRT_Gpu_Register_Custom_Call, handler_execute, AddStages);
  static PJRT_Gpu_Custom_Call stages = {
      {PJRT_Gpu_Custom_Call_STRUCT_SIZE, PJRT_Extension_Type_Gpu_Custom_Call, next},
      slots.PJRT_Gpu_Register_Custom_Call};
  static PJRT_FFI_Extension ffi = {
      {PJRT_FFI_Extension_STRUCT_SIZE, PJRT_Extension_Type_FFI, &stages.base},
      slots.PJRT_FFI_Type_Register,
      slots.PJRT_FFI_UserData_Add,
      slots.PJRT_FFI_Register_Handler};
  return &ffi.base;
}

void BindExecuteContextApi(PJRT_Api& api) {
  TENON_BIND_FREE(api, PJRT_ExecuteContext_Create, context,
                  [](auto& args) { args.context = new PJRT_ExecuteContext; });
  TENON_BIND_DESTROY(api, PJRT_ExecuteContext_Destroy, context);
}

}  // namespace tenon
