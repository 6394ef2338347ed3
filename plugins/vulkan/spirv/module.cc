#include "plugins/vulkan/spirv/module.h"

#include <cstring>

namespace tenon::vulkan {
namespace {

constexpr uint32_t kVersion = 0x00010500;  // 1.5, which is Vulkan 1.2's.
constexpr size_t kHeaderWords = 5;

Words Joined(Operands first, Operands second, Operands third = {}) {
  Words words(first.begin(), first.end());
  words.insert(words.end(), second.begin(), second.end());
  words.insert(words.end(), third.begin(), third.end());
  return words;
}

Words Literal(absl::string_view text) {
  Words words(text.size() / sizeof(uint32_t) + 1);
  std::memcpy(words.data(), text.data(), text.size());
  return words;
}

}  // namespace

void AppendInstruction(Words& to, uint32_t op, Operands operands) {
  to.push_back((operands.size() + 1) << spv::WordCountShift | op);
  to.insert(to.end(), operands.begin(), operands.end());
}

Module::Module(const Architecture& architecture)
    : architecture_(architecture),
      capabilities_{spv::CapabilityShader,
                    spv::CapabilityInt8,
                    spv::CapabilityInt16,
                    spv::CapabilityInt64,
                    spv::CapabilityStorageBuffer8BitAccess,
                    spv::CapabilityStorageBuffer16BitAccess,
                    spv::CapabilityPhysicalStorageBufferAddresses,
                    spv::CapabilityVulkanMemoryModel} {}

void Module::Require(uint32_t capability, absl::string_view extension) {
  capabilities_.insert(capability);
  if (!extension.empty()) extensions_.emplace(extension);
}

Id Module::Type(uint32_t op, Operands operands) {
  Id& id = declared_[Joined({op}, operands)];
  if (id != 0) return id;
  id = NewId();
  AppendInstruction(declarations_, op, Joined({id}, operands));
  return id;
}

Id Module::Value(uint32_t op, Id type, Operands operands) {
  Id& id = declared_[Joined({op, type}, operands)];
  if (id != 0) return id;
  id = NewId();
  AppendInstruction(declarations_, op, Joined({type, id}, operands));
  return id;
}

Id Module::TypeOf(ScalarType type, int lanes) {
  if (lanes > 1) return Type(spv::OpTypeVector, {TypeOf(type), static_cast<uint32_t>(lanes)});
  if (type == ScalarType::kBool) return Type(spv::OpTypeBool);
  if (type == ScalarType::kF32) return Type(spv::OpTypeFloat, {32});
  if (type == ScalarType::kF64 && architecture_.has_f64) {
    Require(spv::CapabilityFloat64);
    return Type(spv::OpTypeFloat, {64});
  }
  return Type(spv::OpTypeInt, {static_cast<uint32_t>(BitWidth(type)), /*is_signed=*/0});
}

Id Module::Constant(ScalarType type, uint64_t bits) {
  bits &= ~uint64_t{0} >> (64 - BitWidth(type));
  if (type == ScalarType::kBool) {
    return Value(bits != 0 ? spv::OpConstantTrue : spv::OpConstantFalse, TypeOf(type), {});
  }
  Words words = {static_cast<uint32_t>(bits)};
  if (BitWidth(type) == 64) words.push_back(bits >> 32);
  return Value(spv::OpConstant, TypeOf(type), words);
}

Id Module::NewGlobal(Id type, spv::StorageClass space) {
  const Id pointer = PointerTo(type, space);
  globals_.push_back(NewId());
  AppendInstruction(declarations_, spv::OpVariable, {pointer, globals_.back(), space});
  return globals_.back();
}

Id Module::BuiltIn(spv::BuiltIn which, Id type) {
  Id& id = built_ins_[which];
  if (id != 0) return id;
  id = NewGlobal(type, spv::StorageClassInput);
  Decorate(spv::OpDecorate, {id, spv::DecorationBuiltIn, which});
  return id;
}

void Module::AddFunction(const Words& words) {
  functions_.insert(functions_.end(), words.begin(), words.end());
}

Words Module::ExecutionModes(Id entry, int threads) {
  Words modes;
  AppendInstruction(modes, spv::OpExecutionMode,
                    {entry, spv::ExecutionModeLocalSize, static_cast<uint32_t>(threads), 1, 1});
  const auto for_floats = [&](spv::Capability capability, spv::ExecutionMode mode) {
    Require(capability);
    AppendInstruction(modes, spv::OpExecutionMode, {entry, mode, 32});
    if (!capabilities_.contains(spv::CapabilityFloat64)) return;
    AppendInstruction(modes, spv::OpExecutionMode, {entry, mode, 64});
  };
  for_floats(spv::CapabilitySignedZeroInfNanPreserve, spv::ExecutionModeSignedZeroInfNanPreserve);
  if (architecture_.keeps_subnormals) {
    for_floats(spv::CapabilityDenormPreserve, spv::ExecutionModeDenormPreserve);
  }
  if (architecture_.has_rounding_mode) {
    for_floats(spv::CapabilityRoundingModeRTE, spv::ExecutionModeRoundingModeRTE);
  }
  return modes;
}

std::string Module::Finish(Id entry, absl::string_view name, int threads) {
  const Words modes = ExecutionModes(entry, threads);
  Words words = {spv::MagicNumber, kVersion, /*generator=*/0, next_id_, /*schema=*/0};
  for (uint32_t capability : capabilities_) {
    AppendInstruction(words, spv::OpCapability, {capability});
  }
  for (const std::string& extension : extensions_) {
    AppendInstruction(words, spv::OpExtension, Literal(extension));
  }
  AppendInstruction(words, spv::OpExtInstImport, Joined({glsl_}, Literal("GLSL.std.450")));
  AppendInstruction(words, spv::OpMemoryModel,
                    {spv::AddressingModelPhysicalStorageBuffer64, spv::MemoryModelVulkan});
  AppendInstruction(words, spv::OpEntryPoint,
                    Joined({spv::ExecutionModelGLCompute, entry}, Literal("main"), globals_));
  words = Joined(words, modes);
  AppendInstruction(words, spv::OpName, Joined({entry}, Literal(name)));
  words = Joined(Joined(words, decorations_, declarations_), functions_);
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint32_t)};
}

absl::string_view NameOfModule(absl::string_view bytes) {
  constexpr size_t kNameOffset = 2 * sizeof(uint32_t);
  size_t at = kHeaderWords * sizeof(uint32_t);
  while (at + kNameOffset <= bytes.size()) {
    uint32_t first_word = 0;
    std::memcpy(&first_word, bytes.data() + at, sizeof first_word);
    if ((first_word & spv::OpCodeMask) == spv::OpName) {
      const absl::string_view rest = bytes.substr(at + kNameOffset);
      return rest.substr(0, rest.find('\0'));
    }
    at += std::max<size_t>(first_word >> spv::WordCountShift, 1) * sizeof(uint32_t);
  }
  return "";
}

}  // namespace tenon::vulkan
