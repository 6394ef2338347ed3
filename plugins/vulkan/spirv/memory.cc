#include "plugins/vulkan/spirv/memory.h"

#include <spirv/unified1/GLSL.std.450.h>

#include <bit>

#include "core/base/shape.h"
#include "plugins/vulkan/spirv/arithmetic.h"

namespace tenon::vulkan {
namespace {

using enum ScalarType;

constexpr int kWordBytes = 4;
// Barriers order only the accesses that carry this.
constexpr uint32_t kNotPrivate = spv::MemoryAccessNonPrivatePointerMask;
constexpr uint32_t kAligned = kNotPrivate | spv::MemoryAccessAlignedMask;
constexpr uint32_t kRelaxed = spv::MemorySemanticsMaskNone;

ScalarType AddressType(Pointer pointer) { return pointer.is_shared ? kI32 : kI64; }
ScalarType Stored(ScalarType type) { return type == kBool ? kI8 : type; }

std::optional<spv::Op> IntegerAtomic(Opcode opcode) {
  switch (opcode) {
    case Opcode::kAdd: return spv::OpAtomicIAdd;
    case Opcode::kMin: return spv::OpAtomicSMin;
    case Opcode::kMax: return spv::OpAtomicSMax;
    case Opcode::kMinU: return spv::OpAtomicUMin;
    case Opcode::kMaxU: return spv::OpAtomicUMax;
    case Opcode::kAnd: return spv::OpAtomicAnd;
    case Opcode::kOr: return spv::OpAtomicOr;
    case Opcode::kXor: return spv::OpAtomicXor;
    default: return std::nullopt;
  }
}

}  // namespace

Pointer MemoryAccess::Advance(Pointer pointer, Id count, ScalarType type, int64_t bytes) {
  const ScalarType wide = AddressType(pointer);
  count = Compute(code_, Opcode::kConvert, type, wide, {count});
  const Id offset = code_.Emit(spv::OpIMul, wide, {count, code_.Constant(wide, bytes)});
  return {code_.Emit(spv::OpIAdd, wide, {pointer.address, offset}), pointer.is_shared};
}

Pointer MemoryAccess::Advance(Pointer pointer, int64_t bytes) {
  if (bytes == 0) return pointer;
  const ScalarType wide = AddressType(pointer);
  return {code_.Emit(spv::OpIAdd, wide, {pointer.address, code_.Constant(wide, bytes)}),
          pointer.is_shared};
}

Id MemoryAccess::InBuffer(Pointer pointer, Id type) {
  const Id pointer_type = code_.module().PointerTo(type, spv::StorageClassPhysicalStorageBuffer);
  return code_.Emit(spv::OpConvertUToPtr, pointer_type, {pointer.address});
}

Id MemoryAccess::SharedWord(Pointer pointer) {
  Module& module = code_.module();
  const Id word = module.TypeOf(kI32);
  if (shared_ == 0) {
    const Id length = module.Word(std::max<int64_t>(CeilDiv(shared_bytes_, kWordBytes), 1));
    shared_ =
        module.NewGlobal(module.Type(spv::OpTypeArray, {word, length}), spv::StorageClassWorkgroup);
  }
  const Id index = code_.Emit(spv::OpUDiv, kI32, {pointer.address, code_.Word(kWordBytes)});
  return code_.Emit(spv::OpAccessChain, module.PointerTo(word, spv::StorageClassWorkgroup),
                    {shared_, index});
}

Id MemoryAccess::ShiftInWord(Pointer pointer) {
  const Id byte = code_.Emit(spv::OpUMod, kI32, {pointer.address, code_.Word(kWordBytes)});
  return code_.Emit(spv::OpIMul, kI32, {byte, code_.Word(8)});
}

Id MemoryAccess::LoadShared(Pointer pointer, ScalarType type) {
  if (ByteSize(type) < kWordBytes) {
    const Id word =
        code_.Emit(spv::OpAtomicLoad, kI32,
                   {SharedWord(pointer), code_.Word(spv::ScopeWorkgroup), code_.Word(kRelaxed)});
    const Id shifted = code_.Emit(spv::OpShiftRightLogical, kI32, {word, ShiftInWord(pointer)});
    return Resize(code_, shifted, kI32, type);
  }
  Words words;
  for (int byte = 0; byte < ByteSize(type); byte += kWordBytes) {
    words.push_back(
        code_.Emit(spv::OpLoad, kI32, {SharedWord(Advance(pointer, byte)), kNotPrivate}));
  }
  return FromWords(code_, words, type);
}

void MemoryAccess::StoreShared(Pointer pointer, ScalarType type, Id value) {
  const Words words = ToWords(code_, value, type);
  if (ByteSize(type) >= kWordBytes) {
    for (size_t i = 0; i < words.size(); ++i) {
      code_.Do(spv::OpStore, {SharedWord(Advance(pointer, i * kWordBytes)), words[i], kNotPrivate});
    }
    return;
  }
  const Id word = SharedWord(pointer);
  const Id shift = ShiftInWord(pointer);
  const auto in_place = [&](Id x) { return code_.Emit(spv::OpShiftLeftLogical, kI32, {x, shift}); };
  const auto join = [&](spv::Op op, Id x) {
    code_.Emit(op, kI32, {word, code_.Word(spv::ScopeWorkgroup), code_.Word(kRelaxed), x});
  };
  const Id own_bits = in_place(code_.Word((1 << BitWidth(type)) - 1));
  join(spv::OpAtomicAnd, code_.Emit(spv::OpNot, kI32, {own_bits}));
  join(spv::OpAtomicOr, in_place(words[0]));
}

Id MemoryAccess::Vector(ScalarType type, Operands elements) {
  if (elements.size() == 1) return elements[0];
  return code_.Emit(spv::OpCompositeConstruct, code_.module().TypeOf(type, elements.size()),
                    elements);
}

Id MemoryAccess::LoadVector(Pointer pointer, ScalarType type, int lanes) {
  if (pointer.is_shared) {
    Words elements;
    for (int lane = 0; lane < lanes; ++lane) {
      elements.push_back(LoadShared(Advance(pointer, lane * ByteSize(type)), type));
    }
    return Vector(type, elements);
  }
  const Id vector = code_.module().TypeOf(type, lanes);
  const uint32_t bytes = lanes * ByteSize(type);
  return code_.Emit(spv::OpLoad, vector, {InBuffer(pointer, vector), kAligned, bytes});
}

Words MemoryAccess::Load(Pointer pointer, ScalarType type, int lanes, Id guard) {
  const ScalarType stored = Stored(type);
  const Id vector_type = code_.module().TypeOf(stored, lanes);
  const Id vector = code_.Choose(
      guard, vector_type, [&] { return LoadVector(pointer, stored, lanes); },
      code_.module().Null(vector_type));
  Words elements;
  for (uint32_t lane = 0; lane < lanes; ++lane) {
    const Id x = lanes == 1 ? vector : code_.Emit(spv::OpCompositeExtract, stored, {vector, lane});
    elements.push_back(Resize(code_, x, stored, type));
  }
  return elements;
}

void MemoryAccess::Store(Pointer pointer, ScalarType type, Operands values, Id guard) {
  const ScalarType stored = Stored(type);
  Words elements;
  for (Id value : values) elements.push_back(Resize(code_, value, type, stored));
  code_.If(guard, [&] {
    if (pointer.is_shared) {
      for (size_t lane = 0; lane < elements.size(); ++lane) {
        StoreShared(Advance(pointer, lane * ByteSize(stored)), stored, elements[lane]);
      }
      return;
    }
    const Id place = InBuffer(pointer, code_.module().TypeOf(stored, elements.size()));
    const uint32_t bytes = elements.size() * ByteSize(stored);
    code_.Do(spv::OpStore, {place, Vector(stored, elements), kAligned, bytes});
  });
}

// Guesses that the element is 0, and learns better from each swap that fails. It stops early if the
// addition changes nothing, so the many zeros of a gradient do not contend.
void MemoryAccess::AddBySwapping(Pointer pointer, ScalarType type, Id addend) {
  const ScalarType bits = IntegerOfWidth(BitWidth(type));
  const auto sum = [&](Id element) {
    const Id number = Compute(code_, Opcode::kBitcast, bits, type, {element});
    const Id total = Compute(code_, Opcode::kAdd, type, type, {number, addend});
    return Compute(code_, Opcode::kBitcast, type, bits, {total});
  };
  const auto differ = [&](Id x, Id y) { return code_.Emit(spv::OpINotEqual, kBool, {x, y}); };
  const Id place = InBuffer(pointer, code_.module().TypeOf(bits));
  const auto guess = code_.NewVariable(code_.module().TypeOf(bits), code_.Constant(bits, 0));
  const auto swap_fails = [&] {
    const Id expected = code_.Get(guess);
    const Id found = code_.Emit(spv::OpAtomicCompareExchange, bits,
                                {place, code_.Word(spv::ScopeQueueFamily), code_.Word(kRelaxed),
                                 code_.Word(kRelaxed), sum(expected), expected});
    code_.Set(guess, found);
    return code_.Emit(spv::OpLogicalAnd, kBool,
                      {differ(found, expected), differ(found, sum(found))});
  };
  code_.While(swap_fails, [] {});
}

// Hardware that adds an f32 in memory may flush subnormals. That cannot matter for an addend of at
// least 2^-101: a subnormal element is under half its last place, and a sum is 0 or normal.
void MemoryAccess::AddFloat(Pointer pointer, ScalarType type, Id addend) {
  Module& module = code_.module();
  if (type != kF32 || !module.architecture().has_f32_atomics) {
    return AddBySwapping(pointer, type, addend);
  }
  module.Require(spv::CapabilityAtomicFloat32AddEXT, "SPV_EXT_shader_atomic_float_add");
  const Id least = code_.Constant(kF32, std::bit_cast<uint32_t>(0x1p-101F));
  const Id size = code_.Glsl(GLSLstd450FAbs, kF32, {addend});
  const Id is_tiny = code_.Emit(spv::OpFOrdLessThan, kBool, {size, least});
  code_.If(is_tiny, [&] { AddBySwapping(pointer, type, addend); });
  code_.If(code_.Emit(spv::OpLogicalNot, kBool, {is_tiny}), [&] {
    code_.Emit(spv::OpAtomicFAddEXT, kF32,
               {InBuffer(pointer, module.TypeOf(kF32)), code_.Word(spv::ScopeQueueFamily),
                code_.Word(kRelaxed), addend});
  });
}

bool MemoryAccess::Atomic(Pointer pointer, Opcode opcode, ScalarType type, Id value) {
  const std::optional<spv::Op> op = IntegerAtomic(opcode);
  if (pointer.is_shared || !op || (IsFloat(type) && opcode != Opcode::kAdd)) return false;
  if (BitWidth(type) == 64) code_.module().Require(spv::CapabilityInt64Atomics);
  if (IsFloat(type)) {
    AddFloat(pointer, type, value);
  } else {
    code_.Emit(*op, type,
               {InBuffer(pointer, code_.module().TypeOf(type)), code_.Word(spv::ScopeQueueFamily),
                code_.Word(kRelaxed), value});
  }
  return true;
}

}  // namespace tenon::vulkan
