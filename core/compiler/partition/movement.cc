// Slices, updates of slices, concatenations, reshapes and reversals along a divided axis.
#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "core/compiler/partition/expose_offsets.h"
#include "core/compiler/partition/families.h"

namespace tenon::partition {
namespace {

using enum Factor::Kind;

// The result gets few of the axis's elements, so each device supplies those that it holds.
void TieIndexed(RuleBuilder& b, int axis) {
  const int result = b.result();
  if (!HasZero(b.shape(0).type)) {
    b.Tie({{0, axis}, {result, axis}}, kWhole);
    return;
  }
  b.Tie({{0, axis}, {result, axis}}, kIndexed, 1).most_parts = b.dims(0)[axis];
  b.rule.arrays[result].whole_axes.push_back(axis);
}

// The addend that a tile gives to the `length` elements from `start` on in its whole axis.
ValueId OwnShare(Site& site, ValueId tile, int axis, ValueId start, int64_t length) {
  DeviceOps& emit = site.emit;
  const ValueId tile_start = emit.TileStart(site.digits(0, axis), site.tile(0, axis));
  const ValueId offset = emit.Binary(OpKind::kSubtract, start, tile_start);
  return emit.Window(tile, axis, offset, length, emit.AdditiveIdentity(site.shape(0).type));
}

// The starts of a box in operand 0, which are the operands from `first` on.
Values ClampedStarts(Site& site, int first, const Dims& box) {
  Values starts;
  for (int axis = 0; axis < box.size(); ++axis) {
    const ValueId start = site.emit.ToIndices(site.operand(first + axis));
    starts.push_back(site.emit.Clamp(start, 0, site.size(0, axis) - box[axis]));
  }
  return starts;
}

// Whether the op takes a part of some divided axis of operand 0.
bool CutsDividedAxis(const Site& site, const Dims& box) {
  for (int axis = 0; axis < box.size(); ++axis) {
    if (!site.digits(0, axis).empty() && box[axis] != site.size(0, axis)) return true;
  }
  return false;
}

// From the first element that a slice takes to just after the last.
Range Covered(const hlo::Op& slice, int axis, int64_t count) {
  const int64_t start = slice.attributes.Ints("start_indices")[axis];
  const int64_t stride = slice.attributes.Ints("strides")[axis];
  return {start, count == 0 ? start : start + (count - 1) * stride + 1};
}

// The operands of a concatenation, with each run of undivided ones already joined.
std::vector<HeldAxis> PartsToJoin(Site& site, int axis) {
  const Dims bounds = site.Ints(kExcerptsAttribute);
  std::vector<HeldAxis> parts;
  Values run;
  const auto end_run = [&] {
    if (run.empty()) return;
    const ValueId joined = site.emit.Concatenate(std::exchange(run, {}), axis);
    parts.push_back({joined, axis, {0, site.emit.Size(joined, axis)}, /*is_divided=*/false});
  };
  for (int i = 0; i < site.result(); ++i) {
    HeldAxis part = site.Held(i, axis);
    part.wanted = {bounds[2 * i], bounds[2 * i + 1]};
    if (part.is_divided) {
      end_run();
      parts.push_back(part);
    } else {
      run.push_back(site.emit.Slice(part.value, axis, part.wanted));
    }
  }
  end_run();
  return parts;
}

// Cuts the update down to a box within this device's tile along one axis. Returns where the update
// itself starts, relative to that box.
ValueId AlignUpdate(Site& site, int axis, ValueId& start) {
  DeviceOps& emit = site.emit;
  const Digits& digits = site.digits(0, axis);
  const int64_t tile = site.tile(0, axis);
  const ValueId in_tile = emit.Binary(OpKind::kSubtract, start, emit.TileStart(digits, tile));
  if (!site.digits(1, axis).empty()) {
    const int64_t known = site.Ints(kStartsAttribute)[axis];
    site.operand(1) = Fetch(emit, site.Held(1, axis), EvenlySpaced(digits, -known, tile, tile));
    start = emit.Index(0);
    return in_tile;
  }
  const int64_t length = std::min(site.size(1, axis), tile);
  start = emit.Clamp(in_tile, 0, tile - length);
  const ValueId skipped = emit.Binary(OpKind::kSubtract, start, in_tile);
  site.operand(1) =
      emit.Window(site.operand(1), axis, skipped, length, emit.Zeros({site.shape(1).type}));
  return emit.Binary(OpKind::kSubtract, in_tile, start);
}

// Axes of a reshape's operand and of its result that hold the same elements, as one axis.
struct Run {
  int64_t size = 1;
  int64_t operand_tile = 1;
  int64_t result_tile = 1;
  Digits digits;
};

std::vector<Run> RunsOfReshape(const Site& site) {
  std::vector<Run> runs;
  for (int i = 0, j = 0; i < site.rank(0) || j < site.rank(1);) {
    Run& run = runs.emplace_back();
    int64_t result_size = 1;
    do {
      if (i < site.rank(0) && run.size <= result_size) {
        run.digits = Concatenate(run.digits, site.digits(0, i));
        run.operand_tile *= site.tile(0, i);
        run.size *= site.size(0, i++);
      } else {
        run.result_tile *= site.tile(1, j);
        result_size *= site.size(1, j++);
      }
    } while (run.size != result_size);
  }
  return runs;
}

}  // namespace

// Axes share a factor where they begin at the same place in the row-major order of elements.
void ReshapeRule(RuleBuilder& b) {
  if (Product(b.dims(0)) == 0) return;
  Dims left[2] = {b.dims(0), b.dims(1)};
  int64_t done[2] = {1, 1};
  for (int i = 0, j = 0; i < b.rank(0) && j < b.rank(1);) {
    const int64_t common = done[0] == done[1] ? std::gcd(left[0][i], left[1][j]) : 1;
    const bool is_new = b.rule.arrays[0].axes[i].empty() && b.rule.arrays[1].axes[j].empty();
    // Two axes that start together can be cut anywhere, if the borders of the tiles then move.
    const int64_t most_parts = done[0] == done[1] && is_new ? std::min(left[0][i], left[1][j]) : 1;
    if (common > 1 || most_parts > 1) {
      b.Tie({{0, i}, {1, j}}, kParallel, common).most_parts = most_parts;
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

Values WriteReshape(Site& site) {
  if (Product(site.shape(0).dims) == 0) return WriteAsItIs(site);
  const std::vector<Run> runs = RunsOfReshape(site);
  Dims dims;
  for (const Run& run : runs) dims.push_back(run.operand_tile);
  ValueId& value = site.operand(0);
  for (int axis = 0; axis < runs.size(); ++axis) {
    const Run& run = runs[axis];
    if (run.operand_tile == run.result_tile) continue;
    value = site.emit.Reshape(value, dims);
    value = Retile(site.emit, value, axis, run.size, run.digits, run.result_tile);
    dims[axis] = run.result_tile;
  }
  return WriteAsItIs(site);
}

void SliceRule(RuleBuilder& b) {
  for (int axis = 0; axis < b.rank(0); ++axis) {
    const int64_t size = b.dims(0)[axis];
    const int64_t count = b.dims(1)[axis];
    const int64_t covered = Covered(b.op, axis, count).size();
    if (count == size) {
      b.Tie(b.Alike(axis));
    } else if (covered * kMaxRounds <= size || count == 1) {
      TieIndexed(b, axis);
    } else {
      b.TieShifted({{0, axis}}, {{1, axis}}, size - covered);
    }
  }
}

// Halos go last, when the other axes have been cut.
Values WriteSlice(Site& site) {
  DeviceOps& emit = site.emit;
  const Dims strides = site.Ints("strides");
  ValueId& value = site.operand(0);
  for (int axis = 0; axis < site.rank(0); ++axis) {
    if (!site.digits(1, axis).empty()) continue;
    Range range = Covered(site.op, axis, site.size(1, axis));
    if (!site.digits(0, axis).empty()) {
      value = OwnShare(site, value, axis, emit.Index(range.begin), range.size());
      range = {0, range.size()};
    }
    value = emit.Slice(value, axis, range, strides[axis]);
  }
  for (int axis = 0; axis < site.rank(0); ++axis) {
    const Digits& digits = site.digits(1, axis);
    if (digits.empty() || site.size(0, axis) == site.size(1, axis)) continue;
    HeldAxis held = site.Held(0, axis);
    held.wanted = Covered(site.op, axis, site.size(1, axis));
    const int64_t step = site.tile(1, axis) * strides[axis];
    const int64_t length = step - strides[axis] + 1;
    value = Fetch(emit, held, EvenlySpaced(digits, held.wanted.begin, step, length));
    value = emit.Slice(value, axis, {0, length}, strides[axis]);
  }
  return {value};
}

void DynamicSliceRule(RuleBuilder& b) {
  b.rule.first_index = 1;
  for (int axis = 0; axis < b.rank(0); ++axis) {
    if (b.dims(0)[axis] == b.dims(b.result())[axis]) {
      b.Tie(b.Alike(axis));
    } else {
      TieIndexed(b, axis);
    }
  }
}

Values WriteDynamicSlice(Site& site) {
  const Dims& box = site.shape(site.result()).dims;
  const Dims sizes = site.ResultTiles()[0].shape.dims;
  ValueId value = site.operand(0);
  Values starts(site.local.operands.begin() + 1, site.local.operands.end());
  if (CutsDividedAxis(site, box)) starts = ClampedStarts(site, 1, box);
  for (int axis = 0; axis < box.size(); ++axis) {
    if (site.digits(0, axis).empty() || box[axis] == site.size(0, axis)) continue;
    value = OwnShare(site, value, axis, starts[axis], box[axis]);
  }
  return {site.emit.DynamicSlice(value, starts, sizes)};
}

void DynamicUpdateSliceRule(RuleBuilder& b) {
  b.rule.first_index = 2;
  for (int axis = 0; axis < b.rank(0); ++axis) {
    const int64_t slack = b.dims(0)[axis] - b.dims(1)[axis];
    const std::vector<ArrayAxis> updated = {{0, axis}, {b.result(), axis}};
    if (slack == 0) {
      b.Tie(b.Alike(axis));
    } else if (b.Ints(kStartsAttribute)[axis] != kUnknownStart) {
      b.TieShifted({{1, axis}}, updated, slack);
    } else {
      b.TieShifted({}, updated, 0);
    }
  }
}

// Each device rewrites a box of its tile, in place, with the old elements where the update misses.
Values WriteDynamicUpdateSlice(Site& site) {
  DeviceOps& emit = site.emit;
  const Dims& box = site.shape(1).dims;
  site.local.attributes.Take(kStartsAttribute);
  if (!CutsDividedAxis(site, box)) return WriteAsItIs(site);
  Values starts = ClampedStarts(site, 2, box);
  std::vector<std::optional<ValueId>> begins(box.size());
  for (int axis = 0; axis < box.size(); ++axis) {
    if (site.digits(0, axis).empty() || box[axis] == site.size(0, axis)) continue;
    begins[axis] = AlignUpdate(site, axis, starts[axis]);
  }
  ValueId update = site.operand(1);
  const Dims dims = emit.ShapeOf(update).dims;
  const ValueId old = emit.DynamicSlice(site.operand(0), starts, dims);
  for (int axis = 0; axis < box.size(); ++axis) {
    if (!begins[axis]) continue;
    const ValueId end = emit.Binary(OpKind::kAdd, *begins[axis], emit.Index(box[axis]));
    update = emit.Select(emit.Within(dims, axis, *begins[axis], end), update, old);
  }
  if (old == site.operand(0)) return {update};
  return {emit.DynamicUpdateSlice(site.operand(0), update, starts)};
}

void ConcatenateRule(RuleBuilder& b) {
  const int joined = b.Int("dimension");
  for (int axis = 0; axis < b.rank(0); ++axis) {
    if (axis != joined) b.Tie(b.Alike(axis));
  }
  const Dims bounds = b.Ints(kExcerptsAttribute);
  const int64_t length = b.dims(b.result())[joined];
  std::vector<ArrayAxis> sources;
  int64_t longest = 0;
  for (int i = 0; i < b.result(); ++i) {
    sources.push_back({i, joined});
    longest = std::max(longest, bounds[2 * i + 1] - bounds[2 * i]);
  }
  b.TieShifted(sources, {{b.result(), joined}}, length - longest);
}

Values WriteConcatenate(Site& site) {
  DeviceOps& emit = site.emit;
  const int axis = site.Int("dimension");
  const std::vector<HeldAxis> parts = PartsToJoin(site, axis);
  const Digits& digits = site.digits(site.result(), axis);
  if (digits.empty()) return {parts[0].value};
  const int64_t tile = site.tile(site.result(), axis);
  std::optional<ValueId> joined;
  int64_t offset = 0;
  for (const HeldAxis& part : parts) {
    if (part.wanted.size() == 0) continue;
    joined =
        Fetch(emit, part, EvenlySpaced(digits, part.wanted.begin - offset, tile, tile), joined);
    offset += part.wanted.size();
  }
  return {*joined};
}

void ReverseRule(RuleBuilder& b) {
  for (int axis = 0; axis < b.rank(0); ++axis) {
    if (Has(b.Ints("dimensions"), axis)) {
      b.TieShifted({{0, axis}}, {{1, axis}}, b.dims(0)[axis]);
    } else {
      b.Tie(b.Alike(axis));
    }
  }
}

Values WriteReverse(Site& site) {
  for (const int64_t axis : site.Ints("dimensions")) {
    const Digits& digits = site.digits(1, axis);
    if (digits.empty()) continue;
    const int64_t tile = site.tile(1, axis);
    const Windows mirrored = EvenlySpaced(digits, site.size(0, axis) - tile, -tile, tile);
    site.operand(0) = Fetch(site.emit, site.Held(0, axis), mirrored);
  }
  return WriteAsItIs(site);
}

}  // namespace tenon::partition
