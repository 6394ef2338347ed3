// The extension through which a host orders its own streams with a device's work.
#include "abi/extensions/stream.h"
#include "core/pjrt/bindings.h"
#include "core/pjrt/guard.h"
#include "core/pjrt/handles.h"
#include "core/runtime/native_streams.h"

namespace tenon {
namespace {

absl::Status GetStream(PJRT_Get_Stream_For_External_Ready_Events_Args& args) {
  TENON_RETURN_IF_ERROR(args.device->CheckIsLocal());
  TENON_ASSIGN_OR_RETURN(args.stream, ComputeStreamHandle(args.device->local));
  return absl::OkStatus();
}

absl::Status WaitOnStream(PJRT_Wait_Until_Buffer_Ready_On_Stream_Args& args) {
  TENON_ASSIGN_OR_RETURN(const Hold array, args.buffer->buffer.Acquire());
  return PrecedeStream(array, args.stream);
}

// These slots are not named after their types, as TENON_BIND needs.
struct Slots {
  PJRT_SLOT(PJRT_Get_Stream_For_External_Ready_Events)
  PJRT_SLOT(PJRT_Wait_Until_Buffer_Ready_On_Stream)
};

}  // namespace

PJRT_Extension_Base* StreamExtension(PJRT_Extension_Base* next) {
  Slots slots;
  TENON_BIND(slots, PJRT_Get_Stream_For_External_Ready_Events, device, stream, GetStream);
  TENON_BIND(slots, PJRT_Wait_Until_Buffer_Ready_On_Stream, buffer, buffer, WaitOnStream);
  static PJRT_Stream_Extension extension = {
      {PJRT_Stream_Extension_STRUCT_SIZE, PJRT_Extension_Type_Stream, next},
      slots.PJRT_Get_Stream_For_External_Ready_Events,
      slots.PJRT_Wait_Until_Buffer_Ready_On_Stream};
  return &extension.base;
}

}  // namespace tenon
