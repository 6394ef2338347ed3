// Builds a Graph from its primitives.
//
// Each primitive takes functions that describe one element in terms of a symbolic index. They are
// called before the primitive returns: never for an empty space, and perhaps more than once, so
// they build scalars and do nothing else. Make a Map for every step of an expansion: fusion
// decides what is stored, and removes what is not used.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/compiler/graph/graph.h"
#include "core/compiler/graph/index.h"

namespace tenon {

// One point of an Update.
struct Write {
  Index index;
  Scalar guard;    // Nothing is written where it is false, and `index` may then be out of bounds.
  Scalars values;  // One per operand.
};

// Which points of an Update may write to the same element.
enum class Collisions : uint8_t { kAny, kNeighbours, kNone };

// One element that a point of a Generate defines.
struct Element {
  int result = 0;
  Index index;
  Scalar value;
};

class GraphBuilder {
 public:
  using Indexed = absl::FunctionRef<Scalar(const Index&)>;
  using IndexedMany = absl::FunctionRef<Scalars(const Index&)>;
  using Summand = absl::FunctionRef<Scalar(const Index& kept, const Index& reduced)>;
  using ReducedMany = absl::FunctionRef<Scalars(const Index& kept, const Index& reduced)>;
  using BlockBody = std::function<absl::StatusOr<Tensors>(const Tensors& parameters)>;

  explicit GraphBuilder(Graph& graph) : graph_(graph) {}

  ScalarGraph& scalars() { return graph_.scalars; }
  const TensorType& type(TensorId tensor) const { return graph_.type(tensor); }
  const Dims& dims(TensorId tensor) const { return type(tensor).dims; }

  // The element at `index`, which must be in bounds wherever `guard` holds. Elsewhere memory is not
  // touched and the value is arbitrary, so Select it away.
  Scalar Load(TensorId tensor, const Index& index, Scalar guard);
  Scalar Load(TensorId tensor, const Index& index);

  // Row-major, with a byte of 0 or 1 for each boolean.
  TensorId Constant(TensorType type, std::shared_ptr<const std::string> bytes);

  TensorId Map(const TensorType& type, Indexed element);

  // Folds `elements` over the `reduced` space in row-major order, starting from `initial`, which
  // does not depend on an index. A long fold may be regrouped, so `combiner` must be associative.
  // Elements change order only if each result is an add, multiply, minimum, maximum, and, or or
  // xor.
  Tensors Reduce(const Dims& kept, const Dims& reduced, const Scalars& initial,
                 ReducedMany elements, const Combiner& combiner);

  // Like Reduce along one axis, but keeps the fold after each element. `reverse` starts at the end.
  Tensors Scan(const Dims& dims, int axis, bool reverse, const Scalars& initial,
               IndexedMany elements, const Combiner& combiner);

  // The sum of lhs * rhs over the `reduced` space. Both are of the result's type, and not boolean.
  // Which axes are batch, row or column follows from which side reads them.
  TensorId Contract(const TensorType& type, const Dims& reduced, Summand lhs, Summand rhs);

  // `operands` after a write at each point of `space`, in row-major order; in place where they are
  // not needed afterwards. With a combiner, what is written is combiner(old values, new values).
  Tensors Update(const Tensors& operands, const Dims& space,
                 absl::FunctionRef<Write(const Index&)> write,
                 const std::optional<Combiner>& combiner, Collisions collisions);

  // Tensors with arbitrary elements, for Updates to fill.
  Tensors Uninitialized(const std::vector<TensorType>& types);

  // The same values, through a Barrier.
  Tensors Barrier(const Tensors& operands);

  // A Map in which each point defines several elements, as an FFT butterfly does. Together the
  // points define every element of every result once. The results are always stored.
  Tensors Generate(const std::vector<TensorType>& types, const Dims& space,
                   absl::FunctionRef<std::vector<Element>(const Index&)> elements);

  // The positions along `axis` of the first `keep` elements in stable sorted order: a tensor of
  // `dims`, with `keep` along `axis`, of i32 or, for a longer axis, i64. `less` has one boolean
  // result, and is fastest as one Lt or LtU between the same function of each side.
  TensorId SortOrder(const Dims& dims, int axis, int64_t keep, IndexedMany elements,
                     const Combiner& less);

  // Blocks may read any tensor built before them. `condition` returns one boolean of rank 0.
  absl::StatusOr<Tensors> While(const Tensors& initial, const BlockBody& condition,
                                const BlockBody& body);
  // `index` is an i32 of rank 0; out of range, it chooses the last branch. Branches have no
  // parameters.
  absl::StatusOr<Tensors> Case(TensorId index, const std::vector<BlockBody>& branches);

  // Adds a function, which reads only its parameters, and returns its number. It may be called
  // while another function is being built. The first one begun is the entry.
  absl::StatusOr<int> Function(std::string name, const std::vector<TensorType>& parameters,
                               const BlockBody& body);
  Tensors Call(int function, const Tensors& arguments);

  Tensors External(tenon::External external, const Tensors& operands,
                   const std::vector<TensorType>& results);

 private:
  void Add(Node node) { open_blocks_.back()->nodes.push_back(std::move(node)); }
  Tensors AddTensorsLike(const Tensors& tensors);
  absl::StatusOr<Block> BuildBlock(const BlockBody& body, const Tensors& parameters);
  // Defines `tensor` as a copy of `source`, by a Map that fusion removes.
  Node CopyNode(TensorId tensor, TensorId source);
  Tensors Maps(const Dims& dims, const Scalars& values);
  Tensors AddReduction(const Dims& kept, const Dims& reduced, std::vector<Fold> folds);
  std::optional<Tensors> UpdateAsMaps(const Tensors& operands, const Dims& space,
                                      const Write& write, const std::optional<Combiner>& combiner);

  Graph& graph_;
  std::vector<Block*> open_blocks_;
  HashSet<TensorId> being_filled_;  // Those that are uninitialized, and Updates of them.
};

}  // namespace tenon
