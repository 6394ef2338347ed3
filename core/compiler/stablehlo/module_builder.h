// Assembles a Module from the ops that a reader finds.
#pragma once

#include <string>
#include <vector>

#include "core/base/hash_table.h"
#include "core/compiler/stablehlo/module.h"
#include "core/compiler/stablehlo/read_state.h"

namespace tenon::hlo {

// An attribute of a module that has no @main: the names of its public functions that have bodies.
inline constexpr AttributeName kPublicFunctions = "tenon.public_functions";

// The Op::name of an op that a program calls `name`. Every kind of terminator is "return", a
// function is "func" and a module "module".
absl::string_view ShortName(absl::string_view name);

// Ops come with their regions as written, terminators included. Errors go to `state`.
class ModuleBuilder {
 public:
  explicit ModuleBuilder(ReadState& state) : state_(state) {}

  // A value of the function being read.
  ValueId AddValue(Type type);
  const Type& TypeOf(ValueId value) const { return value_types_[value]; }

  void AddOp(Op op, Region& region);
  // An op directly inside the module: a function, which takes the values so far, or a mesh.
  void AddSymbol(Op op);

  absl::StatusOr<Module> Finish(Attributes module_attributes);

 private:
  void Fail(const Op& op, const absl::Status& error);
  void RemoveTerminator(const Op& op, Region& region);
  void AddFunction(Op& op, absl::string_view name);
  std::vector<Attributes> PerValueAttributes(const Op& op, AttributeName name, size_t count);

  ReadState& state_;
  Module module_;
  std::vector<Type> value_types_;
  HashSet<std::string> symbols_;
  std::vector<Attribute> public_functions_;
};

}  // namespace tenon::hlo
