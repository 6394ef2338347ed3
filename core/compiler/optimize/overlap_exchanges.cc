// Software pipelining, one exchange deep: a gather of weights starts before the layer in front of
// it, and a sum of gradients runs beside the backward pass of the next. So memory grows by about
// the arrays of one exchange.
#include <utility>

#include "core/base/hash_table.h"
#include "core/compiler/graph/access.h"
#include "core/compiler/graph/work.h"
#include "core/compiler/optimize/passes.h"
#include "core/plan/external_call.h"

namespace tenon {
namespace {

// Handing an exchange to another thread and back takes about as long as this much work.
constexpr int64_t kMinOverlappedWork = 8 * kWorkPerTask;

bool ReadsAny(const Node& node, const HashSet<TensorId>& tensors) {
  return std::ranges::any_of(Inputs(node), [&](TensorId input) { return tensors.contains(input); });
}

// The nodes that wait for the latest exchange.
class Postponed {
 public:
  explicit Postponed(const Graph& graph) : graph_(graph) {}

  // A node that would overwrite what a postponed one reads stays behind it, which saves a copy.
  bool HoldsUp(const Node& node) const {
    if (unready_.empty()) return false;
    const auto is_read = [&](const Handover& handover) { return read_.contains(handover.from); };
    return ReadsAny(node, unready_) || std::ranges::any_of(Handovers(graph_, node), is_read);
  }

  void WaitFor(const Node& node) { unready_.insert(node.outputs.begin(), node.outputs.end()); }

  void Add(Node node) {
    WaitFor(node);
    for (TensorId input : Inputs(node)) read_.insert(input);
    nodes_.push_back(std::move(node));
  }

  void MoveTo(std::vector<Node>& nodes) {
    std::ranges::move(std::exchange(nodes_, {}), std::back_inserter(nodes));
    unready_.clear();
    read_.clear();
  }

 private:
  const Graph& graph_;
  std::vector<Node> nodes_;
  HashSet<TensorId> unready_;  // The exchange's results, and the nodes' outputs.
  HashSet<TensorId> read_;
};

// Nodes with effects keep their order.
void PostponeReaders(const Graph& graph, Block& block) {
  Postponed postponed(graph);
  for (Node& node : std::exchange(block.nodes, {})) {
    if (postponed.HoldsUp(node)) {
      if (!HasEffects(node)) {
        postponed.Add(std::move(node));
        continue;
      }
      postponed.MoveTo(block.nodes);
    }
    block.nodes.push_back(std::move(node));
    if (!StartsExchange(block.nodes.back())) continue;
    const size_t exchange = block.nodes.size() - 1;
    postponed.MoveTo(block.nodes);
    postponed.WaitFor(block.nodes[exchange]);
  }
  postponed.MoveTo(block.nodes);
}

// Whether enough work comes before the first reader of the exchange that `nodes` begin with.
bool HasWorkToOverlap(absl::Span<const Node> nodes) {
  const HashSet<TensorId> results(nodes[0].outputs.begin(), nodes[0].outputs.end());
  int64_t work = 0;
  for (const Node& node : nodes.subspan(1)) {
    if (ReadsAny(node, results)) return false;
    for (const Stage& stage : StagesOf(node)) work += Work(stage);
    const bool is_open_ended = !node.blocks.empty() || std::holds_alternative<Call>(node.op);
    if (is_open_ended || work >= kMinOverlappedWork) return true;
  }
  return false;
}

void WaitAtOnce(External& external) {
  auto call = std::make_shared<ExternalCall>(*external.call);
  call->exchange->overlaps = false;
  external.call = std::move(call);
}

}  // namespace

void OverlapExchanges(Graph& graph) {
  ForEachBlock(graph, [&](Block& block) {
    if (std::ranges::none_of(block.nodes, StartsExchange)) return;
    PostponeReaders(graph, block);
    for (size_t i = 0; i < block.nodes.size(); ++i) {
      Node& node = block.nodes[i];
      if (StartsExchange(node) && !HasWorkToOverlap(absl::MakeSpan(block.nodes).subspan(i))) {
        WaitAtOnce(std::get<External>(node.op));
      }
    }
  });
}

}  // namespace tenon
