// An op with its types, and the tests that the checks of many ops share.
#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/base/status.h"
#include "core/compiler/stablehlo/module.h"

namespace tenon::hlo {

using Names = std::initializer_list<AttributeName>;

// Errors say what was found and what was expected. The verifier adds which op it was.
class OpView {
 public:
  OpView(const Module& module, Function& function, const Op& op)
      : module_(module), function_(function), op_(op) {}

  const Module& module() const { return module_; }
  const Function& function() const { return function_; }
  const Op& op() const { return op_; }
  const Attributes& attributes() const { return op_.attributes; }
  int64_t Int(AttributeName name) const { return op_.attributes.Int(name); }
  Dims Ints(AttributeName name) const { return op_.attributes.Ints(name); }

  int operand_count() const { return static_cast<int>(op_.operands.size()); }
  int result_count() const { return static_cast<int>(op_.results.size()); }
  const Type& operand_type(int i) const { return function_.value_types[op_.operands[i]]; }
  const Type& result_type(int i) const { return function_.value_types[op_.results[i]]; }
  const Shape& operand(int i) const { return operand_type(i).shape; }
  const Shape& result(int i = 0) const { return result_type(i).shape; }

  absl::Status ExpectOperand(int i, const Shape& shape) const;
  // Dynamic sizes of the result become those expected, so an op's check also infers its shapes.
  absl::Status ExpectResult(int i, const Shape& shape) const;
  absl::Status ExpectResult(const Shape& shape) const { return ExpectResult(0, shape); }
  absl::Status ExpectCounts(int64_t operands, int64_t results) const;
  // The operand is a list of `length` integers.
  absl::Status ExpectIndexList(int i, int64_t length) const;
  absl::Status ExpectRegion(int i, absl::Span<const Type> arguments,
                            absl::Span<const Type> results) const;
  // The region combines two groups of scalars, one for each of `types` and at least as wide, into
  // one. Gives the types that it uses.
  absl::StatusOr<std::vector<ElementType>> ExpectCombiner(
      int i, absl::Span<const ElementType> types) const;

  // Attributes.
  absl::Status ExpectRange(AttributeName name, int64_t min, int64_t max) const;
  absl::Status ExpectAxis(AttributeName name, int rank) const;
  // Together, these integers and lists name no axis twice. Gives the axes that they do not name.
  absl::StatusOr<Dims> ExpectDistinctAxes(Names names, int rank) const;
  absl::Status ExpectLength(Names names, size_t length) const;
  absl::Status ExpectAtLeast(Names names, int64_t min) const;
  absl::Status ExpectSorted(Names names) const;
  // The lists `a` and `b` name axes of the same sizes, one for one, in their shapes.
  absl::Status ExpectSameSizes(AttributeName a, const Shape& a_shape, AttributeName b,
                               const Shape& b_shape) const;

  // "`name` is <its value>; expected `expected`".
  absl::Status Wrong(AttributeName name, absl::string_view expected) const;
  absl::Status WrongOperand(int i, absl::string_view expected) const;
  absl::Status WrongResult(int i, absl::string_view expected) const;

 private:
  const Module& module_;
  Function& function_;
  const Op& op_;
};

std::vector<Type> TypesOf(const Function& function, absl::Span<const ValueId> values);

// Fails with "`subject` (the types of `values`); expected (`types`)".
absl::Status CheckValueTypes(const Function& function, absl::Span<const ValueId> values,
                             absl::Span<const Type> types, absl::string_view subject);

Dims SizesOf(const Shape& shape, absl::Span<const int64_t> axes);
Dims Concat(Dims a, absl::Span<const int64_t> b);
std::string ListToString(absl::Span<const int64_t> values);

// The length of an axis with `interior` elements between neighbours, and `low` and `high` more at
// its ends. It may be negative. Fails if a step on the way is beyond any memory.
absl::StatusOr<int64_t> PaddedSize(int64_t size, int64_t low, int64_t high, int64_t interior);

// How many windows fit along each axis. Each list must have an entry for each axis.
struct Window {
  Dims sizes;
  Dims strides;
  Dims padding;
  Dims base_dilations;
  Dims window_dilations;
};
absl::StatusOr<Dims> CountWindows(absl::Span<const int64_t> base, const Window& window);

}  // namespace tenon::hlo
