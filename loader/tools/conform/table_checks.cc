// The table of functions, the sizes of structs, and what a client says of itself.
#include <cstring>
#include <set>

#include "loader/tools/conform/checks.h"

namespace tenon::tools::conform {
namespace {

void HasNoNullSlot(const host::Client& client) {
  const PJRT_Api* api = client.api();
  std::string missing;
#define TENON_CHECK_SLOT(slot)                                                      \
  if (PJRT_STRUCT_SIZE(PJRT_Api, slot) <= api->struct_size && api->slot == nullptr) \
    missing += " " #slot;
  TENON_PJRT_SLOTS(TENON_CHECK_SLOT)
#undef TENON_CHECK_SLOT
  Expect(missing.empty(),
         "hosts call these null slots, which should return UNIMPLEMENTED:" + missing);
}

void ListsExtensions(const host::Client& client) {
  std::set<const PJRT_Extension_Base*> seen;
  for (const auto* entry = client.api()->extension_start; entry != nullptr; entry = entry->next) {
    Expect(seen.insert(entry).second, "the list of extensions is a cycle");
    Expect(entry->struct_size >= PJRT_Extension_Base_STRUCT_SIZE,
           "extension " + std::to_string(entry->type) + " is shorter than its header");
  }
}

void RefusesShortStructs(const host::Client& client) {
  const PJRT_Api* api = client.api();
  const host::Buffer buffer = client.Upload(OneToFour());
  const auto expect_refusal = [&](const std::string& name, auto* function, auto args) {
    args.struct_size = sizeof args.struct_size;
    ExpectRefusal("a struct of 8 bytes for " + name,
                  [&] { host::ThrowIfError(api, function(&args)); });
  };
  expect_refusal("PJRT_Client_PlatformName", api->PJRT_Client_PlatformName,
                 PJRT_Client_PlatformName_Args{.client = client.get()});
  expect_refusal("PJRT_Client_Devices", api->PJRT_Client_Devices,
                 PJRT_Client_Devices_Args{.client = client.get()});
  expect_refusal("PJRT_Buffer_Dimensions", api->PJRT_Buffer_Dimensions,
                 PJRT_Buffer_Dimensions_Args{.buffer = buffer.get()});
}

void AcceptsLongStructs(const host::Client& client) {
  constexpr char kFiller = 0x5a;
  struct {
    PJRT_Client_Devices_Args args;
    char later_fields[64];
  } newer = {{.struct_size = sizeof newer, .client = client.get()}};
  std::memset(newer.later_fields, kFiller, sizeof newer.later_fields);
  host::ThrowIfError(client.api(), client.api()->PJRT_Client_Devices(&newer.args));
  Expect(newer.args.num_devices > 0, "it listed no device in a newer host's longer struct");
  Expect(std::ranges::count(newer.later_fields, kFiller) == sizeof newer.later_fields,
         "it wrote to the fields that a newer host's struct adds");
}

void DescribesItself(const host::Client& client) {
  Expect(!client.platform_name().empty(), "the platform has no name");
  client.platform_version();
  const auto args = TENON_PJRT_CALL(client.api(), PJRT_Plugin_Attributes);
  host::ToOptions(args.attributes, args.num_attributes);
}

void FindsDevicesById(const host::Client& client) {
  std::set<int> ids;
  for (const host::Device& device : client.devices()) {
    const std::string name = "device " + std::to_string(device.id());
    Expect(ids.insert(device.id()).second, "there is more than one " + name);
    Expect(!device.kind().empty(), name + " has no kind");
    device.attributes();
    const auto found = TENON_PJRT_CALL(client.api(), PJRT_Client_LookupDevice,
                                       .client = client.get(), .id = device.id());
    Expect(found.device == device.get(), "looking up " + name + " gives another");
  }
}

constexpr Check kChecks[] = {
    {"no slot is null", HasNoNullSlot},
    {"the list of extensions ends", ListsExtensions},
    {"a short struct is refused", RefusesShortStructs},
    {"a long struct is accepted", AcceptsLongStructs},
    {"the platform describes itself", DescribesItself},
    {"devices are found by their ids", FindsDevicesById},
};

}  // namespace

const std::span<const Check> kTableChecks = kChecks;

}  // namespace tenon::tools::conform
