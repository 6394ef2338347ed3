#include "core/compiler/kernel/cpu/prefetch.h"

#include <algorithm>

#include "core/compiler/graph/access.h"

namespace tenon {
namespace {

// The processor's own prefetcher takes over within a row that is longer than this.
constexpr int64_t kLeadBytes = 2048;
constexpr int64_t kLineBytes = 64;

bool IsScattered(const Nest& nest, Scalar row, int across, int along) {
  const Scalar position = Position(row);
  if (position->has_placeholders || Stride(position, along) != 1 ||
      position->range.max < kMinPrefetchedBytes / ByteSize(row.type()) ||
      nest.box[along].size * ByteSize(row.type()) > kLeadBytes) {
    return false;
  }
  const std::optional<int64_t> stride = Stride(position, across);
  return stride ? std::abs(*stride) >= 2 * nest.box[along].size : position->has_loads;
}

}  // namespace

Scalars ScatteredRows(const Nest& nest, int across, int along) {
  constexpr size_t kMaxRows = 8;  // Each costs a prefetch at every step.
  std::vector<Scalar> accesses = Loads(Roots(nest.stage));
  for (const Store& store : nest.stage.stores) {
    accesses.push_back(LoadAt(store.value.type(), store.tensor, Position(store)));
  }
  Scalars rows;
  for (Scalar access : accesses) {
    const Scalar row = LoadAt(access.type(), LoadedTensor(access), Position(access));
    if (IsScattered(nest, row, across, along) && std::ranges::count(rows, row) == 0) {
      rows.push_back(row);
    }
  }
  return rows.size() <= kMaxRows ? rows : Scalars();
}

Scalars SweptRows(const Stage& stage, int along) {
  constexpr int64_t kMinArrayBytes = 64 << 10;  // A smaller one stays near the core.
  Scalars elements;
  for (const Fold& fold : stage.folds) {
    elements.insert(elements.end(), fold.elements.begin(), fold.elements.end());
  }
  Scalars rows;
  for (Scalar load : Loads(elements)) {
    const Scalar position = Position(load);
    const bool is_large = position->range.max >= kMinArrayBytes / ByteSize(load.type());
    if (is_large && !position->has_loads && Stride(position, along) == 1) rows.push_back(load);
  }
  return rows;
}

int64_t RowsAhead(Scalar row, int64_t length) {
  return std::clamp<int64_t>(kLeadBytes / (length * ByteSize(row.type())), 2, 16);
}

void PrefetchRun(KernelBuilder& builder, Scalar load, Scalar position, int64_t length) {
  for (int64_t i = 0; i < length; i += kLineBytes / ByteSize(load.type())) {
    builder.Prefetch(load.type(), LoadedTensor(load), position + i);
  }
}

void PrefetchShare(KernelBuilder& builder, Scalar load, const Dims& extents, const Box& box,
                   Scalar share, int64_t shares) {
  constexpr int64_t kMinArrayBytes = 256 << 10;  // A smaller one stays in the second-level cache.
  constexpr int64_t kMinRows = 16;
  ScalarGraph& scalars = builder.scalars();
  const Scalar position = Position(load);
  const int64_t element_bytes = ByteSize(load.type());
  if (position->has_loads || position->range.max < kMinArrayBytes / element_bytes) return;
  std::vector<int> row_axes;
  Dims row_counts;
  int64_t row_length = 0;
  for (int axis = 0; axis < std::ssize(box); ++axis) {
    if (!DependsOnAxis(position, axis)) continue;
    if (row_length == 0 && Stride(position, axis) == 1) {
      row_length = box[axis].size;
    } else {
      row_axes.push_back(axis);
      row_counts.push_back(box[axis].size);
    }
  }
  const int64_t rows = Product(row_counts);
  if (row_length * element_bytes < kLineBytes || rows < kMinRows) return;

  const int64_t rows_per_share = CeilDiv(rows, shares);
  const Scalar first = share * rows_per_share;
  builder.For(Min(rows - first, rows_per_share), [&](Scalar number) {
    Index point;
    for (const Stretch& stretch : box) point.push_back(stretch.origin);
    const Index place = Delinearize(first + number, row_counts);
    for (size_t i = 0; i < row_axes.size(); ++i) point[row_axes[i]] = point[row_axes[i]] + place[i];
    Rewriter at_row;
    at_row.Bind(Axes(scalars, extents), point);
    const int64_t line = kLineBytes / element_bytes;
    builder.For(scalars.Index(CeilDiv(row_length, line)), [&](Scalar step) {
      builder.Prefetch(load.type(), LoadedTensor(load), at_row(position) + step * line);
    });
  });
}

}  // namespace tenon
