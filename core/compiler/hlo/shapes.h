// HLO's shapes and literals. A Module read from HLO has no tuples: a value is its leaves.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "core/compiler/hlo/message.h"
#include "core/compiler/stablehlo/attributes.h"

namespace tenon::hlo::proto {

// Which of a value's leaves each of its parts has.
struct Tree {
  int first = 0;
  int count = 0;
  std::vector<Tree> elements;  // Of a tuple.
};

// The part that `path` leads to, or null.
const Tree* PartAt(const Tree& tree, absl::Span<const int64_t> path);

struct FlatShape {
  Tree tree;
  // These have an entry for each leaf.
  std::vector<Type> types;  // A dynamic size is at its bound.
  std::vector<Dims> dynamic_axes;
  std::vector<Dims> minor_to_major;  // Row-major where the shape has no layout.
};

FlatShape ReadShape(const Message& shape);

// HLO's number for the type.
int PrimitiveTypeOf(ElementType type);

// The leaves of a LiteralProto.
std::vector<Literal> ReadLiterals(const Message& literal);

// A tensor of i64.
Attribute IndexTensor(ReadState& state, const Dims& dims, const Dims& values);

// The numbers 0, 1, 2 ... arranged as `dims`, and then transposed by `order`, as HLO abbreviates
// a list of devices.
Dims TransposedIota(ReadState& state, const Dims& dims, const Dims& order);

}  // namespace tenon::hlo::proto
