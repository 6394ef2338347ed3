// Graph: a program as loop nests and control flow over tensors of plain scalars, in SSA form.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/base/shape.h"
#include "core/compiler/graph/scalar.h"
#include "core/compiler/graph/stage.h"
#include "core/compiler/graph/tiled_group.h"

namespace tenon {

struct TensorType {
  ScalarType element = ScalarType::kF32;  // Never kIndex.
  Dims dims;

  bool operator==(const TensorType&) const = default;
};

struct Tensor {
  TensorType type;
  std::shared_ptr<const std::string> constant;  // If set, no node defines the tensor.
};

struct ExternalCall;
struct Node;

// Its nodes may read the tensors of enclosing blocks.
struct Block {
  std::vector<Node> nodes;
  Tensors results;

  bool operator==(const Block&) const;
};

// Stages that run as one kernel, one after another for each of `rows` pieces. The first axis of
// every stage, and every tensor passed between them, divides evenly into those pieces.
struct Group {
  std::vector<Stage> stages;
  int64_t rows = 1;
  std::optional<GroupTiling> tiling;  // If set, it says how they run instead.

  bool operator==(const Group&) const = default;
};

// Blocks: the condition and the body. Operands: the first values of `carried`.
struct While {
  Tensors carried;
  // The condition has no nodes, and its result is the number of iterations, an i64.
  bool is_counted = false;

  bool operator==(const While&) const = default;
};

// Blocks: the branches. Operand: the index.
struct Case {
  bool operator==(const Case&) const = default;
};

// Each output is its operand. All the operands are stored before any output is read, and no pass
// may use that they are equal, until RemoveBarriers.
struct Barrier {
  bool operator==(const Barrier&) const = default;
};

// Outputs with arbitrary elements, which are overwritten or never read.
struct Uninitialized {
  bool operator==(const Uninitialized&) const = default;
};

struct Call {
  int function = 0;
  bool has_effects = false;  // Whether any node of the function has.

  bool operator==(const Call&) const = default;
};

// A call out of compiled code, on operands and outputs that are whole in memory.
struct External {
  std::shared_ptr<const ExternalCall> call;
  // For each output: the operand, if any, that the callee finds there and overwrites.
  std::vector<std::optional<int>> aliases;
  bool has_effects = false;

  // The same callee with the same attributes, wherever in the source it is called.
  bool operator==(const External& other) const;
};

struct Node {
  std::variant<Stage, Group, While, Case, Call, External, Barrier, Uninitialized> op;
  Tensors operands;  // Of control flow and calls. Stages name what they read themselves.
  // What other nodes may read. A group keeps any other tensor that it stores in scratch memory.
  Tensors outputs;
  std::vector<Block> blocks;

  bool operator==(const Node&) const = default;
};

struct GraphFunction {
  std::string name;
  Tensors parameters;
  Block body;
  // Empty, or for each result the parameter, if any, whose memory it takes over.
  std::vector<std::optional<int>> donors;
};

// What the passes so far have made true of a Graph.
enum class Phase : uint8_t {
  kIndexed,  // Loads and stores have one index per axis.
  // They have a single one, the row-major position, and a tensor's dims say only how large it is.
  kPositioned,
  kGrouped,  // Also, every stage is in a Group.
};

struct Graph {
  explicit Graph(bool has_fma, bool has_f64 = true) : scalars(has_fma, has_f64) {}

  const TensorType& type(TensorId tensor) const { return tensors[tensor].type; }
  int64_t elements(TensorId tensor) const { return Product(type(tensor).dims); }
  int64_t bytes(TensorId tensor) const { return elements(tensor) * ByteSize(type(tensor).element); }
  TensorId AddTensor(TensorType type);
  // A constant i64 of rank 0.
  TensorId AddInteger(int64_t value);

  ScalarGraph scalars;
  std::deque<Tensor> tensors;
  std::deque<GraphFunction> functions;  // The first is the entry.
  Phase phase = Phase::kIndexed;
};

// A node that defines whatever `stage` stores.
Node StageNode(Stage stage);

// A store of `value`, at each point of the first axes, into a new tensor with those `extents`.
Store StoreInNewTensor(Graph& graph, const Dims& extents, Scalar value);

// The stages of a Stage or Group node; none for control flow.
absl::Span<const Stage> StagesOf(const Node& node);

// The tensors from outside `node` that it reads, in its blocks too, in ascending order.
Tensors Inputs(const Node& node);

// For each output of a Call or an External: the operand, if any, in whose memory it is made.
absl::Span<const std::optional<int>> Aliases(const Graph& graph, const Node& node);

// Each tensor whose memory `node` takes over if nothing needs it later, with the output that it
// becomes.
struct Handover {
  TensorId from;
  TensorId to;
};
std::vector<Handover> Handovers(const Graph& graph, const Node& node);

// How many of the block's nodes and results read each tensor.
HashMap<TensorId, int> CountReaders(const Block& block);

// Whether `node` must run even if nothing reads its outputs: as often as the program says, and in
// the program's order with the other such nodes.
bool HasEffects(const Node& node);
bool HasEffects(const Block& block);

// Whether `node` only starts an exchange. Buffer planning adds the wait for it.
bool StartsExchange(const Node& node);

// Visits every block, inner ones before the block that holds them.
void ForEachBlock(Graph& graph, absl::FunctionRef<void(Block&)> visit);

// Replaces each Stage node by the stages, in order, that `expand` makes of it.
void ExpandStages(Graph& graph, absl::FunctionRef<std::vector<Stage>(Stage)> expand);

std::string Print(const Graph& graph);

// Checks all that this file and stage.h promise, in the graph's phase. A fault is kInternal.
absl::Status Verify(const Graph& graph);

}  // namespace tenon
