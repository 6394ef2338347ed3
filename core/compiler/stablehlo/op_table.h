// The operands, attributes and checks of each op in ops.inc. The readers and the verifier all work
// from this table.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/base/element_type.h"
#include "core/compiler/stablehlo/attribute_name.h"
#include "core/compiler/stablehlo/op_kind.h"

namespace tenon::hlo {

// Enumerators, each at its number in bytecode. An empty name marks a number that is not valid.
using Enumerators = absl::Span<const absl::string_view>;
inline constexpr absl::string_view kComparisonDirections[] = {"EQ", "NE", "GE", "GT", "LE", "LT"};
inline constexpr absl::string_view kComparisonTypes[] = {"NOTYPE", "FLOAT", "TOTALORDER", "SIGNED",
                                                         "UNSIGNED"};
inline constexpr absl::string_view kFftTypes[] = {"FFT", "IFFT", "RFFT", "IRFFT"};
inline constexpr absl::string_view kPrecisions[] = {"DEFAULT", "HIGH", "HIGHEST"};
inline constexpr absl::string_view kRngAlgorithms[] = {"DEFAULT", "THREE_FRY", "PHILOX"};
inline constexpr absl::string_view kRngDistributions[] = {"", "UNIFORM", "NORMAL"};
inline constexpr absl::string_view kTransposes[] = {"", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"};
inline constexpr absl::string_view kAccuracyModes[] = {"DEFAULT", "HIGHEST", "TOLERANCE"};
inline constexpr absl::string_view kPropagationDirections[] = {"NONE", "FORWARD", "BACKWARD",
                                                               "BOTH"};

enum class AttributeKind : uint8_t {
  kBool,
  kInt,
  kFloat,
  kString,
  kInts,   // At most one for each axis.
  kPairs,  // Two integers for each axis, flattened.
  kTensor,
  kList,
  kStrings,
  kDictionary,
  kAnything,
};

// What stands for an attribute that a program leaves out.
enum class Default : uint8_t {
  kRequired,
  kAbsent,
  kZero,  // Or false, or empty, or the first enumerator.
  kOne,
  kMinusOne,
  kOnesPerWindowAxis,
  kZerosPerWindowAxis,
  kDefaultPrecisions,
  kDefaultAccuracy,
};

struct AttributeInfo {
  AttributeName name;
  AttributeKind kind;
  Default fallback = Default::kRequired;
  absl::string_view keyword;  // What the op's pretty form calls it, if not `name`.
  Enumerators enumerators;
  // The versions of the VHLO op that have it.
  int first_version = 1;
  int last_version = INT32_MAX;
};

// A number of operands, results or regions.
struct Count {
  constexpr Count(int exactly) : min(exactly), max(exactly) {}
  constexpr Count(int min, int max) : min(min), max(max) {}

  int min;
  int max;
};

// A set of ElementKinds, which the first operand's element type must be in.
using KindSet = uint8_t;
constexpr KindSet SetOf(ElementKind kind) { return 1 << static_cast<int>(kind); }
// In place of such a set: operands and results need not even be tensors.
inline constexpr KindSet kAnyValues = 0;

struct Op;
class OpView;

struct OpInfo {
  OpKind kind;
  absl::string_view name;
  Count operands;
  Count results;
  KindSet kinds;
  // Checks what the other columns do not say. It may rely on them.
  absl::Status (*check)(const OpView&);
  // In the order of their names, which is their order in bytecode.
  absl::Span<const AttributeInfo> attributes;
  Count regions = 0;
  int versions = 1;  // Of the VHLO op.
};

absl::Span<const OpInfo> AllOps();
// Null for kUnknown.
const OpInfo* FindOp(OpKind kind);

// The error for an op that FindOp does not find.
absl::Status UnknownOp(const Op& op);

}  // namespace tenon::hlo
