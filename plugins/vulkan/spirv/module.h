// A SPIR-V module of one compute shader, as it is being written.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <spirv/unified1/spirv.hpp>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/compiler/graph/scalar.h"
#include "plugins/vulkan/architecture.h"

namespace tenon::vulkan {

using Id = uint32_t;
using Words = std::vector<uint32_t>;
using Operands = absl::Span<const uint32_t>;

void AppendInstruction(Words& to, uint32_t op, Operands operands);

// Equal types and constants are declared once.
class Module {
 public:
  explicit Module(const Architecture& architecture);

  const Architecture& architecture() const { return architecture_; }
  Id NewId() { return next_id_++; }
  Id glsl() const { return glsl_; }
  void Require(uint32_t capability, absl::string_view extension = "");
  void Decorate(uint32_t op, Operands operands) { AppendInstruction(decorations_, op, operands); }

  Id Type(uint32_t op, Operands operands = {});
  // Integers are unsigned. Without f64 in hardware, an integer holds its bits.
  Id TypeOf(ScalarType type, int lanes = 1);
  Id PointerTo(Id type, spv::StorageClass space) { return Type(spv::OpTypePointer, {space, type}); }

  Id Constant(ScalarType type, uint64_t bits);
  Id Word(uint32_t number) { return Constant(ScalarType::kI32, number); }
  Id Null(Id type) { return Value(spv::OpConstantNull, type, {}); }

  Id NewGlobal(Id type, spv::StorageClass space);
  Id BuiltIn(spv::BuiltIn which, Id type);
  void AddFunction(const Words& words);

  // The bytes of the module, whose entry point is called "main" and has `name` for debuggers.
  std::string Finish(Id entry, absl::string_view name, int threads);

 private:
  Id Value(uint32_t op, Id type, Operands operands);
  Words ExecutionModes(Id entry, int threads);

  const Architecture& architecture_;
  Id next_id_ = 1;
  const Id glsl_ = NewId();
  std::set<uint32_t> capabilities_;
  std::set<std::string> extensions_;
  std::map<Words, Id> declared_;
  std::map<spv::BuiltIn, Id> built_ins_;
  Words globals_;
  Words decorations_;
  Words declarations_;
  Words functions_;
};

// The `name` of a module that Finish has made. Empty for other bytes.
absl::string_view NameOfModule(absl::string_view bytes);

}  // namespace tenon::vulkan
