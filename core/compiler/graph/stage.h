// Stage: one loop nest. Map, Reduce, Scan, Contract, Update and Sort are all forms of it.
#pragma once

#include <optional>
#include <vector>

#include "core/base/shape.h"
#include "core/compiler/graph/index.h"
#include "core/compiler/graph/rewrite.h"

namespace tenon {

using TensorId = int32_t;
using Tensors = std::vector<TensorId>;

// A function of two tuples of scalars, as expressions over placeholders. It may also use loads
// that depend on no axis.
struct Combiner {
  Scalars left;   // What has been gathered so far.
  Scalars right;  // The next element.
  Scalars results;

  bool operator==(const Combiner&) const = default;
};

// The combiner's results for these operands.
Scalars Combine(const Combiner& combiner, absl::Span<const Scalar> left,
                absl::Span<const Scalar> right);

// Accumulators that run along the serial axes. A stage's stores read them as `combiner.left`.
// A long fold of elements is taken to be associative.
struct Fold {
  enum class Kind : uint8_t {
    kElements,    // One element for each accumulator.
    kProducts,    // A sum of products: one accumulator, and two factors for elements.
    kRecurrence,  // No elements: a step follows from the one before, and may use the stage's axes.
  };

  Combiner combiner;
  Scalars initial;
  Scalars elements;
  // For a single accumulator: the operation that joins partial folds in any order, if one does.
  std::optional<Opcode> join;
  Kind kind = Kind::kElements;

  bool operator==(const Fold&) const = default;

  bool is_contraction() const { return kind == Kind::kProducts; }
  bool is_recurrence() const { return kind == Kind::kRecurrence; }
};

// Sorts the points along the one serial axis.
struct Ordering {
  Scalars elements;
  std::optional<Combiner> less;  // Without it, the one element is an unsigned key.
  int64_t keep = 0;              // Only so many points are stored.
  Scalar position;  // A placeholder: where the point that sorts to this place was before.

  bool operator==(const Ordering&) const = default;
};

struct Store {
  TensorId tensor = 0;
  Index index;
  Scalar value;
  Scalar guard;
  std::optional<Opcode> atomic;  // Joins the value into the element in one step. For GPUs.

  bool operator==(const Store&) const = default;
};

//   for each parallel point, in any order:
//     accumulators = initial
//     for each serial point, in row-major order:
//       accumulators = combiner(accumulators, elements)
//       do `stores`
//     do `final_stores`
//
// Axes are numbered in that order, the parallel ones first. All the values of a list of stores
// are computed before any is written.
struct Stage {
  enum class Kind : uint8_t {
    kMap,        // No serial axes, and only `stores`.
    kReduction,  // Only `final_stores` read the accumulators.
    kScan,       // `stores` read the accumulators, and there are no `final_stores`.
    kUpdate,     // Writes into `updated`.
    kSort,       // Has an `ordering`.
  };

  Kind kind = Kind::kMap;
  Dims parallel;
  Dims serial;
  std::vector<Fold> folds;
  std::vector<Store> stores;
  std::vector<Store> final_stores;
  // If not empty, the output of stores[i] starts as a copy of updated[i], and may be loaded.
  Tensors updated;
  // Of an Update: the serial points that write to one element follow each other.
  bool has_sorted_points = false;
  std::optional<Ordering> ordering;
  // If not null, the one serial loop ends at the first point where this is false. For GPUs.
  Scalar proceeds;

  bool operator==(const Stage&) const = default;

  int rank() const { return static_cast<int>(parallel.size() + serial.size()); }
  Dims extents() const;
  int64_t points() const;

  bool is_map() const { return kind == Kind::kMap; }
  bool is_scan() const { return kind == Kind::kScan; }
  bool is_update() const { return kind == Kind::kUpdate; }
  bool is_sort() const { return kind == Kind::kSort; }
  bool is_contraction() const { return folds.size() == 1 && folds[0].is_contraction(); }
};

// The axes numbered from `first` on, with these extents.
Index Axes(ScalarGraph& graph, absl::Span<const int64_t> extents, int first = 0);

// The numbers from `begin` up to `end`.
std::vector<int> AxisRange(int begin, int end);

ScalarGraph& ScalarsOf(const Stage& stage);

// Every expression that the stage computes.
std::vector<Scalar> Roots(const Stage& stage);
void RewriteRoots(Stage& stage, Rewriter& rewriter);

// Gives the stage new extents. `old_axes` says what each former axis is in terms of the new ones.
void Reindex(Stage& stage, absl::Span<const Scalar> old_axes, Dims parallel, Dims serial);

// Replaces each axis by a list of axes, given by their extents. An axis with an empty list becomes
// 0, and one with several is their row-major position.
void ReplaceAxes(Stage& stage, const std::vector<Dims>& replacements);

// Makes the serial axes one.
void FlattenSerialAxes(Stage& stage);

// Both kinds of store.
std::vector<const Store*> AllStores(const Stage& stage);

// Roughly how many instructions compute these nodes, leaving out index arithmetic.
int64_t Cost(absl::Span<const Scalar> nodes);

}  // namespace tenon
