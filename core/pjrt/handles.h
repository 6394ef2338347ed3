// What the ABI's handles point at. Those of executables are in program.h.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "abi/memory.h"
#include "absl/strings/string_view.h"
#include "core/compiler/compile.h"
#include "core/compiler/target.h"
#include "core/runtime/buffer.h"
#include "core/runtime/event.h"
#include "core/runtime/local_device.h"

namespace tenon {

class HandlerThreads;
class Network;

inline constexpr int kMemoryKinds = std::size(kMemoryKindNames);

// A device has one of each kind.
struct Memory : PJRT_Memory {
  Memory(PJRT_Device* device, MemoryKind kind);

  Side side() const;

  PJRT_Device* const device;
  const MemoryKind kind;
  const std::string name;  // "tenon_cpu:0:pinned_host"
  std::mutex mutex;
  std::map<const void*, std::shared_ptr<void>> user_data;  // The host's.
};

inline Memory* AsMemory(PJRT_Memory* handle) { return static_cast<Memory*>(handle); }

}  // namespace tenon

struct PJRT_Event {
  tenon::Event event;
};

struct PJRT_DeviceDescription {
  int id;
  int process_index;
  std::string kind;
  std::string name;                         // "tenon_cpu:0"
  std::string representation;               // "TenonDevice(platform=tenon_cpu, id=0)"
  std::vector<PJRT_NamedValue> attributes;  // They point into the device's info, and the limits.
};

// All that compiling needs to know.
struct PJRT_TopologyDescription {
  std::string platform_name;
  std::string platform_version;
  tenon::Target target;
  tenon::CompileOptions compile_options;
  std::string compiler_id;  // Where it and the placement are equal, so is a program's plan.
  // What the target lacks, which each of its devices shows among its attributes.
  std::shared_ptr<const std::map<std::string, std::string>> limits;
  std::optional<bool> library_collectives;  // The option.
  std::vector<PJRT_DeviceDescription*> descriptions;
  // Of a topology that no client owns.
  std::vector<std::shared_ptr<PJRT_DeviceDescription>> absent_devices;
};

struct PJRT_Device {
  PJRT_Client* client;
  PJRT_DeviceDescription description;
  // A device of another process has none of these.
  std::shared_ptr<tenon::LocalDevice> local;
  int local_index = -1;
  std::deque<tenon::Memory> memories;  // By kind.

  absl::Status CheckIsLocal() const;
  int hardware_id() const;  // The number by which other libraries know it, or -1.

  tenon::Memory* memory(tenon::MemoryKind kind = tenon::MemoryKind::kDevice) {
    return &memories[static_cast<int>(kind)];
  }
};

struct PJRT_Client {
  PJRT_TopologyDescription topology;
  std::vector<std::unique_ptr<PJRT_Device>> owned_devices;
  std::vector<PJRT_Device*> devices;  // Of all processes, in their order. An id is an index here.
  std::vector<PJRT_Device*> local_devices;
  std::vector<PJRT_Memory*> memories;  // One local device's after another.
  std::shared_ptr<tenon::HandlerThreads> handler_threads;
  bool awaits_callbacks = false;  // Whether a program with callbacks ends before Execute returns.
  bool stands_in = false;         // Whether it reports the name of another back end.

  int process_index = 0;
  std::shared_ptr<tenon::Network> network;  // Null for a job of one process.
  std::chrono::milliseconds collective_timeout{};
  // Held while a program with collectives is put in its devices' queues.
  tenon::PerProcess<std::mutex> launching{[] { return std::make_unique<std::mutex>(); }};

  // Whether a GPU's matrix units gave the right answers, once a program has needed them.
  std::mutex units_mutex;
  std::optional<bool> are_units_sound;

  // Of the buffers that the host has yet to fill. Destroying the client fails them.
  std::mutex unfilled_mutex;
  std::vector<tenon::Event> unfilled;

  absl::StatusOr<PJRT_Device*> DeviceWithId(int64_t id) const;
  // A host names the place of a new buffer by its memory, or else by its device.
  absl::StatusOr<tenon::Memory*> PlaceOf(PJRT_Memory* memory, PJRT_Device* device = nullptr) const;
};

struct PJRT_Buffer {
  tenon::Memory* memory;
  tenon::Buffer buffer;
};
