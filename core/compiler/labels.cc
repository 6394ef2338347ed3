#include "core/compiler/labels.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "core/compiler/cost.h"

namespace tenon {
namespace {

// "kernel_" and enough of its hash to find it in a dump.
constexpr size_t kShortSymbolBytes = 15;

}  // namespace

int Labeler::ForKernel(const Node& group, absl::string_view symbol) {
  const Origin origin = origins_.OfKernel(group);
  const std::string name =
      absl::StrCat(symbol.substr(0, kShortSymbolBytes), origin.ops.empty() ? "" : " ", origin.ops);
  return Add({name, origin.source, EstimateCost(graph_, group)});
}

int Labeler::ForExternal(const Node& external) {
  const Origin origin =
      external.outputs.empty() ? Origin() : origins_.OfTensor(external.outputs.front());
  const std::string& target = std::get<External>(external.op).call->target;
  return Add({target, origin.source, EstimateCost(graph_, external)});
}

int Labeler::ForAwait(const Node& exchange) {
  const PlanLabel start = labels_[ForExternal(exchange)];
  return Add({"wait for " + start.name, start.source});
}

int Labeler::ForCopy(std::optional<TensorId> tensor, int64_t bytes) {
  const Origin origin = tensor ? origins_.OfTensor(*tensor) : Origin();
  const std::string name = origin.ops.empty() ? "copy" : "copy for " + origin.ops;
  return Add({name, origin.source, {.bytes_accessed = 2 * static_cast<double>(bytes)}});
}

int Labeler::ForArray(TensorId tensor) {
  const Origin origin = origins_.OfTensor(tensor);
  return Add({origin.ops, origin.source});
}

int Labeler::Add(PlanLabel label) {
  const auto [entry, is_new] =
      numbers_.try_emplace({label.name, label.source, label.cost.bytes_accessed}, labels_.size());
  if (is_new) labels_.push_back(std::move(label));
  return entry->second;
}

}  // namespace tenon
