#include "core/compiler/stablehlo/call_graph.h"

#include <algorithm>
#include <vector>

#include "core/base/limits.h"
#include "core/base/status.h"

namespace tenon::hlo {
namespace {

struct Call {
  const Op* op;
  size_t callee;  // An index into the module's functions.
};

struct Node {
  std::vector<Call> calls;
  size_t next_call = 0;  // Those before it have been followed to their ends.
  int depth = 0;         // Of the longest chain of calls from here.
  bool on_path = false;
};

void CollectCalls(const Module& module, const Region& region, std::vector<Call>& calls) {
  for (const Op& op : region.ops) {
    for (absl::string_view name : Callees(op)) {
      calls.push_back({&op, static_cast<size_t>(module.Find(name) - module.functions.data())});
    }
    for (const Region& inner : op.regions) CollectCalls(module, inner, calls);
  }
}

// Depth first, on a stack of its own: the chain may be as long as the module.
absl::Status Follow(const Module& module, std::vector<Node>& nodes, Node& root) {
  std::vector<Node*> path = {&root};
  while (!path.empty()) {
    Node& node = *path.back();
    node.on_path = node.next_call < node.calls.size();
    if (!node.on_path) {
      path.pop_back();
      continue;
    }
    const Call& call = node.calls[node.next_call];
    Node& callee = nodes[call.callee];
    if (callee.on_path) {
      return Invalid("%s: it makes @%s call itself, and recursion is not allowed; use a while loop",
                     Describe(*call.op), module.functions[call.callee].name);
    }
    if (callee.next_call < callee.calls.size()) {
      path.push_back(&callee);
      continue;
    }
    node.depth = std::max(node.depth, callee.depth + 1);
    if (node.depth > kMaxCallDepth) {
      return Invalid("%s: calls are nested too deep; the limit is %d", Describe(*call.op),
                     kMaxCallDepth);
    }
    ++node.next_call;
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckCallGraph(const Module& module) {
  std::vector<Node> nodes(module.functions.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    CollectCalls(module, module.functions[i].body, nodes[i].calls);
  }
  for (Node& node : nodes) TENON_RETURN_IF_ERROR(Follow(module, nodes, node));
  return absl::OkStatus();
}

}  // namespace tenon::hlo
