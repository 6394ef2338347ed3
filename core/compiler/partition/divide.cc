#include "core/compiler/partition/divide.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/compiler/partition/reshard.h"

namespace tenon::partition {
namespace {

using enum Factor::Kind;

// An op with many operands tries only so many of them as the one to follow.
constexpr size_t kMaxLeaders = 8;

// Clears each factor that some array could not show, as one before it in an axis is undivided.
void KeepExpressible(const Rule& rule, Assignment& assignment) {
  for (Assignment before; before != assignment;) {
    before = assignment;
    for (const Rule::Array& array : rule.arrays) {
      for (const AxisFactors& axis : array.axes) {
        for (size_t i = 1; i < axis.size(); ++i) {
          if (SizeOf(assignment[axis[i - 1]]) < rule.factors[axis[i - 1]].size)
            assignment[axis[i]].clear();
        }
      }
    }
  }
}

// Follows the leader's sharding as far as it can, then the results', then the operands'. Factors of
// the kinds in `undivided` get no digits.
Assignment Assign(Rule rule, const Rule::Array& leader, const std::vector<Sharding>& shardings,
                  std::initializer_list<Factor::Kind> undivided) {
  for (Factor& factor : rule.factors) {
    if (std::ranges::count(undivided, factor.kind) > 0) factor.size = factor.most_parts = 1;
  }
  Assignment assignment(rule.factors.size());
  Absorb(rule, leader, shardings[leader.value], assignment);
  Absorb(rule, rule.arrays.back(), shardings[rule.arrays.back().value], assignment);
  for (const Rule::Array& array : rule.arrays)
    Absorb(rule, array, shardings[array.value], assignment);
  KeepExpressible(rule, assignment);
  return assignment;
}

Digits AllOf(const Assignment& assignment) {
  return std::accumulate(assignment.begin(), assignment.end(), Digits(), Concatenate);
}

// Gives the leader's digits that have no factor to one of its parallel axes, so that an all-to-all
// takes the place of an all-gather. Returns whether there were any, and all found room.
bool Relocate(const Rule& rule, const Rule::Array& leader, const Sharding& sharding,
              Assignment& assignment) {
  const Digits taken = AllOf(assignment);
  const Digits left = Without(AllOf(sharding.axes), taken);
  const auto clashes = [&](const Digit& digit) { return Clashes(digit, taken); };
  if (left.empty() || std::ranges::any_of(left, clashes)) return false;
  for (const AxisFactors& axis : leader.axes) {
    if (axis.empty()) continue;
    const Factor& factor = rule.factors[axis[0]];
    const Digits digits = Concatenate(assignment[axis[0]], left);
    if (factor.kind != kParallel || factor.size == 0 || factor.size % SizeOf(digits) != 0) continue;
    assignment[axis[0]] = digits;
    KeepExpressible(rule, assignment);
    return true;
  }
  return false;
}

// The ways worth trying that follow `leader`.
std::vector<Assignment> Candidates(const Rule& rule, const Rule::Array& leader,
                                   const std::vector<Sharding>& shardings) {
  std::vector<Assignment> candidates = {Assign(rule, leader, shardings, {kWhole})};
  const auto is_plain = [](const Factor& f) { return f.kind == kParallel || f.kind == kReduced; };
  if (std::ranges::all_of(rule.factors, is_plain)) return candidates;
  candidates.push_back(Assign(rule, leader, shardings, {kWhole, kIndexed, kJoined}));
  Assignment plain = Assign(rule, leader, shardings, {kWhole, kIndexed, kJoined, kShifted});
  if (Relocate(rule, leader, shardings[leader.value], plain)) candidates.push_back(plain);
  return candidates;
}

// How the op takes or gives an array that is held as `own`.
Sharding ShardingInOp(const Rule& rule, const Rule::Array& array, const Assignment& assignment,
                      const Sharding& own) {
  Sharding sharding = ShardingOf(rule, array, assignment);
  for (const int64_t axis : array.whole_axes) sharding.axes[axis].clear();
  const auto is_used = [&](const Digit& digit) { return Clashes(digit, own.Used()); };
  for (const int64_t axis : array.fetched_axes) {
    Digits& digits = sharding.axes[axis];
    if (own.axes[axis].empty() && std::ranges::none_of(digits, is_used)) digits.clear();
  }
  return sharding;
}

// A linear op works on the addends that its result is to have, and a sum on those of both terms.
Digits PassedAddends(const hlo::Op& op, const Rule& rule, const Assignment& assignment,
                     const std::vector<Sharding>& shardings) {
  Digits passed;
  if (!rule.is_linear || op.results.empty()) return passed;
  const Digits& first = shardings[op.operands[0]].addends;
  const bool adds_addends =
      op.kind == OpKind::kAdd && !first.empty() && first == shardings[op.operands[1]].addends;
  for (const Digit& digit : adds_addends ? first : shardings[op.results[0]].addends) {
    const auto clashes = [&](const Digits& digits) { return Clashes(digit, digits); };
    if (std::ranges::none_of(assignment, clashes)) passed.push_back(digit);
  }
  return passed;
}

Division DivideAs(const hlo::Op& op, const Rule& rule, const Assignment& assignment,
                  const std::vector<Sharding>& shardings) {
  Digits reduced;
  for (size_t i = 0; i < assignment.size(); ++i) {
    const Factor::Kind kind = rule.factors[i].kind;
    if (kind == kReduced || kind == kIndexed) reduced = Concatenate(reduced, assignment[i]);
  }
  const bool is_sum = rule.combiner == OpKind::kAdd;
  const Digits passed = PassedAddends(op, rule, assignment, shardings);
  Division division{.combined = is_sum ? Digits() : reduced};
  for (size_t i = 0; i < rule.arrays.size(); ++i) {
    const bool is_result = i >= op.operands.size();
    const Rule::Array& array = rule.arrays[i];
    Sharding sharding = ShardingInOp(rule, array, assignment, shardings[array.value]);
    const bool is_index = !is_result && rule.first_index && i >= *rule.first_index;
    if (!is_index) sharding.addends = passed;
    if (is_sum && (is_result || i == rule.start)) sharding.addends = Concatenate(passed, reduced);
    (is_result ? division.results : division.operands).push_back(std::move(sharding));
  }
  return division;
}

// What a device receives within the op.
double BytesExchanged(const hlo::Function& function, const Rule& rule, const Assignment& assignment,
                      const Division& division) {
  double largest_bytes = 0;
  for (const Rule::Array& array : rule.arrays) {
    largest_bytes =
        std::max<double>(largest_bytes, ByteSize(function.value_types[array.value].shape));
  }
  Digits divided;  // In some operand.
  for (const Sharding& operand : division.operands) {
    divided = Concatenate(divided, AllOf(operand.axes));
  }
  const double all_parts = SizeOf(AllOf(assignment));
  double bytes = 0;
  for (size_t i = 0; i < assignment.size(); ++i) {
    if (assignment[i].empty() || !Clashes(assignment[i][0], divided)) continue;
    const Factor& factor = rule.factors[i];
    const double parts = SizeOf(assignment[i]);
    const double other_parts = all_parts / parts;
    // However far an array is shifted, a device receives no more than a tile.
    const double received = factor.kind == kJoined ? factor.bytes * (parts - 1)
                                                   : std::min(factor.bytes, largest_bytes / parts);
    bytes += received / other_parts;
  }
  return bytes;
}

double BytesResharded(const hlo::Function& function, const hlo::Op& op, const Division& division,
                      const std::vector<Sharding>& shardings) {
  const auto bytes = [&](hlo::ValueId value) {
    return ByteSize(function.value_types[value].shape);
  };
  double moved = 0;
  for (size_t i = 0; i < op.operands.size(); ++i) {
    moved += bytes(op.operands[i]) * ReshardCost(shardings[op.operands[i]], division.operands[i]);
  }
  for (size_t i = 0; i < op.results.size(); ++i) {
    Sharding computed = division.results[i];
    computed.addends = Concatenate(computed.addends, division.combined);
    moved += bytes(op.results[i]) * ReshardCost(computed, shardings[op.results[i]]);
  }
  return moved;
}

}  // namespace

Division Divide(const hlo::Function& function, const hlo::Op& op, const Rule& rule,
                const std::vector<Sharding>& shardings) {
  Division best = Undivided(function, op);
  double least = std::numeric_limits<double>::infinity();
  for (size_t tried = 0; tried < std::min(rule.arrays.size(), kMaxLeaders) && least > 0; ++tried) {
    const Rule::Array& leader = tried == 0 ? rule.arrays.back() : rule.arrays[tried - 1];
    for (const Assignment& assignment : Candidates(rule, leader, shardings)) {
      Division division = DivideAs(op, rule, assignment, shardings);
      const double moved = BytesResharded(function, op, division, shardings) +
                           BytesExchanged(function, rule, assignment, division);
      if (moved >= least) continue;
      least = moved;
      best = std::move(division);
    }
  }
  return best;
}

Division Undivided(const hlo::Function& function, const hlo::Op& op) {
  const auto whole = [&](hlo::ValueId value) {
    return Sharding{std::vector<Digits>(function.value_types[value].shape.rank())};
  };
  Division division;
  std::ranges::transform(op.operands, std::back_inserter(division.operands), whole);
  std::ranges::transform(op.results, std::back_inserter(division.results), whole);
  return division;
}

}  // namespace tenon::partition
