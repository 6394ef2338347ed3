// Module: a StableHLO program as read. Both readers produce the same one.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/base/shape.h"
#include "core/compiler/stablehlo/attributes.h"
#include "core/compiler/stablehlo/op_kind.h"
#include "core/compiler/stablehlo/type.h"

namespace tenon::hlo {

// A place in the user's source: for JAX, the innermost Python frame.
struct Location {
  std::shared_ptr<const std::string> file;  // Null for a place in the program's own text.
  int64_t line = 0;                         // Zero if unknown.
  int64_t column = 0;

  bool known() const { return line != 0; }
};

// An index into its function's `value_types`.
using ValueId = int32_t;

struct Op;

// Its ops may use the values of enclosing regions. The terminator is not among them: its operands
// are `results`.
struct Region {
  std::vector<ValueId> arguments;
  std::vector<Op> ops;
  std::vector<ValueId> results;
};

struct Op {
  OpKind kind = OpKind::kUnknown;
  std::vector<ValueId> operands;
  std::vector<ValueId> results;
  Attributes attributes;
  std::vector<Region> regions;
  Location location;
  // For an error, or for what only a reader meets as an op, such as "return" and "func".
  std::string unknown_name;

  absl::string_view name() const { return kind == OpKind::kUnknown ? unknown_name : Name(kind); }
  void SetName(absl::string_view name);
};

struct Function {
  std::string name;
  Region body;
  std::vector<Type> value_types;
  std::vector<Attributes> argument_attributes;  // One per argument.
  std::vector<Attributes> result_attributes;    // One per result.
  std::vector<Type> result_types;               // As declared.
  bool has_body = true;                         // A verified module calls no other kind.
  Location location;

  ValueId AddValue(Type type);
};

struct Module {
  std::string name;
  Attributes attributes;
  std::vector<Function> functions;  // In the order of their names.
  Attributes meshes;                // By name, in the form that structs.h describes.

  const Function* Find(absl::string_view function_name) const;
};

// The attribute that names the callee of a call or a composite.
AttributeName CalleeAttribute(const Op& op);
// The functions that an op of any kind calls.
std::vector<absl::string_view> Callees(const Op& op);
// The dictionary that configures a custom call.
const Attributes& BackendConfig(const Op& op);

// "train.py:12:3", "line 12:3" for a place in the program's own text, or empty.
std::string ToString(const Location& location);

// The op's name with its dialect: "stablehlo.add", "func.call", "chlo.erf".
std::string FullName(const Op& op);

// The op and its place in the user's source, to begin an error: "train.py:12:3: stablehlo.add".
std::string Describe(const Op& op);
std::string Describe(const Function& function);

}  // namespace tenon::hlo
