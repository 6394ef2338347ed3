// What a device holds from its first use on.
#pragma once

#include <memory>

#include "plugins/vulkan/heap.h"
#include "plugins/vulkan/recordings.h"
#include "plugins/vulkan/staging.h"

namespace tenon::vulkan {

struct Resources {
  Resources(std::unique_ptr<Context> opened, AddressSpace& space, Device& device)
      : context(std::move(opened)),
        addresses(space),
        arrays(*context, space, device, Heap::Use::kArrays),
        tables(*context, space, device, Heap::Use::kTables),
        staging(*context, space, device),
        copies(*context, space, tables) {}

  const std::unique_ptr<Context> context;
  const AddressSpace& addresses;
  Heap arrays;
  Heap tables;
  Staging staging;
  Recordings copies;  // Of the batches that have no launch.
};

}  // namespace tenon::vulkan
