#include "core/compiler/partition/buckets.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "core/base/hash_table.h"
#include "core/compiler/partition/op_builder.h"
#include "core/compiler/partition/rule_builder.h"

namespace tenon::partition {
namespace {

// Sizes are in bytes, of the larger of a collective's operand and result. They are reasoned from
// links of 12.5 GB/s at 5 µs a message, on which a message costs as much as 64 KiB, not measured.
struct Kind {
  OpKind op;
  hlo::AttributeName axis;  // The attribute that names the axis that it splits or joins.
  int64_t packed_bytes;     // An array up to this size is copied in with others.
  int64_t member_bytes;     // One up to this size joins a bucket.
  int64_t bucket_bytes;
};

// Each array costs messages in proportion to the devices, so past so many, larger ones are packed.
constexpr int64_t kDevicesPerPackedSize = 8;

constexpr Kind kKinds[] = {
    // Gradients wait for the end of a step anyway, so large buckets cost little memory.
    {OpKind::kAllReduce, {}, 1 << 20, 64 << 20, 64 << 20},
    // These are there to save memory, which a bucket would take back.
    {OpKind::kAllGather, "all_gather_dim", 64 << 10, 64 << 10, 1 << 20},
    {OpKind::kReduceScatter, "scatter_dimension", 64 << 10, 64 << 10, 1 << 20},
};

// What the members of a bucket have in common.
struct Key {
  const Kind* kind;
  ElementType type;
  std::optional<OpKind> combiner;
  hlo::Attribute groups;
  bool has_channel;
  bool has_global_ids;
  int64_t operand_parts;  // A reduce-scatter's operand has a part for each member of a group,
  int64_t result_parts;   // as has an all-gather's result.

  bool operator==(const Key&) const = default;
};

struct Bucket {
  Key key;
  std::vector<hlo::Op> members;
  int64_t bytes = 0;
};

// Whether an op may have an effect, or be a collective, and so cannot wait.
bool KeepsItsPlace(const hlo::Op& op) {
  using enum OpKind;
  constexpr OpKind kCollectives[] = {kAllGather,        kAllReduce,           kAllToAll,
                                     kAsyncStart,       kCollectiveBroadcast, kCollectivePermute,
                                     kCollectiveReduce, kCrossReplicaSum,     kReduceScatter};
  constexpr OpKind kMayHaveEffects[] = {
      kCall,   kCase,    kComposite, kCustomCall,           kIf,
      kInfeed, kOutfeed, kRecv,      kSdyManualComputation, kSdyNamedComputation,
      kSend,   kWhile};
  return std::ranges::count(kCollectives, op.kind) > 0 ||
         std::ranges::count(kMayHaveEffects, op.kind) > 0;
}

bool UsesAny(const hlo::Op& op, const HashSet<ValueId>& values) {
  const auto is_among = [&](ValueId value) { return values.contains(value); };
  const auto uses_inside = [&](const hlo::Region& region) {
    return std::ranges::any_of(region.results, is_among) ||
           std::ranges::any_of(region.ops, [&](const hlo::Op& in) { return UsesAny(in, values); });
  };
  return std::ranges::any_of(op.operands, is_among) || std::ranges::any_of(op.regions, uses_inside);
}

// Rewrites one region.
class Bucketer {
 public:
  Bucketer(hlo::Function& function, std::vector<hlo::Op>& ops, int64_t devices)
      : function_(function), ops_(ops), emit_(function, ops), devices_(devices) {}

  void Run() {
    for (hlo::Op& op : std::exchange(ops_, {})) {
      for (hlo::Region& region : op.regions) Bucketer(function_, region.ops, devices_).Run();
      Take(std::move(op));
    }
    Flush();
  }

 private:
  int64_t Bytes(const hlo::Op& op) const {
    return std::max(ByteSize(emit_.ShapeOf(op.operands[0])),
                    ByteSize(emit_.ShapeOf(op.results[0])));
  }

  std::optional<Key> KeyOf(const hlo::Op& op) const {
    const Kind* kind = std::ranges::find(kKinds, op.kind, &Kind::op);
    if (kind == std::end(kKinds) || op.operands.size() != 1) return std::nullopt;
    const Shape operand = emit_.ShapeOf(op.operands[0]);
    const Shape result = emit_.ShapeOf(op.results[0]);
    if (operand.type != result.type || Bytes(op) == 0 || Bytes(op) > kind->member_bytes) return {};
    const hlo::Op* combiner = op.regions.empty() ? nullptr : OnlyOp(op.regions[0]);
    if (!op.regions.empty() &&
        (!combiner || combiner->operands != op.regions[0].arguments ||
         combiner->kind == OpKind::kCall || combiner->kind == OpKind::kCompare)) {
      return std::nullopt;
    }
    return Key{kind,
               operand.type,
               combiner != nullptr ? std::optional(combiner->kind) : std::nullopt,
               *op.attributes.Find("replica_groups"),
               op.attributes.Int("channel_id") > 0,
               op.attributes.Bool("use_global_device_ids"),
               CeilDiv(ByteSize(operand), ByteSize(result)),
               CeilDiv(ByteSize(result), ByteSize(operand))};
  }

  void Take(hlo::Op op) {
    const std::optional<Key> key = KeyOf(op);
    const bool must_wait = !buckets_.empty() && UsesAny(op, delayed_);
    // A large gather that overtook the waiting ops would hold its memory while they run.
    if ((must_wait && KeepsItsPlace(op)) || (!key && op.kind == OpKind::kAllGather)) Flush();
    if (key) return Join(*key, std::move(op));
    if (buckets_.empty()) return ops_.push_back(std::move(op));
    if (must_wait) delayed_.insert(op.results.begin(), op.results.end());
    recent_.push_back(std::move(op));
  }

  void Join(const Key& key, hlo::Op op) {
    auto bucket = std::ranges::find(buckets_, key, &Bucket::key);
    if (bucket != buckets_.end() && bucket->bytes + Bytes(op) > key.kind->bucket_bytes) {
      Flush();
      bucket = buckets_.end();
    }
    if (bucket == buckets_.end()) bucket = buckets_.insert(bucket, {key});
    for (hlo::Op& other : std::exchange(recent_, {})) {
      (UsesAny(other, delayed_) ? waiting_ : ops_).push_back(std::move(other));
    }
    delayed_.insert(op.results[0]);
    bucket->bytes += Bytes(op);
    bucket->members.push_back(std::move(op));
  }

  void Flush() {
    for (Bucket& bucket : std::exchange(buckets_, {})) Write(bucket);
    std::ranges::move(std::exchange(waiting_, {}), std::back_inserter(ops_));
    std::ranges::move(std::exchange(recent_, {}), std::back_inserter(ops_));
    delayed_.clear();
  }

  // The elements before and from the axis, in each of its `parts`.
  static Dims AroundAxis(const Dims& dims, int axis, int64_t parts) {
    const int64_t outer = Product(absl::MakeSpan(dims).first(axis));
    return {outer, parts, Product(dims) / outer / parts};
  }

  // A matrix with a row for each part of the axis.
  ValueId ToRows(ValueId value, int axis, int64_t parts) {
    const Dims dims = AroundAxis(emit_.ShapeOf(value).dims, axis, parts);
    if (parts > 1) value = emit_.Transpose(emit_.Reshape(value, dims), {1, 0, 2});
    return emit_.Reshape(value, {parts, dims[0] * dims[2]});
  }

  ValueId FromRows(ValueId rows, int axis, const Dims& whole) {
    const Dims dims = AroundAxis(whole, axis, emit_.Size(rows, 0));
    if (dims[1] > 1) {
      rows = emit_.Transpose(emit_.Reshape(rows, {dims[1], dims[0], dims[2]}), {1, 0, 2});
    }
    return emit_.Reshape(rows, whole);
  }

  // One op, whose last operand holds the small members side by side.
  void Write(Bucket& bucket) {
    if (bucket.members.size() == 1) return ops_.push_back(std::move(bucket.members[0]));
    const Key& key = bucket.key;
    const hlo::AttributeName axis = key.kind->axis;
    hlo::Op all = bucket.members[0];
    emit_.SetLocation(all.location);
    all.operands.clear();
    all.results.clear();
    if (!axis.empty()) all.attributes.Set(axis, hlo::Attribute::Int(0));
    std::vector<const hlo::Op*> packed;
    Values pieces;
    for (const hlo::Op& member : bucket.members) {
      if (Bytes(member) > key.kind->packed_bytes * CeilDiv(devices_, kDevicesPerPackedSize)) {
        all.operands.push_back(member.operands[0]);
        all.results.push_back(member.results[0]);
      } else {
        packed.push_back(&member);
        pieces.push_back(
            ToRows(member.operands[0], member.attributes.Int(axis), key.operand_parts));
      }
    }
    if (packed.empty()) return ops_.push_back(std::move(all));

    all.operands.push_back(emit_.Concatenate(pieces, 1));
    const Dims dims = {key.result_parts, emit_.Size(all.operands.back(), 1)};
    const ValueId rows = function_.AddValue(hlo::TensorType(key.type, dims));
    all.results.push_back(rows);
    ops_.push_back(std::move(all));
    Range columns;
    for (size_t i = 0; i < packed.size(); ++i) {
      const ValueId name = packed[i]->results[0];
      columns = {columns.end, columns.end + emit_.Size(pieces[i], 1)};
      const ValueId own = emit_.Slice(rows, 1, columns);
      emit_.Rename(FromRows(own, packed[i]->attributes.Int(axis), emit_.ShapeOf(name).dims), name);
    }
  }

  hlo::Function& function_;
  std::vector<hlo::Op>& ops_;
  OpBuilder emit_;
  const int64_t devices_;
  std::vector<Bucket> buckets_;
  HashSet<ValueId> delayed_;      // The buckets' results, and all that follows from them.
  std::vector<hlo::Op> waiting_;  // The ops before the latest member that need those.
  std::vector<hlo::Op> recent_;   // All the ops after it. Only another member reorders them.
};

}  // namespace

void BucketCollectives(hlo::Module& module, int64_t devices) {
  for (hlo::Function& function : module.functions) {
    Bucketer(function, function.body.ops, devices).Run();
  }
}

}  // namespace tenon::partition
