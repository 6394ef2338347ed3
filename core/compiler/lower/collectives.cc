// Collectives. The ordinary ones may go to a library. In an ordered one, devices only exchange
// bytes, and what a reduction computes is compiled like any other fold, in the order of the group.
// So every combiner works, and the bits do not depend on where the devices are.
#include "core/compiler/lower/collectives.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "core/compiler/lower/groups.h"
#include "core/compiler/lower/ops.h"
#include "core/compiler/partition/fingerprint.h"
#include "core/compiler/partition/rule_builder.h"
#include "core/plan/external_call.h"

namespace tenon::lower {
namespace {

using Kind = Exchange::Kind;
using Reduction = Exchange::Reduction;

// Up to this many bytes gathered on a device, a second exchange costs more than it saves.
constexpr int64_t kMaxGatheredBytes = 64 << 10;
// In a larger group, the members are folded by a loop.
constexpr int64_t kMaxUnrolledMembers = 8;

Grid GridOf(const Site& site) {
  const hlo::Attributes& attributes = site.scope.program().module.attributes;
  return {std::max<int64_t>(1, attributes.Int("mhlo.num_replicas")),
          std::max<int64_t>(1, attributes.Int("mhlo.num_partitions"))};
}

// This device's rank in the grid.
Scalar Rank(const Site& site) {
  ArrayBuilder& arrays = site.arrays;
  const int64_t devices = GridOf(site).size();
  if (devices == 1) return arrays.scalars().Index(0);
  const Shape shape{ElementType::kI32};
  ExternalCall call{.target = "rank", .origin = Describe(site.op), .results = {shape}};
  const Tensors rank = arrays.graph().External({std::make_shared<ExternalCall>(call), {{}}}, {},
                                               {ArrayBuilder::PackedType(shape)});
  return arrays.LoadIndex({shape, rank}, {}, 0, devices - 1);
}

Dims Prepend(int64_t size, Dims dims) {
  dims.insert(dims.begin(), size);
  return dims;
}

// The axes of an array of `rank`, with the one at `from` moved to `to`.
Dims Moving(int rank, int64_t from, int64_t to) {
  Dims order;
  for (int axis = 0; axis < rank; ++axis) {
    if (axis != from) order.push_back(axis);
  }
  order.insert(order.begin() + to, from);
  return order;
}

// The libraries' name for a combiner, if they all have it for `type`. Their extremes of floats drop
// NaNs.
std::optional<Reduction> LibraryReduction(const hlo::Op& op, ElementType type) {
  using enum ElementType;
  constexpr ElementType kTypes[] = {kI8, kI32, kI64, kU8, kU32, kU64, kBF16, kF16, kF32, kF64};
  if (std::ranges::count(kTypes, type) == 0) return std::nullopt;
  if (op.regions.empty()) return Reduction::kSum;
  const hlo::Op* combiner = partition::OnlyOp(op.regions[0]);
  if (combiner == nullptr) return std::nullopt;
  if (combiner->kind == OpKind::kAdd) return Reduction::kSum;
  if (combiner->kind == OpKind::kMinimum && IsInteger(type)) return Reduction::kMinimum;
  if (combiner->kind == OpKind::kMaximum && IsInteger(type)) return Reduction::kMaximum;
  return std::nullopt;
}

class Collective {
 public:
  Collective(const Site& site, std::vector<Dims> groups)
      : site_(site), arrays_(site.arrays), groups_(std::move(groups)) {
    for (const Dims& group : groups_) {
      width_ = std::max<int64_t>(width_, group.size());
      is_ragged_ |= group.size() != groups_[0].size();
    }
  }

  Lowered AllGather() {
    const Kind kind = SuitsLibrary() ? Kind::kAllGather : Kind::kGather;
    Arrays results = Gather(site_.operands, kind);
    for (int i = 0; i < results.size(); ++i) {
      results[i] = Join(results[i], site_.Int("all_gather_dim"));
    }
    return Checked(results);
  }

  Lowered AllToAll() {
    if (site_.Int("split_count") != width_) return WrongShapes();
    Arrays pieces;
    for (const Array& operand : site_.operands) {
      pieces.push_back(Split(operand, site_.Int("split_dimension")));
    }
    Arrays results = Deal(pieces);
    for (Array& result : results) result = Join(result, site_.Int("concat_dimension"));
    return Checked(results);
  }

  Lowered ReduceScatter() {
    const int64_t axis = site_.Int("scatter_dimension");
    if (site_.operands[0].dims()[axis] % width_ != 0) return WrongShapes();
    const Array pieces = Split(site_.operands[0], axis);
    if (const auto reduction = ReductionForLibrary(); reduction && settings().library_scatters) {
      const Shape piece{site_.results[0].type, {pieces.dims().begin() + 1, pieces.dims().end()}};
      return Checked(Move({Kind::kReduceScatter, groups_, *reduction},
                          {arrays_.Convert(pieces, piece.type)}, {piece}));
    }
    TENON_ASSIGN_OR_RETURN(const Array result, Fold(Deal({pieces})[0], site_.results[0].type));
    return Checked({result});
  }

  Lowered AllReduce() {
    Arrays operands = Data();
    if (const auto reduction = ReductionForLibrary()) {
      for (Array& operand : operands) operand = arrays_.Convert(operand, site_.results[0].type);
      return Move({Kind::kAllReduce, groups_, *reduction}, operands, ShapesOf(operands));
    }
    int64_t bytes = 0;
    for (const Array& operand : operands) bytes += ByteSize(operand.shape);
    if (width_ <= 2 || is_ragged_ || bytes <= kMaxGatheredBytes / width_) {
      return FoldEach(Gather(operands));
    }
    Arrays pieces;
    for (const Array& operand : operands) pieces.push_back(SplitFlat(operand));
    TENON_ASSIGN_OR_RETURN(const Arrays folded, FoldEach(Deal(pieces)));
    Arrays results = Gather(folded);
    for (int i = 0; i < results.size(); ++i) {
      const Dims& dims = operands[i].dims();
      const Array flat = arrays_.Slice(Join(results[i], 0), arrays_.Origin(1), {Product(dims)});
      results[i] = arrays_.Reshape(flat, dims);
    }
    return results;
  }

  Lowered ReduceToRoot() {
    TENON_ASSIGN_OR_RETURN(Arrays results, AllReduce());
    const Scalar position = OwnEntry([](const Dims&, int64_t member) { return member; });
    for (int i = 0; i < results.size(); ++i) {
      results[i] = ZerosUnless(Eq(position, Root(i)), results[i]);
    }
    return results;
  }

  Lowered Broadcast() {
    const Scalar is_member = Gt(OwnSize(), 0);
    const bool is_dynamic = site_.op.attributes.Bool("has_dynamic_root");
    Arrays results = is_dynamic ? Gather(Data()) : Pass();
    for (int i = 0; i < results.size(); ++i) {
      if (is_dynamic) results[i] = arrays_.Layer(results[i], 0, Root(i));
      results[i] = ZerosUnless(is_member, results[i]);
    }
    return results;
  }

  Lowered Permute() {
    const Scalar has_source = OwnEntry([](const Dims&, int64_t member) { return member; });
    return Arrays{ZerosUnless(Gt(has_source, 0), Pass()[0])};
  }

  // Each sender first tells its receivers where their rows go and how many they are, so the two
  // sides agree whatever the sixth operand, which repeats the counts, says.
  Lowered RaggedAllToAll() {
    const Arrays& operands = site_.operands;
    if (is_ragged_ || operands[2].dims()[0] % width_ != 0) return WrongShapes();
    const auto table = [&](int i) {
      return Split(arrays_.Convert(operands[i], ElementType::kI64), 0);
    };
    const Array counts = table(3);
    const Arrays arriving = Deal({table(4), counts});
    ExternalCall call{.target = "ragged_all_to_all"};
    if (width_ > 1) call.exchange = Exchange{Kind::kDeal, groups_};
    return Call(std::move(call),
                {operands[0], operands[1], table(2), counts, arriving[0], arriving[1]},
                site_.results, {1});
  }

 private:
  Arrays Data() const { return {site_.operands.begin(), site_.operands.begin() + Results()}; }
  int Results() const { return site_.results.size(); }
  const CollectiveSettings& settings() const { return site_.scope.program().collectives; }
  bool SuitsLibrary() const { return settings().library_reduces && !is_ragged_; }

  std::optional<Reduction> ReductionForLibrary() const {
    if (!SuitsLibrary() || site_.results.empty()) return std::nullopt;
    const ElementType type = site_.results[0].type;
    if (std::ranges::count(site_.results, type, &Shape::type) != Results()) return std::nullopt;
    return LibraryReduction(site_.op, type);
  }

  // The position in the group of the root for result `i`.
  Scalar Root(int i) {
    if (!site_.op.attributes.Bool("has_dynamic_root")) return arrays_.scalars().Index(0);
    return arrays_.LoadIndex(site_.operands.back(), {arrays_.scalars().Index(i)}, 0, width_ - 1);
  }

  // The greatest `entry(group, position)` over the places of this device; 0 if it has none.
  Scalar OwnEntry(absl::FunctionRef<int64_t(const Dims&, int64_t)> entry) {
    std::vector<int32_t> table(GridOf(site_).size());
    for (const Dims& group : groups_) {
      for (int64_t member = 0; member < group.size(); ++member) {
        table[group[member]] = std::max<int32_t>(table[group[member]], entry(group, member));
      }
    }
    const auto [least, most] = std::ranges::minmax(table);
    if (least == most) return arrays_.scalars().Index(least);
    const Shape shape{ElementType::kI32, {std::ssize(table)}};
    auto bytes =
        std::make_shared<std::string>(reinterpret_cast<char*>(table.data()), ByteSize(shape));
    const TensorId constant = arrays_.graph().Constant(ArrayBuilder::PackedType(shape), bytes);
    return arrays_.LoadIndex({shape, {constant}}, {Rank(site_)}, least, most);
  }

  Scalar OwnSize() {
    return OwnEntry([](const Dims& group, int64_t) { return std::ssize(group); });
  }

  Array ZerosUnless(Scalar condition, const Array& array) {
    return arrays_.Map(array.shape, [&](const Index& index) {
      return Choose(condition, arrays_.Load(array, index, condition), arrays_.Zero(array.type()));
    });
  }

  // Cuts an axis into a piece for each member, and stacks those along a new first axis.
  Array Split(const Array& array, int64_t axis) {
    Dims dims = array.dims();
    dims[axis] /= width_;
    dims.insert(dims.begin() + axis, width_);
    return arrays_.Transpose(arrays_.Reshape(array, dims), Moving(dims.size(), axis, 0));
  }

  // The same for all the elements in a row, which is padded to divide evenly.
  Array SplitFlat(const Array& array) {
    const int64_t size = Product(array.dims());
    const Array flat = arrays_.Reshape(array, {size});
    if (size % width_ == 0) return Split(flat, 0);
    const Array padded = arrays_.Map({array.type(), {RoundUp(size, width_)}}, [&](const Index& at) {
      const Scalar inside = InBounds(at[0], size);
      return Choose(inside, arrays_.Load(flat, at, inside), arrays_.Zero(array.type()));
    });
    return Split(padded, 0);
  }

  // Undoes Split.
  Array Join(const Array& stack, int64_t axis) {
    Dims dims(stack.dims().begin() + 1, stack.dims().end());
    dims[axis] *= width_;
    return arrays_.Reshape(arrays_.Transpose(stack, Moving(stack.rank(), 0, axis)), dims);
  }

  Lowered FoldEach(Arrays stacks) {
    for (int i = 0; i < stacks.size(); ++i) {
      TENON_ASSIGN_OR_RETURN(stacks[i], Fold(stacks[i], site_.results[i].type));
    }
    return stacks;
  }

  // Combines the layers that this device's group has filled.
  absl::StatusOr<Array> Fold(const Array& stack, ElementType type) {
    const Array layers = arrays_.Convert(stack, type);
    const Scalar size = OwnSize();
    const auto layer = [&](Scalar number) { return arrays_.Layer(layers, 0, number); };
    Array total = layer(arrays_.scalars().Index(0));
    if (width_ > kMaxUnrolledMembers) return FoldInLoop(layers, total.shape, size);
    for (int64_t member = 1; member < width_; ++member) {
      const Array next = layer(arrays_.scalars().Index(member));
      absl::Status status;
      total = arrays_.Map(total.shape, [&](const Index& index) {
        const Stored so_far = arrays_.Load(total, index);
        const absl::StatusOr<Stored> sum = Combine(so_far, arrays_.Load(next, index));
        status.Update(sum.status());
        return Choose(Gt(size, member), sum.value_or(so_far), so_far);
      });
      TENON_RETURN_IF_ERROR(status);
    }
    return total;
  }

  // A combiner has no known identity, so each value comes with a flag that says it is one.
  absl::StatusOr<Array> FoldInLoop(const Array& layers, const Shape& shape, Scalar size) {
    ScalarGraph& scalars = arrays_.scalars();
    const Stored left = arrays_.Placeholder(shape.type);
    const Stored right = arrays_.Placeholder(shape.type);
    const Scalar has_left = scalars.Placeholder(ScalarType::kBool);
    const Scalar has_right = scalars.Placeholder(ScalarType::kBool);
    TENON_ASSIGN_OR_RETURN(const Stored both, Combine(left, right));
    const auto flagged = [](Stored value, Scalar flag) {
      value.parts.push_back(flag);
      return value.parts;
    };
    const Stored result = Choose(has_right, Choose(has_left, both, right), left);
    const Combiner combiner{flagged(left, has_left), flagged(right, has_right),
                            flagged(result, has_left | has_right)};
    const auto elements = [&](Index index, const Index& member) {
      index.insert(index.begin(), member[0]);
      return flagged(arrays_.Load(layers, index), Lt(member[0], size));
    };
    const Scalars nothing = flagged(arrays_.Zero(shape.type), scalars.Bool(false));
    return FromParts({shape},
                     arrays_.graph().Reduce(shape.dims, {width_}, nothing, elements, combiner))[0];
  }

  absl::StatusOr<Stored> Combine(const Stored& left, const Stored& right) {
    if (site_.op.regions.empty())
      return ApplyElementwise({.kind = OpKind::kAdd}, {left, right}, left.type);
    TENON_ASSIGN_OR_RETURN(const std::vector<Stored> results,
                           site_.scope.Evaluate(site_.op.regions[0], {left, right}));
    return results[0];
  }

  Arrays Gather(const Arrays& operands, Kind kind = Kind::kGather) {
    Shapes stacks = ShapesOf(operands);
    for (Shape& shape : stacks) shape.dims = Prepend(width_, shape.dims);
    return Move({kind, groups_}, operands, stacks);
  }
  Arrays Deal(const Arrays& stacks) {
    return Move({Kind::kDeal, groups_}, stacks, ShapesOf(stacks));
  }
  Arrays Pass() {
    std::vector<Dims> routes = groups_;
    if (site_.op.kind != OpKind::kCollectivePermute) {
      for (Dims& route : routes) route.push_back(route[0]);  // The root keeps its own.
    }
    return Move({Kind::kPass, std::move(routes)}, Data(), site_.results);
  }

  Arrays Move(Exchange exchange, Arrays arrays, const Shapes& shapes) {
    const auto is_alone = [](const Dims& group) { return group.front() == group.back(); };
    if (exchange.kind == Kind::kPass ? GridOf(site_).size() == 1
                                     : std::ranges::all_of(exchange.groups, is_alone)) {
      for (int i = 0; i < arrays.size(); ++i)
        arrays[i] = arrays_.Reshape(arrays[i], shapes[i].dims);
      return arrays;
    }
    exchange.overlaps = settings().overlaps;
    return Call({.target = std::string(site_.op.name()), .exchange = std::move(exchange)}, arrays,
                shapes, std::vector<std::optional<int>>(arrays.size()));
  }

  // The call's one attribute names the program, for the processes to compare.
  Arrays Call(ExternalCall call, const Arrays& arrays, const Shapes& shapes,
              std::vector<std::optional<int>> aliases) {
    const hlo::Attributes& module = site_.scope.program().module.attributes;
    call.origin = Describe(site_.op);
    call.attributes = {{.name = "program",
                        .kind = CallAttribute::Kind::kString,
                        .bytes = std::string(module.String(partition::kFingerprintAttribute))}};
    Tensors operands;
    for (const Array& array : arrays) {
      call.operands.emplace_back(array.shape);
      operands.push_back(arrays_.Pack(array));
    }
    std::vector<TensorType> types;
    for (const Shape& shape : shapes) {
      call.results.emplace_back(shape);
      types.push_back(ArrayBuilder::PackedType(shape));
    }
    // As effects, exchanges keep their order, whatever machine each process compiles for.
    const Tensors packed = arrays_.graph().External(
        {std::make_shared<ExternalCall>(std::move(call)), std::move(aliases), /*has_effects=*/true},
        operands, types);
    Arrays results;
    for (int i = 0; i < shapes.size(); ++i) results.push_back(arrays_.Unpack(shapes[i], packed[i]));
    return results;
  }

  Lowered Checked(Arrays results) const {
    if (is_ragged_ || ShapesOf(results) != site_.results) return WrongShapes();
    return results;
  }

  absl::Status WrongShapes() const {
    return Invalid("%s: its shapes do not suit its groups, which have %s%d devices",
                   Describe(site_.op), is_ragged_ ? "up to " : "", width_);
  }

  const Site& site_;
  ArrayBuilder& arrays_;
  const std::vector<Dims> groups_;
  int64_t width_ = 1;  // Of the largest group.
  bool is_ragged_ = false;
};

// Rows to send, rows to overwrite, and four vectors of integers with an entry for each slice.
bool IsRaggedAllToAll(const Shapes& operands, const Shapes& results) {
  if (operands.size() != 6 || results != Shapes{operands[1]}) return false;
  Shape rows = operands[0];
  if (rows.rank() == 0 || operands[1].rank() == 0) return false;
  rows.dims[0] = operands[1].dims[0];
  const auto is_table = [&](const Shape& shape) {
    return IsInteger(shape.type) && shape.rank() == 1 && shape.dims == operands[2].dims;
  };
  return rows == operands[1] && std::all_of(operands.begin() + 2, operands.end(), is_table);
}

}  // namespace

Lowered LowerRaggedAllToAll(const Site& site) {
  const hlo::Op listing{.attributes = BackendConfig(site.op)};
  const Shape& listed = listing.attributes.Tensor("replica_groups").shape;
  if (!IsRaggedAllToAll(ShapesOf(site.operands), site.results) ||
      listed.type != ElementType::kI64 || listed.rank() != 2) {
    return Invalid(
        "%s: ragged_all_to_all takes two arrays of like rows, four vectors of integers of one "
        "length, and a matrix of i64 as `replica_groups`",
        Describe(site.op));
  }
  absl::StatusOr<std::vector<Dims>> groups =
      ReadGroups(site.scope.program().module, listing, GridOf(site));
  if (!groups.ok()) return WithContext(groups.status(), Describe(site.op));
  return Collective(site, *std::move(groups)).RaggedAllToAll();
}

Lowered LowerCollective(const Site& site) {
  absl::StatusOr<std::vector<Dims>> groups =
      ReadGroups(site.scope.program().module, site.op, GridOf(site));
  if (!groups.ok()) return WithContext(groups.status(), Describe(site.op));
  Collective collective(site, *std::move(groups));
  switch (site.op.kind) {
    case OpKind::kAllGather: return collective.AllGather();
    case OpKind::kAllToAll: return collective.AllToAll();
    case OpKind::kCollectiveBroadcast: return collective.Broadcast();
    case OpKind::kCollectivePermute: return collective.Permute();
    case OpKind::kCollectiveReduce: return collective.ReduceToRoot();
    case OpKind::kReduceScatter: return collective.ReduceScatter();
    default: return collective.AllReduce();
  }
}

Lowered LowerDeviceId(const Site& site) {
  const Grid grid = GridOf(site);
  if (site.arrays.pointwise() && grid.size() > 1) {
    return site.Refuse("compute it outside the body of the reduction, scatter, sort or map");
  }
  const Scalar rank = Rank(site);
  const Scalar id = site.op.kind == OpKind::kReplicaId ? FloorDiv(rank, grid.partitions)
                                                       : FloorMod(rank, grid.partitions);
  return Arrays{site.arrays.Fill({}, {ElementType::kU32, {Convert(id, ScalarType::kI32)}})};
}

}  // namespace tenon::lower
