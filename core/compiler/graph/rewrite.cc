#include "core/compiler/graph/rewrite.h"

#include "core/compiler/graph/index.h"

namespace tenon {
namespace {

void Collect(Scalar x, bool only_loads, int64_t walk, std::vector<Scalar>& found) {
  if ((only_loads && !x->has_loads) || x->last_walk == walk) return;
  x->last_walk = walk;
  for (Scalar operand : x->operands) Collect(operand, only_loads, walk, found);
  if (!only_loads || x->opcode == Opcode::kLoad) found.push_back(x);
}

std::vector<Scalar> Collect(absl::Span<const Scalar> roots, bool only_loads) {
  if (roots.empty()) return {};
  const int64_t walk = roots[0].graph().BeginWalk();
  std::vector<Scalar> found;
  for (Scalar root : roots) Collect(root, only_loads, walk, found);
  return found;
}

Scalar WithOperands(Scalar x, absl::Span<const Scalar> operands) {
  switch (x->opcode) {
    case Opcode::kLoad: return Load(x.type(), x->immediate, operands.subspan(1), operands[0]);
    case Opcode::kCallIf:
      return CallIf(operands[0], x->immediate, operands.subspan(2), operands[1]);
    case Opcode::kFloorDiv: return FloorDiv(operands[0], x->immediate);
    case Opcode::kFloorMod: return FloorMod(operands[0], x->immediate);
    case Opcode::kSum: {
      Affine sum{.constant = x->immediate};
      for (size_t i = 0; i < operands.size(); ++i) sum.Add(operands[i], x->coefficients[i]);
      return FromAffine(x.graph(), std::move(sum));
    }
    case Opcode::kConvert:
      if (x.type() == ScalarType::kIndex) return AssumeIndex(operands[0], x->range);
      [[fallthrough]];
    default: return Apply(x->opcode, x.type(), operands);
  }
}

}  // namespace

std::vector<Scalar> Reachable(absl::Span<const Scalar> roots) { return Collect(roots, false); }
std::vector<Scalar> Loads(absl::Span<const Scalar> roots) { return Collect(roots, true); }

void Rewriter::Bind(Scalar from, Scalar to) { rewritten_[from] = to; }

void Rewriter::Bind(absl::Span<const Scalar> from, absl::Span<const Scalar> to) {
  for (size_t i = 0; i < from.size(); ++i) Bind(from[i], to[i]);
}

Scalar Rewriter::operator()(Scalar x) {
  if (IsConstant(x)) return x;
  if (auto found = rewritten_.find(x); found != rewritten_.end()) return found->second;
  const Scalar result = Rebuild(x);
  rewritten_.emplace(x, result);
  return result;
}

Scalars Rewriter::operator()(absl::Span<const Scalar> xs) {
  Scalars results;
  for (Scalar x : xs) results.push_back((*this)(x));
  return results;
}

Scalar Rewriter::Rebuild(Scalar x) {
  if (auto found = redirected_.find(x); found != redirected_.end()) return (*this)(found->second);
  if (x->opcode == Opcode::kSelect) {
    const Scalar condition = (*this)(x->operands[0]);
    if (IsConstant(condition)) return (*this)(x->operands[IsTrue(condition) ? 1 : 2]);
  }
  const Scalars operands = (*this)(x->operands);
  const Scalar rebuilt = operands == x->operands ? x : WithOperands(x, operands);
  const bool is_load = x->opcode == Opcode::kLoad && rebuilt->opcode == Opcode::kLoad;
  return is_load && on_load_ ? on_load_(rebuilt) : rebuilt;
}

Rewriter::LoadHook GuardLoads(Scalar guard) {
  return [guard](Scalar load) {
    return Load(load.type(), load->immediate, LoadIndex(load), LoadGuard(load) & guard);
  };
}

}  // namespace tenon
