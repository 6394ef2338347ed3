// Walks the regions of a function, and hands each op to the function that lowers it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/hash_table.h"
#include "core/base/status.h"
#include "core/compiler/collective_settings.h"
#include "core/compiler/lower/array.h"
#include "core/compiler/lower/tf32.h"
#include "core/compiler/stablehlo/module.h"

namespace tenon {
class Origins;
}

namespace tenon::lower {

struct Callee {
  const hlo::Function* function = nullptr;
  std::optional<int> number;  // In the Graph, unless the function is inlined.
  bool has_calls = false;     // Whether any call is left in it after inlining.
};

// What the scopes of one module share.
struct Program {
  const hlo::Module& module;
  ArrayBuilder arrays;
  Origins& origins;
  Tf32 tf32;
  CollectiveSettings collectives;
  HashMap<absl::string_view, Callee> callees;
};

// The values of one function, for one time that it is lowered or inlined.
class Scope {
 public:
  Scope(Program& program, const hlo::Function& function)
      : program_(program), function_(function), values_(function.value_types.size()) {}

  Program& program() { return program_; }
  const hlo::Type& type(hlo::ValueId value) const { return function_.value_types[value]; }

  // Adds the region's ops to the block being built. Tuples are flattened on the way in and out.
  absl::StatusOr<Arrays> Lower(const hlo::Region& region, const Arrays& arguments);

  // Applies a region of rank-0 arguments and results to scalars, and adds nothing to the block.
  absl::StatusOr<std::vector<Stored>> Evaluate(const hlo::Region& region,
                                               const std::vector<Stored>& arguments);

  // The op that defines `value`, if nothing else reads the value; or null.
  const hlo::Op* PrivateProducer(hlo::ValueId value);
  Arrays Lookup(const std::vector<hlo::ValueId>& values) const;

 private:
  struct Usage {
    const hlo::Op* producer = nullptr;
    int readers = 0;
  };

  void Survey(const hlo::Region& region);
  absl::Status LowerOp(const hlo::Op& op);
  void Bind(const std::vector<hlo::ValueId>& values, Arrays arrays);

  Program& program_;
  const hlo::Function& function_;
  std::vector<Arrays> values_;
  std::vector<Usage> usages_;  // Of each value, from the first time that one is asked for.
};

// An op to be lowered, with the tuples among its operands and results flattened.
struct Site {
  Scope& scope;
  ArrayBuilder& arrays;
  const hlo::Op& op;
  Arrays operands;
  Shapes results;

  int64_t Int(hlo::AttributeName attribute) const { return op.attributes.Int(attribute); }
  Dims Ints(hlo::AttributeName attribute) const { return op.attributes.Ints(attribute); }

  // For a custom call, whose types the verifier has not checked.
  absl::Status ExpectShapes(const Shapes& expected_operands, const Shapes& expected_results) const;

  // An UNIMPLEMENTED error about this op.
  absl::Status Refuse(absl::string_view reason) const;
};

// How many arrays a value of this type is lowered to.
int ArrayCount(const hlo::Type& type);

// The shapes of the arrays that the values are lowered to.
Shapes FlatShapes(const hlo::Function& function, const std::vector<hlo::ValueId>& values);

}  // namespace tenon::lower
