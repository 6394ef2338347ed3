// Traces a Graph's tensors and kernels back to the ops and source lines that they came from.
//
// No pass keeps this up to date. A tensor keeps its number for life, so a kernel computes whatever
// lay, before fusion, between the tensors that it stores and those that other kernels store.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/hash_table.h"
#include "core/compiler/graph/graph.h"
#include "core/compiler/stablehlo/module.h"

namespace tenon {

// Both have the costliest first, and are empty if nothing is known.
struct Origin {
  std::string ops;     // "dot_general, tanh"
  std::string source;  // "/home/me/train.py:12,14"
};

// Its methods are declared in the order of the compiler's steps.
class Origins {
 public:
  explicit Origins(const Graph& graph) : graph_(graph) {}

  // The tensors that the graph gains between these calls, which may nest, belong to `op`. An op of
  // a library takes the place of the op that holds or calls it.
  void BeginOp(const hlo::Op& op, const hlo::Function& function);
  void EndOp();

  void NoteUnfusedStages();
  void NoteFinalStages();

  Origin OfTensor(TensorId tensor) const;
  Origin OfKernel(const Node& group) const;

 private:
  struct SourceOp {
    std::string name;
    hlo::Location location;
  };

  struct Definition {
    std::optional<int> op;   // In `ops_`.
    bool is_staged = false;  // A stage defined it before fusion, from `inputs` with `work`.
    bool is_stored = false;  // A final stage stores it.
    Tensors inputs;
    double work = 0;
  };

  // The part of a kernel's work that one op accounts for.
  struct Share {
    int op;
    double work;
  };

  void ClaimNewTensors();
  void NoteUnfused(const Block& block);
  void NoteUnfused(const Stage& stage);
  void NoteFinal(const Block& block);
  Tensors RootsOf(const Stage& stage) const;
  std::vector<Share> SharesOf(const Node& group) const;
  Origin Describe(const std::vector<Share>& shares) const;

  const Graph& graph_;
  std::vector<SourceOp> ops_;
  std::vector<int> open_ops_;
  std::vector<Definition> definitions_;  // By tensor.
  TensorId first_late_tensor_ = 0;
  // For a late tensor, which a pass made in cutting a stage up: those that it is a step towards.
  HashMap<TensorId, Tensors> goals_;
};

}  // namespace tenon
