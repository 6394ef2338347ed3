#include "core/pjrt/saved_topology.h"

#include <protozero/pbf_writer.hpp>

#include "core/base/status.h"
#include "core/compiler/hlo/message.h"

namespace tenon {
namespace {

// Field numbers, by message. The first two are XLA's and protobuf's, and the others Tenon's.
namespace description {
enum { kPlatformName = 2, kPlatformVersion = 3, kSpecifics = 9 };
}
namespace any {
enum { kType = 1, kValue = 2 };
}
namespace specifics {
enum { kPlugin = 1, kArchitecture = 2, kDevices = 3 };
}
namespace device {
enum { kProcessIndex = 1, kKind = 2 };
}

constexpr char kTypeName[] = "tenon/tenon.Topology";

}  // namespace

std::string WriteSavedTopology(const SavedTopology& saved) {
  std::string bytes;
  protozero::pbf_writer whole(bytes);
  whole.add_string(description::kPlatformName, saved.platform_name);
  whole.add_string(description::kPlatformVersion, saved.platform_version);

  std::string value;
  protozero::pbf_writer ours(value);
  ours.add_string(specifics::kPlugin, saved.plugin);
  ours.add_string(specifics::kArchitecture, saved.architecture);
  for (const SavedTopology::Device& one : saved.devices) {
    std::string fields;
    protozero::pbf_writer(fields).add_int32(device::kProcessIndex, one.process_index);
    protozero::pbf_writer(fields).add_string(device::kKind, one.kind);
    ours.add_message(specifics::kDevices, fields);
  }

  std::string typed;
  protozero::pbf_writer(typed).add_string(any::kType, kTypeName);
  protozero::pbf_writer(typed).add_bytes(any::kValue, value);
  whole.add_message(description::kSpecifics, typed);
  return bytes;
}

absl::StatusOr<SavedTopology> ReadSavedTopology(absl::string_view bytes) {
  hlo::ReadState state(bytes.size());
  const hlo::proto::Message whole(state, bytes);
  const hlo::proto::Message typed = whole.Child(description::kSpecifics);
  const hlo::proto::Message ours = typed.Child(any::kValue);
  SavedTopology saved;
  saved.platform_name = std::string(whole.String(description::kPlatformName));
  saved.platform_version = std::string(whole.String(description::kPlatformVersion));
  saved.plugin = std::string(ours.String(specifics::kPlugin));
  saved.architecture = std::string(ours.String(specifics::kArchitecture));
  for (const hlo::proto::Message& one : ours.Children(specifics::kDevices)) {
    saved.devices.push_back(
        {static_cast<int>(one.Int(device::kProcessIndex)), std::string(one.String(device::kKind))});
  }
  if (!state.ok() || typed.String(any::kType) != kTypeName || saved.devices.empty()) {
    return Invalid("these bytes are not a topology that Tenon saved, or they are cut short");
  }
  return saved;
}

}  // namespace tenon
