// The instructions that move data among devices, or to and from the host.
#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/compiler/hlo/opcodes.h"
#include "core/compiler/hlo/schema.h"
#include "core/compiler/stablehlo/literal.h"

namespace tenon::hlo::proto {
namespace {

using namespace instruction_proto;

// Groups of different sizes are padded with -1.
Attribute ListedGroups(ReadState& state, const std::vector<Message>& groups) {
  std::vector<Dims> rows;
  int64_t width = 0;
  for (const Message& group : groups) {
    rows.push_back(group.Ints(groups_proto::kIds));
    width = std::max<int64_t>(width, std::ssize(rows.back()));
  }
  state.Spend(std::ssize(rows) * width);
  if (!state.ok()) return {};
  Dims ids;
  for (const Dims& row : rows) {
    ids.insert(ids.end(), row.begin(), row.end());
    ids.insert(ids.end(), width - row.size(), -1);
  }
  return IndexTensor(state, {std::ssize(rows), width}, ids);
}

Attribute IotaGroups(const Message& groups) {
  const Dims ids = TransposedIota(groups.state(), groups.Ints(groups_proto::kIotaDims),
                                  groups.Ints(groups_proto::kIotaOrder));
  const int64_t size = std::max<int64_t>(groups.Int(groups_proto::kSize), 1);
  return IndexTensor(groups.state(), {std::ssize(ids) / size, size}, ids);
}

absl::Status ReadGroups(Site& site) {
  const Message& instruction = site.instruction;
  if (instruction.Has(kMeshGroups)) {
    return Unimplemented("its replica groups are axes of a mesh; list them, or send StableHLO");
  }
  Attribute groups;
  if (instruction.Has(kIotaGroups)) {
    groups = IotaGroups(instruction.Child(kIotaGroups));
  } else if (instruction.Has(kDeviceList)) {
    groups =
        ListedGroups(site.state, instruction.Child(kDeviceList).Children(groups_proto::kGroups));
  } else {
    groups = ListedGroups(site.state, instruction.Children(kReplicaGroups));
  }
  site.op.attributes.Set("replica_groups", std::move(groups));
  return site.state.status();
}

}  // namespace

Translated Collective(Site& site) {
  TENON_RETURN_IF_ERROR(ReadGroups(site));
  return Plain(site);
}

Translated AllToAll(Site& site) {
  TENON_RETURN_IF_ERROR(ReadGroups(site));
  const int64_t count = site.op.attributes.Tensor("replica_groups").shape.dims[1];
  if (count == 0 || !site.instruction.Has(kDimensions)) {
    return Unimplemented("an all-to-all must split an axis, among replica groups that it lists");
  }
  site.op.attributes.Set("split_count", Attribute::Int(count));
  return Plain(site);
}

Translated Permute(Site& site) {
  Dims ids;
  for (const Message& pair : site.instruction.Children(kSourceTargetPairs)) {
    ids.insert(ids.end(), {pair.Int(groups_proto::kSource), pair.Int(groups_proto::kTarget)});
  }
  site.op.attributes.Set("source_target_pairs",
                         IndexTensor(site.state, {std::ssize(ids) / 2, 2}, ids));
  return Plain(site);
}

// A send or a recv gives (data, context, token). The whole transfer happens here, so the context
// is never read.
Translated StartTransfer(Site& site) {
  constexpr int kDeviceToHost = 2;
  constexpr int kHostToDevice = 3;
  const std::vector<Tree>& parts = site.shape.tree.elements;
  if (parts.size() != 3 || site.op.operands.empty()) {
    return Invalid("it must take a token, and give data, a context and a token");
  }
  const bool sends = site.op.kind == OpKind::kSend;
  site.op.attributes.Set("channel_type", Attribute::Int(sends ? kDeviceToHost : kHostToDevice));
  std::vector<Type> types;
  if (!sends) types.assign(site.shape.types.begin(), site.shape.types.begin() + parts[0].count);
  types.push_back(TokenType());

  Values leaves(site.op.operands.begin(), site.op.operands.end() - 1);
  const Values results = site.builder.Emit(std::move(site.op), types);
  leaves.insert(leaves.end(), results.begin(), results.end());
  TENON_ASSIGN_OR_RETURN(Literal zero, MakeLiteral({ElementType::kU32}, std::string(4, '\0')));
  leaves.insert(leaves.end() - 1, site.builder.EmitConstant(Attribute::Tensor(std::move(zero))));
  return leaves;
}

// A send-done gives the token, and a recv-done the data and the token.
Translated EndTransfer(Site& site) {
  Values& leaves = site.op.operands;
  if (leaves.size() < 2) return Invalid("its operand is not a send or a recv");
  leaves.erase(site.op.name() == "send_done" ? leaves.begin() : leaves.end() - 2, leaves.end() - 1);
  return std::move(leaves);
}

}  // namespace tenon::hlo::proto
