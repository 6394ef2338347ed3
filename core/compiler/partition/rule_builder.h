// Assembles the Rule of one op.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "core/compiler/partition/rule.h"

namespace tenon::partition {

// A halo exchange takes a round of messages for each device that one sends to or receives from. An
// op whose sizes would need more rounds than about this is divided in another way.
inline constexpr int64_t kMaxRounds = 8;

bool Has(const Dims& axes, int64_t axis);
// The axes below `rank` that are in neither list.
Dims Others(int rank, const Dims& first, const Dims& second = {});

// The op, if the region only applies one to its two arguments; or null.
const hlo::Op* OnlyOp(const hlo::Region& region);

struct ArrayAxis {
  int array;
  int64_t axis;
};

class RuleBuilder {
 public:
  RuleBuilder(const hlo::Function& function, const hlo::Op& op);

  int result() const { return op.operands.size(); }
  const Shape& shape(int array) const;
  const Dims& dims(int array) const { return shape(array).dims; }
  int rank(int array) const { return dims(array).size(); }
  Dims Ints(hlo::AttributeName name) const { return op.attributes.Ints(name); }
  int64_t Int(hlo::AttributeName name) const { return op.attributes.Int(name); }
  // Of the elements at one position along the axis.
  double SlabBytes(ArrayAxis axis) const;

  // Gives the axes a factor, as large as they all allow unless `size` says otherwise. The result is
  // valid until the next factor is made.
  Factor& Tie(const std::vector<ArrayAxis>& axes, Factor::Kind kind = Factor::Kind::kParallel,
              int64_t size = 0);
  // Ties the same axis of all the arrays that have it. It is whole unless it is untouched, and of
  // one size.
  void TieAlike(absl::FunctionRef<bool(int axis)> is_untouched);
  // All the arrays that have the axis.
  std::vector<ArrayAxis> Alike(int axis) const;

  // Ties axes of any sizes, of which each of `sources` is read through a halo exchange. `halo` is
  // how many positions apart the elements are that meet, at most.
  Factor& TieShifted(const std::vector<ArrayAxis>& sources, const std::vector<ArrayAxis>& others,
                     int64_t halo);

  // Whether the op's region is one op whose partial results can be combined by the same op.
  bool TakeCombiner(int start);

  // Lets each factor that is all of its axes have padding.
  Rule Finish();

  const hlo::Op& op;
  Rule rule;

 private:
  const hlo::Function& function_;
};

}  // namespace tenon::partition
