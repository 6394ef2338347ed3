// A product of matrices that is spelt as a broadcast, a multiplication and a sum.
#include "core/compiler/graph/access.h"
#include "core/compiler/graph/partial_folds.h"
#include "core/compiler/graph/products.h"
#include "core/compiler/optimize/passes.h"

namespace tenon {
namespace {

// Register tiles hold no narrower type, and start from zero.
bool SumsProducts(const Fold& fold) {
  if (fold.kind != Fold::Kind::kElements || fold.join != Opcode::kAdd) return false;
  const Scalar initial = fold.initial[0];
  return fold.elements[0]->opcode == Opcode::kMul && BitWidth(initial.type()) >= 32 &&
         IsConstant(initial) && initial->immediate == 0;
}

}  // namespace

void FindProducts(Graph& graph) {
  ForEachBlock(graph, [](Block& block) {
    for (Node& node : block.nodes) {
      auto* stage = std::get_if<Stage>(&node.op);
      if (stage == nullptr || stage->folds.size() != 1 || !SumsProducts(stage->folds[0])) continue;
      Stage product = *stage;
      Fold& fold = product.folds[0];
      fold = SumOfProducts(fold.combiner.left[0], fold.elements[0]->operands);
      if (AsMatrixProduct(product)) *stage = std::move(product);
    }
  });
}

}  // namespace tenon
