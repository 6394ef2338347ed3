#include "core/compiler/graph/work.h"

#include <algorithm>

#include "core/compiler/graph/products.h"

namespace tenon {

int64_t WorkPerPoint(const Stage& stage) {
  // These are in instructions. The cap keeps the work of a whole stage from overflowing.
  constexpr int64_t kMemoryAccess = 4;
  constexpr int64_t kSortedElement = 512;
  constexpr int64_t kMaxWork = 4096;
  if (stage.ordering) return kSortedElement;
  if (AsMatrixProduct(stage)) return 1;
  const std::vector<Scalar> nodes = Reachable(Roots(stage));
  const auto loads = std::ranges::count_if(
      nodes, [](Scalar node) { return node->opcode == Opcode::kLoad && node->axes != 0; });
  const int64_t work = Cost(nodes) + kMemoryAccess * (loads + std::ssize(stage.stores));
  return std::clamp<int64_t>(work, 1, kMaxWork);
}

int64_t Work(absl::Span<const Stage> stages) {
  int64_t work = 0;
  for (const Stage& stage : stages) work += Work(stage);
  return work;
}

}  // namespace tenon
