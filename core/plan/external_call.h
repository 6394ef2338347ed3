// A call out of compiled code, as plain data. The compiler only carries it; the runtime binds it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/shape.h"

namespace tenon {

struct CallAttribute {
  enum class Kind : uint8_t { kScalar, kArray, kString, kDictionary };

  std::string name;
  Kind kind = Kind::kScalar;
  ElementType type = ElementType::kI64;  // Of a scalar or an array.
  std::string bytes;                     // Its elements, or the string.
  std::vector<CallAttribute> entries;    // Of a dictionary, in the order of their names.
};

// The shape that the callee is told of, whatever the order of the elements. A token has none.
using CallType = std::optional<Shape>;

// Moves each operand of a call, among the devices of a grid, into the result of the same number.
struct Exchange {
  enum class Kind : uint8_t {
    kGather,  // The result starts with each member's operand, end to end.
    kDeal,    // The operand is one piece for each member, and the result one piece from each.
    kPass,    // The first member's operand is the others' result, and no other result is written.
    // The rest are a library's own collectives, among processes, in groups of one size.
    kAllGather,      // As kGather.
    kAllReduce,      // Each element is the reduction of the members'.
    kReduceScatter,  // The operand is one piece for each member, who gets that piece's reduction.
  };
  enum class Reduction : uint8_t { kSum, kMinimum, kMaximum };

  Kind kind = Kind::kGather;
  std::vector<Dims> groups;  // Of ranks. Only with kPass may a rank be in several.
  Reduction reduction = Reduction::kSum;
  // Whether the call only starts it. Its operands and results are then in use until an AwaitStep.
  bool overlaps = false;

  bool is_by_library() const {
    return kind == Kind::kAllGather || kind == Kind::kAllReduce || kind == Kind::kReduceScatter;
  }
};

struct ExternalCall {
  // Whether `target` is a host's FFI handler. Otherwise it is an op that the runtime carries out,
  // such as "send".
  bool is_custom = false;
  std::string target;
  std::string origin;                     // The op and its place in the source, to begin an error.
  std::vector<CallAttribute> attributes;  // In the order of their names.
  std::vector<CallType> operands;
  std::vector<CallType> results;
  std::optional<Exchange> exchange;
};

}  // namespace tenon
