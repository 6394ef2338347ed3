// A kernel's buffers and shared memory in SPIR-V.
#pragma once

#include "plugins/vulkan/spirv/function.h"

namespace tenon::vulkan {

// A 64-bit device address, or a 32-bit offset in bytes into shared memory.
struct Pointer {
  Id address = 0;
  bool is_shared = false;
};

// Vulkan cannot address shared memory by bytes, so it is one array of 32-bit words here. Narrower
// elements are written with atomics, since other threads own the rest of their word.
class MemoryAccess {
 public:
  MemoryAccess(Function& code, int64_t shared_bytes) : code_(code), shared_bytes_(shared_bytes) {}

  // `count` is a signed integer of that type.
  Pointer Advance(Pointer pointer, Id count, ScalarType type, int64_t bytes);
  Pointer Advance(Pointer pointer, int64_t bytes);

  // Up to four consecutive elements, aligned to their whole size. A false guard loads zeros.
  Words Load(Pointer pointer, ScalarType type, int lanes, Id guard);
  void Store(Pointer pointer, ScalarType type, Operands values, Id guard);

  // For buffers. Returns whether there is such an operation.
  bool Atomic(Pointer pointer, Opcode opcode, ScalarType type, Id value);

  // A SPIR-V pointer to the word of shared memory that holds this address.
  Id SharedWord(Pointer pointer);

 private:
  Id InBuffer(Pointer pointer, Id type);
  Id ShiftInWord(Pointer pointer);
  Id LoadShared(Pointer pointer, ScalarType type);
  void StoreShared(Pointer pointer, ScalarType type, Id value);
  Id LoadVector(Pointer pointer, ScalarType type, int lanes);
  Id Vector(ScalarType type, Operands elements);
  void AddFloat(Pointer pointer, ScalarType type, Id addend);
  void AddBySwapping(Pointer pointer, ScalarType type, Id addend);

  Function& code_;
  const int64_t shared_bytes_;
  Id shared_ = 0;
};

}  // namespace tenon::vulkan
