// The rule of each op.
#include <algorithm>
#include <numeric>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/compiler/elements/elements.h"
#include "core/compiler/partition/rule.h"

namespace tenon::partition {
namespace {

using enum Factor::Kind;

bool Has(const Dims& axes, int64_t axis) { return std::ranges::count(axes, axis) > 0; }

// The axes below `rank` that are in neither list.
Dims Others(int rank, const Dims& first, const Dims& second = {}) {
  Dims others;
  for (int axis = 0; axis < rank; ++axis) {
    if (!Has(first, axis) && !Has(second, axis)) others.push_back(axis);
  }
  return others;
}

struct ArrayAxis {
  int array;
  int64_t axis;
};

class Builder {
 public:
  Builder(const hlo::Function& function, const hlo::Op& op) : op(op), function_(function) {
    for (const auto* values : {&op.operands, &op.results}) {
      for (const hlo::ValueId value : *values) {
        rule.arrays.push_back({value, std::vector<AxisFactors>(Shape(value).rank())});
      }
    }
  }

  int result() const { return op.operands.size(); }
  const Dims& dims(int array) const { return Shape(rule.arrays[array].value).dims; }
  int rank(int array) const { return dims(array).size(); }
  Dims Ints(absl::string_view name) const { return op.attributes.Ints(name); }
  int64_t Int(absl::string_view name) const { return op.attributes.Int(name); }

  // Gives the axes a factor, as large as they all allow unless `size` says otherwise.
  void Tie(const std::vector<ArrayAxis>& axes, Factor::Kind kind = kParallel, int64_t size = 0) {
    for (const auto& [array, axis] : axes) {
      rule.arrays[array].axes[axis].push_back(rule.factors.size());
      size = std::gcd(size, dims(array)[axis]);
    }
    rule.factors.push_back({size, kind});
  }

  // Ties the same axis of all the arrays that have it.
  void TieAlike(absl::FunctionRef<bool(int axis)> is_untouched) {
    int most = 0;
    for (int array = 0; array < rule.arrays.size(); ++array) most = std::max(most, rank(array));
    for (int axis = 0; axis < most; ++axis) {
      std::vector<ArrayAxis> axes;
      bool is_parallel = is_untouched(axis);
      for (int array = 0; array < rule.arrays.size(); ++array) {
        if (axis >= rank(array)) continue;
        axes.push_back({array, axis});
        is_parallel &= dims(array)[axis] == dims(axes[0].array)[axis];
      }
      Tie(axes, is_parallel ? kParallel : kWhole);
    }
  }

  // Whether the op's region is one op whose partial results can be combined by the same op.
  bool TakeCombiner(int start) {
    const hlo::Region& region = op.regions[0];
    if (op.results.size() != 1 || region.ops.size() != 1) return false;
    const hlo::Op& only = region.ops[0];
    if (only.results != region.results ||
        !std::ranges::is_permutation(only.operands, region.arguments)) {
      return false;
    }
    rule.combiner = only.name;
    if (only.name == "add") rule.start = start;
    return rule.start || only.name == "maximum" || only.name == "minimum" || only.name == "and" ||
           only.name == "or";
  }

  const hlo::Op& op;
  Rule rule;

 private:
  const tenon::Shape& Shape(hlo::ValueId value) const { return function_.value_types[value].shape; }

  const hlo::Function& function_;
};

// An axis whose size differs between the arrays is whole.
void Alike(Builder& b) {
  b.TieAlike([](int) { return true; });
}

void AlongDimension(Builder& b) {
  b.TieAlike([&](int axis) { return axis != b.Int("dimension"); });
}

void Reverse(Builder& b) {
  b.TieAlike([&](int axis) { return !Has(b.Ints("dimensions"), axis); });
}

void AllGather(Builder& b) {
  b.TieAlike([&](int axis) { return axis != b.Int("all_gather_dim"); });
}

void AllToAll(Builder& b) {
  b.TieAlike([&](int axis) {
    return axis != b.Int("split_dimension") && axis != b.Int("concat_dimension");
  });
}

void Pad(Builder& b) {
  b.TieAlike([&](int axis) {
    return b.Ints("edge_padding_low")[axis] == 0 && b.Ints("interior_padding")[axis] == 0;
  });
}

void Window(Builder& b) {
  b.TieAlike([&](int axis) {
    const Dims dilations = b.Ints("base_dilations");
    return b.Ints("window_dimensions")[axis] == 1 && b.Ints("window_strides")[axis] == 1 &&
           b.Ints("padding")[2 * axis] == 0 && (dilations.empty() || dilations[axis] == 1);
  });
}

template <int kWholeAxes>
void Batched(Builder& b) {
  b.TieAlike([&](int axis) { return axis < b.rank(0) - kWholeAxes; });
}

// JAX says so of its calls for linear algebra.
int BatchAxesOfCall(const hlo::Op& op) {
  const absl::string_view text =
      op.attributes.Dictionary("mhlo.frontend_attributes").String("num_batch_dims");
  int count = 0;
  return op.name == "custom_call" && absl::SimpleAtoi(text, &count) ? count : 0;
}

void BatchedCall(Builder& b) {
  b.TieAlike([&](int axis) { return axis < BatchAxesOfCall(b.op); });
}

void Fft(Builder& b) {
  b.TieAlike([&](int axis) { return axis + b.Ints("fft_length").size() < b.rank(0); });
}

// A cast between widths adds or drops a last axis, which has to stay whole.
void BitcastConvert(Builder& b) {
  b.TieAlike([&](int axis) { return axis < std::min(b.rank(0), b.rank(1)); });
}

void Transpose(Builder& b) {
  const Dims permutation = b.Ints("permutation");
  for (int axis = 0; axis < b.rank(1); ++axis) b.Tie({{0, permutation[axis]}, {1, axis}});
}

void BroadcastInDim(Builder& b) {
  const Dims axes = b.Ints("broadcast_dimensions");
  for (int axis = 0; axis < b.rank(1); ++axis) {
    const int64_t from = std::ranges::find(axes, axis) - axes.begin();
    if (from < b.rank(0) && b.dims(0)[from] == b.dims(1)[axis]) {
      b.Tie({{0, from}, {1, axis}});
    } else {
      b.Tie({{1, axis}});
    }
  }
}

// Axes share a factor where they begin at the same place in the row-major order of elements.
void Reshape(Builder& b) {
  if (Product(b.dims(0)) == 0) return;
  Dims left[2] = {b.dims(0), b.dims(1)};
  int64_t done[2] = {1, 1};
  for (int i = 0, j = 0; i < b.rank(0) && j < b.rank(1);) {
    const int64_t common = done[0] == done[1] ? std::gcd(left[0][i], left[1][j]) : 1;
    if (common > 1) {
      b.Tie({{0, i}, {1, j}}, kParallel, common);
      left[0][i] /= common;
      left[1][j] /= common;
      done[0] = done[1] *= common;
    } else if (done[0] * left[0][i] <= done[1] * left[1][j]) {
      done[0] *= left[0][i++];
    } else {
      done[1] *= left[1][j++];
    }
  }
}

void Reduce(Builder& b) {
  const int inputs = b.op.results.size();
  const bool can_combine = b.TakeCombiner(1);
  for (int axis = 0, kept = 0; axis < b.rank(0); ++axis) {
    const bool is_reduced = Has(b.Ints("dimensions"), axis);
    std::vector<ArrayAxis> axes;
    for (int i = 0; i < inputs; ++i) {
      axes.push_back({i, axis});
      if (!is_reduced) axes.push_back({b.result() + i, kept});
    }
    b.Tie(axes, !is_reduced ? kParallel : can_combine ? kReduced : kWhole);
    kept += is_reduced ? 0 : 1;
  }
}

void DotGeneral(Builder& b) {
  const Dims batch[] = {b.Ints("lhs_batching_dimensions"), b.Ints("rhs_batching_dimensions")};
  const Dims summed[] = {b.Ints("lhs_contracting_dimensions"),
                         b.Ints("rhs_contracting_dimensions")};
  int next = 0;
  for (size_t i = 0; i < batch[0].size(); ++i) {
    b.Tie({{0, batch[0][i]}, {1, batch[1][i]}, {2, next++}});
  }
  for (const int side : {0, 1}) {
    for (const int64_t axis : Others(b.rank(side), batch[side], summed[side])) {
      b.Tie({{side, axis}, {2, next++}});
    }
  }
  for (size_t i = 0; i < summed[0].size(); ++i) {
    b.Tie({{0, summed[0][i]}, {1, summed[1][i]}}, kReduced);
  }
}

// The ragged axis and the groups stay whole, as does an axis outside the batch along which the
// groups may differ.
void RaggedDot(Builder& b) {
  const Dims batch[] = {b.Ints("lhs_batching_dimensions"), b.Ints("rhs_batching_dimensions")};
  const Dims summed[] = {b.Ints("lhs_contracting_dimensions"),
                         b.Ints("rhs_contracting_dimensions")};
  const int64_t ragged = b.Ints("lhs_ragged_dimensions")[0];
  const int outer = b.rank(2) - 1;
  const auto is_whole = [&](int64_t axis) { return axis == ragged || outer > batch[0].size(); };
  int next = Has(summed[0], ragged) ? 1 : 0;
  for (int i = 0; i < batch[0].size(); ++i) {
    std::vector<ArrayAxis> axes = {{0, batch[0][i]}, {1, batch[1][i]}, {3, next++}};
    if (i < outer) axes.push_back({2, i});
    b.Tie(axes);
  }
  for (const int64_t axis : Others(b.rank(0), batch[0], summed[0])) {
    b.Tie({{0, axis}, {3, next++}}, is_whole(axis) ? kWhole : kParallel);
  }
  for (const int64_t axis : Others(b.rank(1), batch[1], summed[1])) {
    if (!Has(b.Ints("rhs_group_dimensions"), axis)) b.Tie({{1, axis}, {3, next++}});
  }
  for (size_t i = 0; i < summed[0].size(); ++i) {
    b.Tie({{0, summed[0][i]}, {1, summed[1][i]}}, is_whole(summed[0][i]) ? kWhole : kReduced);
  }
}

void Convolution(Builder& b) {
  if (b.Int("batch_group_count") > 1) return;
  b.Tie({{0, b.Int("input_batch_dimension")}, {2, b.Int("output_batch_dimension")}});
  if (b.Int("feature_group_count") > 1) return;
  b.Tie({{1, b.Int("kernel_output_feature_dimension")}, {2, b.Int("output_feature_dimension")}});
  b.Tie({{0, b.Int("input_feature_dimension")}, {1, b.Int("kernel_input_feature_dimension")}},
        kReduced);
}

// What gather and scatter share: windows of a table, one for each index vector.
struct Lookup {
  std::vector<int> tables;
  int indices;
  std::vector<int> windows;
  Dims window_axes;   // Of the windows.
  Dims dropped_axes;  // Of the table, as are the next two.
  Dims indexed_axes;
  Dims table_batch;
  Dims index_batch;
  Factor::Kind lookups;  // The kind of the axes of the indices that the table lacks.
};

void TieLookup(Builder& b, const Lookup& lookup) {
  const auto add = [](std::vector<ArrayAxis> axes, const std::vector<int>& arrays, int64_t axis) {
    for (const int array : arrays) axes.push_back({array, axis});
    return axes;
  };
  const Dims index_axes = Others(b.rank(lookup.indices), {b.Int("index_vector_dim")});
  const Dims outer_axes = Others(b.rank(lookup.windows[0]), lookup.window_axes);
  for (size_t i = 0; i < index_axes.size(); ++i) {
    const auto axes = add({{lookup.indices, index_axes[i]}}, lookup.windows, outer_axes[i]);
    const size_t pair =
        std::ranges::find(lookup.index_batch, index_axes[i]) - lookup.index_batch.begin();
    if (pair < lookup.index_batch.size()) {
      b.Tie(add(axes, lookup.tables, lookup.table_batch[pair]));
    } else {
      b.Tie(axes, lookup.lookups);
    }
  }
  const Dims table_axes = Others(b.rank(0), lookup.dropped_axes, lookup.table_batch);
  for (size_t i = 0; i < table_axes.size(); ++i) {
    const auto axes = add({}, lookup.tables, table_axes[i]);
    const bool is_taken_whole =
        b.dims(0)[table_axes[i]] == b.dims(lookup.windows[0])[lookup.window_axes[i]];
    if (is_taken_whole && !Has(lookup.indexed_axes, table_axes[i])) {
      b.Tie(add(axes, lookup.windows, lookup.window_axes[i]));
    } else {
      b.Tie(axes, kWhole);
    }
  }
  for (const int64_t axis : lookup.dropped_axes) b.Tie(add({}, lookup.tables, axis), kWhole);
}

void Gather(Builder& b) {
  b.rule.leader = 1;
  TieLookup(b, {{0},
                1,
                {2},
                b.Ints("offset_dims"),
                b.Ints("collapsed_slice_dims"),
                b.Ints("start_index_map"),
                b.Ints("operand_batching_dims"),
                b.Ints("start_indices_batching_dims"),
                kParallel});
}

void Scatter(Builder& b) {
  const int count = b.op.results.size();
  std::vector<int> tables;
  std::vector<int> updates;
  for (int i = 0; i < count; ++i) {
    tables.insert(tables.end(), {i, b.result() + i});
    updates.push_back(count + 1 + i);
  }
  TieLookup(b,
            {tables, count, updates, b.Ints("update_window_dims"), b.Ints("inserted_window_dims"),
             b.Ints("scatter_dims_to_operand_dims"), b.Ints("input_batching_dims"),
             b.Ints("scatter_indices_batching_dims"), b.TakeCombiner(0) ? kReduced : kWhole});
}

struct Row {
  absl::string_view name;  // Of an op, or after @ of a custom call's target.
  void (*build)(Builder&);
  bool is_linear = false;
};

constexpr bool kLinear = true;

constexpr Row kRows[] = {
    {"@LayoutConstraint", Alike, kLinear},
    {"@annotate_device_placement", Alike, kLinear},
    {"add", Alike, kLinear},
    {"all_gather", AllGather},
    {"all_reduce", Alike},
    {"all_to_all", AllToAll},
    {"bitcast_convert", BitcastConvert},
    {"broadcast_in_dim", BroadcastInDim, kLinear},
    {"chlo.ragged_dot", RaggedDot},
    {"chlo.top_k", Batched<1>},
    {"cholesky", Batched<2>},
    {"collective_permute", Alike},
    {"concatenate", AlongDimension, kLinear},
    {"convolution", Convolution},
    {"dot_general", DotGeneral},
    {"dynamic_slice", Alike},
    {"dynamic_update_slice", Alike},
    {"fft", Fft},
    {"gather", Gather},
    {"map", Alike},
    {"negate", Alike, kLinear},
    {"pad", Pad},
    {"reduce", Reduce},
    {"reduce_scatter", Alike},
    {"reduce_window", Window},
    {"reshape", Reshape, kLinear},
    {"reverse", Reverse, kLinear},
    {"scatter", Scatter},
    {"sdy.propagation_barrier", Alike, kLinear},
    {"sdy.reshard", Alike, kLinear},
    {"sdy.sharding_constraint", Alike, kLinear},
    {"select_and_scatter", Window},
    {"slice", Alike, kLinear},
    {"sort", AlongDimension},
    {"subtract", Alike, kLinear},
    {"transpose", Transpose, kLinear},
    {"triangular_solve", Batched<2>},
};

std::optional<Row> FindRow(const hlo::Op& op) {
  const std::string name = op.name == "custom_call"
                               ? absl::StrCat("@", op.attributes.String("call_target_name"))
                               : op.name;
  const Row* row = std::ranges::find(kRows, name, &Row::name);
  if (row != std::end(kRows)) return *row;
  if (BatchAxesOfCall(op) > 0) return Row{op.name, BatchedCall};
  if (IsElementwise(name)) return Row{op.name, Alike};
  return std::nullopt;
}

}  // namespace

std::optional<Rule> RuleFor(const hlo::Function& function, const hlo::Op& op) {
  const std::optional<Row> row = FindRow(op);
  if (!row) return std::nullopt;
  Builder builder(function, op);
  row->build(builder);
  builder.rule.is_linear = row->is_linear;
  return std::move(builder.rule);
}

Rule SameSharding(const hlo::Function& function, const std::vector<hlo::ValueId>& values) {
  const hlo::Op op{.operands = values};
  Builder builder(function, op);
  Alike(builder);
  return std::move(builder.rule);
}

}  // namespace tenon::partition
