#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/base/limits.h"
#include "core/compiler/stablehlo/checks/checks.h"

namespace tenon::hlo {
namespace {

bool IsWholeNumberOf(int64_t whole, int64_t part) {
  return part == 0 ? whole == 0 : whole >= part && whole % part == 0;
}

// The groups are a matrix of device numbers, or axes of a mesh. There is a result for each operand,
// but for a last one that may hold the root for each.
absl::Status CheckCollective(const OpView& op) {
  const Attribute& groups = *op.attributes().Find("replica_groups");
  const auto* matrix = groups.As<Literal>();
  if (matrix != nullptr ? matrix->shape.type != ElementType::kI64 || matrix->shape.rank() != 2
                        : groups.As<Attributes>() == nullptr) {
    return op.Wrong("replica_groups", "a matrix of i64, or axes of a mesh");
  }
  const bool has_root = op.attributes().Bool("has_dynamic_root");
  const int count = op.result_count();
  TENON_RETURN_IF_ERROR(op.ExpectCounts(count + (has_root ? 1 : 0), count));
  return has_root ? op.ExpectOperand(count, {ElementType::kI32, {count}}) : absl::OkStatus();
}

// Whether `whole` is several of `part` laid end to end along the axis that `name` gives.
absl::Status CheckParts(const OpView& op, AttributeName name, const Shape& whole,
                        const Shape& part) {
  TENON_RETURN_IF_ERROR(op.ExpectAxis(name, std::min(whole.rank(), part.rank())));
  const int64_t axis = op.Int(name);
  Dims joined = part.dims;
  joined[axis] = whole.dims[axis];
  if (joined == whole.dims && IsWholeNumberOf(whole.dims[axis], part.dims[axis])) {
    return absl::OkStatus();
  }
  return Invalid("%s does not split along axis %d into parts of %s", ToString(whole), axis,
                 ToString(part));
}

bool IsShardOf(const Type& shard, const Type& whole) {
  if (shard.kind != Type::Kind::kTensor || whole.kind != Type::Kind::kTensor) return shard == whole;
  return shard.shape.type == whole.shape.type &&
         std::ranges::equal(whole.shape.dims, shard.shape.dims, IsWholeNumberOf);
}

absl::Status CheckShards(const OpView& op, AttributeName shardings,
                         const std::vector<ValueId>& inside, const std::vector<ValueId>& outside) {
  if (op.attributes().List(shardings).size() != outside.size()) {
    return op.Wrong(shardings, absl::StrCat(outside.size(), " shardings"));
  }
  const std::vector<Type> shards = TypesOf(op.function(), inside);
  const std::vector<Type> wholes = TypesOf(op.function(), outside);
  if (std::ranges::equal(shards, wholes, IsShardOf)) return absl::OkStatus();
  return Invalid("its region has %s; expected shards of %s", ToString(shards), ToString(wholes));
}

}  // namespace

absl::Status CheckDeviceId(const OpView& op) { return op.ExpectResult({ElementType::kU32}); }

absl::Status CheckAllGather(const OpView& op) {
  TENON_RETURN_IF_ERROR(CheckCollective(op));
  for (int i = 0; i < op.result_count(); ++i) {
    TENON_RETURN_IF_ERROR(CheckParts(op, "all_gather_dim", op.result(i), op.operand(i)));
    TENON_RETURN_IF_ERROR(op.ExpectResult(i, {op.operand(i).type, op.result(i).dims}));
  }
  return absl::OkStatus();
}

absl::Status CheckAllReduce(const OpView& op) {
  TENON_RETURN_IF_ERROR(CheckCollective(op));
  for (int i = 0; i < op.result_count(); ++i) {
    TENON_ASSIGN_OR_RETURN(const std::vector<ElementType> used,
                           op.ExpectCombiner(0, {op.operand(i).type}));
    TENON_RETURN_IF_ERROR(op.ExpectResult(i, {used[0], op.operand(i).dims}));
  }
  return absl::OkStatus();
}

absl::Status CheckAllToAll(const OpView& op) {
  TENON_RETURN_IF_ERROR(CheckCollective(op));
  TENON_RETURN_IF_ERROR(op.ExpectRange("split_count", 1, INT32_MAX));
  const int64_t count = op.Int("split_count");
  for (int i = 0; i < op.result_count(); ++i) {
    Shape shape = op.operand(i);
    TENON_RETURN_IF_ERROR(op.ExpectAxis("split_dimension", shape.rank()));
    TENON_RETURN_IF_ERROR(op.ExpectAxis("concat_dimension", shape.rank()));
    int64_t& split = shape.dims[op.Int("split_dimension")];
    if (split % count != 0) return op.Wrong("split_count", absl::StrCat("a divisor of ", split));
    split /= count;
    int64_t& joined = shape.dims[op.Int("concat_dimension")];
    if (joined > kMaxTensorBytes / count)
      return Invalid("result %d is too large for any memory", i);
    joined *= count;
    TENON_RETURN_IF_ERROR(op.ExpectResult(i, shape));
  }
  return absl::OkStatus();
}

absl::Status CheckPlainCollective(const OpView& op) {
  TENON_RETURN_IF_ERROR(CheckCollective(op));
  for (int i = 0; i < op.result_count(); ++i) {
    TENON_RETURN_IF_ERROR(op.ExpectResult(i, op.operand(i)));
  }
  return absl::OkStatus();
}

absl::Status CheckCollectivePermute(const OpView& op) {
  const Shape& pairs = op.attributes().Tensor("source_target_pairs").shape;
  if (pairs.type != ElementType::kI64 || pairs.rank() != 2 || pairs.dims[1] != 2) {
    return op.Wrong("source_target_pairs", "a matrix of i64 with two columns");
  }
  return CheckSameTypes(op);
}

absl::Status CheckReduceScatter(const OpView& op) {
  TENON_RETURN_IF_ERROR(CheckCollective(op));
  TENON_RETURN_IF_ERROR(CheckParts(op, "scatter_dimension", op.operand(0), op.result()));
  return CheckCombinedResults(op, {op.operand(0).type}, op.result().dims);
}

absl::Status CheckAsyncStart(const OpView& op) {
  const Type& future = op.result_type(0);
  if (future.kind != Type::Kind::kFuture) return op.WrongResult(0, "a future");
  // The region may use the operands directly, and take no arguments.
  const bool takes_operands = !op.op().regions[0].arguments.empty();
  return op.ExpectRegion(
      0, takes_operands ? TypesOf(op.function(), op.op().operands) : std::vector<Type>(),
      future.elements);
}

absl::Status CheckAsyncDone(const OpView& op) {
  const Type& future = op.operand_type(0);
  if (future.kind != Type::Kind::kFuture) return op.WrongOperand(0, "a future");
  return CheckValueTypes(op.function(), op.op().results, future.elements, "its results are");
}

absl::Status CheckManualComputation(const OpView& op) {
  const Region& body = op.op().regions[0];
  TENON_RETURN_IF_ERROR(CheckShards(op, "in_shardings", body.arguments, op.op().operands));
  return CheckShards(op, "out_shardings", body.results, op.op().results);
}

}  // namespace tenon::hlo
