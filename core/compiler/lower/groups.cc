#include "core/compiler/lower/groups.h"

#include <numeric>
#include <set>

#include "core/base/status.h"
#include "core/compiler/stablehlo/literal.h"
#include "core/compiler/stablehlo/mesh.h"

namespace tenon::lower {
namespace {

using Groups = std::vector<Dims>;

// What an op's numbers mean. Each listed group stands for `copies` groups, `copy_stride` ranks
// apart, and each number in it for `run` consecutive ranks from `number * stride`.
struct Numbering {
  const char* unit;
  int64_t count;
  int64_t stride = 1;
  int64_t run = 1;
  int64_t copies = 1;
  int64_t copy_stride = 1;
};

Numbering NumberingOf(const hlo::Op& op, const Grid& grid) {
  const auto [replicas, partitions] = grid;
  if (op.attributes.Bool("use_global_device_ids")) return {"device", grid.size()};
  if (op.attributes.Int("channel_id") <= 0) {
    return {.unit = "replica", .count = replicas, .stride = partitions, .copies = partitions};
  }
  if (op.attributes.Has("use_global_device_ids")) {
    return {.unit = "replica", .count = replicas, .stride = partitions, .run = partitions};
  }
  return {.unit = "partition", .count = partitions, .copies = replicas, .copy_stride = partitions};
}

Groups ToRanks(const Groups& listed, const Numbering& numbering) {
  Groups groups;
  for (const Dims& numbers : listed) {
    for (int64_t copy = 0; copy < numbering.copies; ++copy) {
      Dims& group = groups.emplace_back();
      for (int64_t i = 0; i < numbering.run; ++i) {
        for (const int64_t number : numbers) {
          group.push_back(number * numbering.stride + copy * numbering.copy_stride + i);
        }
      }
    }
  }
  return groups;
}

// Groups are padded with -1.
absl::StatusOr<Groups> ReadMatrix(const hlo::Literal& matrix, const Numbering& numbering) {
  Groups rows;
  if (Product(matrix.shape.dims) == 0) return rows;
  if (matrix.shape.dims[0] > numbering.count || matrix.shape.dims[1] > numbering.count + 1) {
    return Invalid("it names more than the %d %ss that the program is compiled for",
                   numbering.count, numbering.unit);
  }
  for (int64_t row = 0; row < matrix.shape.dims[0]; ++row) {
    Dims numbers;
    for (int64_t column = 0; column < matrix.shape.dims[1]; ++column) {
      const int64_t number = hlo::ElementBits(matrix, row * matrix.shape.dims[1] + column);
      if (number < -1 || number >= numbering.count) {
        return Invalid("it names %s %d, and the program is compiled for %d", numbering.unit, number,
                       numbering.count);
      }
      if (number != -1) numbers.push_back(number);
    }
    if (!numbers.empty()) rows.push_back(std::move(numbers));
  }
  return rows;
}

absl::StatusOr<Groups> ReadPairs(const hlo::Op& op, const Numbering& numbering) {
  TENON_ASSIGN_OR_RETURN(Groups pairs,
                         ReadMatrix(op.attributes.Tensor("source_target_pairs"), numbering));
  std::set<int64_t> sources;
  std::set<int64_t> targets;
  for (const Dims& pair : pairs) {
    if (pair.size() != 2 || !sources.insert(pair[0]).second || !targets.insert(pair[1]).second) {
      return Invalid("each %s may be the source of one pair, and the target of one",
                     numbering.unit);
    }
  }
  return pairs;
}

absl::StatusOr<Groups> ReadListed(const hlo::Module& module, const hlo::Op& op,
                                  const Numbering& numbering) {
  if (op.kind == OpKind::kCollectivePermute) return ReadPairs(op, numbering);
  const hlo::Attribute& listed = *op.attributes.Find("replica_groups");
  if (const auto* axes = listed.As<hlo::Attributes>()) {
    return hlo::GroupsAlongAxes(module, *axes, numbering.count);
  }
  TENON_ASSIGN_OR_RETURN(Groups groups, ReadMatrix(*listed.As<hlo::Literal>(), numbering));
  if (groups.empty()) {
    Dims& all = groups.emplace_back(numbering.count);
    std::iota(all.begin(), all.end(), 0);
  }
  std::set<int64_t> seen;
  for (const Dims& group : groups) {
    for (const int64_t number : group) {
      if (!seen.insert(number).second)
        return Invalid("it names %s %d twice", numbering.unit, number);
    }
  }
  if (seen.size() < numbering.count && op.kind != OpKind::kCollectiveBroadcast) {
    return Invalid("its groups hold %d of the %d %ss; expected all", seen.size(), numbering.count,
                   numbering.unit);
  }
  return groups;
}

}  // namespace

absl::StatusOr<Groups> ReadGroups(const hlo::Module& module, const hlo::Op& op, const Grid& grid) {
  const Numbering numbering = NumberingOf(op, grid);
  TENON_ASSIGN_OR_RETURN(const Groups listed, ReadListed(module, op, numbering));
  return ToRanks(listed, numbering);
}

}  // namespace tenon::lower
