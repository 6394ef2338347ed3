// Each of these fills the slots of one part of the ABI, and lives in the file of that name.
#pragma once

#include "abi/plugin.h"

namespace tenon {

struct Plugin;

void BindBufferApi(PJRT_Api& api);
void BindCallbackApi(PJRT_Api& api);
void BindClientApi(PJRT_Api& api, const Plugin& plugin);
void BindCompileApi(PJRT_Api& api);
void BindDeviceApi(PJRT_Api& api);
void BindErrorApi(PJRT_Api& api);
void BindEventApi(PJRT_Api& api);
void BindExecutableApi(PJRT_Api& api);
void BindExecuteApi(PJRT_Api& api);
void BindExecuteContextApi(PJRT_Api& api);
void BindTopologyApi(PJRT_Api& api);
void BindTransferApi(PJRT_Api& api);
void BindTransferManagerApi(PJRT_Api& api);

PJRT_Extension_Base* LayoutsExtension();
PJRT_Extension_Base* ShardingsExtension(PJRT_Extension_Base* next);
PJRT_Extension_Base* PartitionerExtension(PJRT_Extension_Base* next);
PJRT_Extension_Base* StreamExtension(PJRT_Extension_Base* next);
PJRT_Extension_Base* FfiExtensions(PJRT_Extension_Base* next);
// `api_size` is the size of PLUGIN_Profiler_Api that the host insists on.
PJRT_Extension_Base* ProfilerExtension(const char* platform_name, size_t api_size);

}  // namespace tenon
