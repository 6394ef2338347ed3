// Walking and rebuilding scalar expressions.
#pragma once

#include <functional>
#include <vector>

#include "core/base/hash_table.h"
#include "core/compiler/graph/scalar.h"

namespace tenon {

// Every node under `roots` once, operands before their users.
std::vector<Scalar> Reachable(absl::Span<const Scalar> roots);
// The loads among them.
std::vector<Scalar> Loads(absl::Span<const Scalar> roots);

// Rebuilds expressions with some nodes replaced, all at once, simplifying as it goes. It remembers
// its work, so what is shared stays shared.
class Rewriter {
 public:
  // Gets each load after its operands are rewritten, and returns what stands for it.
  using LoadHook = std::function<Scalar(Scalar load)>;

  Rewriter() = default;
  explicit Rewriter(LoadHook on_load) : on_load_(std::move(on_load)) {}

  // Call these before rewriting. A constant, such as an axis of extent 1, stays itself.
  void Bind(Scalar from, Scalar to);
  void Bind(absl::Span<const Scalar> from, absl::Span<const Scalar> to);
  // Like Bind, but `to` is rewritten in turn.
  void Redirect(Scalar from, Scalar to) { redirected_[from] = to; }

  Scalar operator()(Scalar x);
  Scalars operator()(absl::Span<const Scalar> xs);

 private:
  Scalar Rebuild(Scalar x);

  LoadHook on_load_;
  HashMap<Scalar, Scalar> redirected_;
  HashMap<Scalar, Scalar> rewritten_;
};

// A hook that keeps every load from touching memory where `guard` is false.
Rewriter::LoadHook GuardLoads(Scalar guard);

}  // namespace tenon
