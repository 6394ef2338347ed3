// A stable merge sort in which every thread has work. Each pass merges pairs of sorted runs; a
// thread finds by bisection where its chunk of the output begins in both runs, and merges from
// there. A GPU starts from single elements. A CPU that has more cores than rows starts from a run
// for each core, which it sorts as it would a row.
#include <bit>

#include "core/compiler/graph/access.h"
#include "core/compiler/optimize/passes.h"

namespace tenon {
namespace {

// In elements. A CPU's is long enough that the bisection's cache misses do not show.
constexpr int64_t kGpuChunk = 8;
constexpr int64_t kCpuChunk = 512;
// In elements. Sorting so many takes several times as long as waking a thread does.
constexpr int64_t kMinCpuPiece = 16 << 10;
// In elements. Positions reach a few times the length of a row, and must then fit an i32.
constexpr int64_t kMaxNarrowLength = 1 << 29;

// The runs that the passes start from.
struct Runs {
  int64_t count;
  int64_t piece;   // Each is sorted from so many elements of a row, which is padded to suit,
  int64_t length;  // and keeps so many. On a CPU, that is a whole number of chunks.
};

// Only keys are sure to be in a total order, without which merged chunks could lose elements.
std::optional<Runs> RunsForCpu(const Stage& sort, const Target& target) {
  const int cores = std::min(target.cores, target.threads);  // Merging is work on top.
  const int64_t count = std::bit_floor<uint64_t>(
      std::min(cores / Product(sort.parallel), sort.serial[0] / kMinCpuPiece));
  if (count < 2 || sort.ordering->less) return std::nullopt;
  const int64_t piece = RoundUp(CeilDiv(sort.serial[0], count), kCpuChunk);
  const int64_t keep = sort.ordering->keep;
  return Runs{count, piece, keep <= kCpuChunk ? keep : std::min(RoundUp(keep, kCpuChunk), piece)};
}

class SortExpander {
 public:
  SortExpander(Graph& graph, const Stage& stage, Runs runs, bool is_gpu)
      : graph_(graph),
        scalars_(graph.scalars),
        stage_(stage),
        ordering_(*stage.ordering),
        rows_(Product(stage.parallel)),
        runs_(runs),
        is_gpu_(is_gpu),
        length_(runs.count * runs.length),
        keep_(is_gpu ? ordering_.keep : length_),
        chunk_(is_gpu ? kGpuChunk : std::min(kCpuChunk, runs.length)),
        type_(length_ < kMaxNarrowLength ? ScalarType::kI32 : ScalarType::kI64) {}

  std::vector<Stage> Expand() && {
    if (is_gpu_) {
      CopyIn();
    } else {
      SortPieces();
    }
    for (int64_t run = runs_.length; run < length_; run *= 2) Merge(run);
    CopyOut();
    return std::move(stages_);
  }

 private:
  // What a chunk of a pass's output is made from. The numbers are of `type_`.
  struct Chunk {
    Scalar left;  // Where each run starts in the row,
    Scalar right;
    Scalar left_count;  // and how much of it can be kept.
    Scalar right_count;
    Scalar done;  // How much of their merge lies before the chunk.
  };

  Scalar Number(int64_t value) const { return scalars_.Bits(type_, value); }
  TensorId NewArray(ScalarType type) { return graph_.AddTensor({type, {rows_, length_}}); }
  Scalar InRow(Scalar place) const {
    return scalars_.Axis(0, rows_) * length_ + AssumeIndex(place, {0, length_ - 1});
  }
  Scalar Read(TensorId array, Scalar place, Scalar guard) const {
    return Load(graph_.type(array).element, array, {InRow(place)}, guard);
  }

  // Where the sorted stage's point lies in an array.
  Scalar OwnPosition() const {
    const Scalar row = Linearize(scalars_, Axes(scalars_, stage_.parallel), stage_.parallel);
    return row * length_ + scalars_.Axis(stage_.rank() - 1, stage_.serial[0]);
  }

  void CopyIn() {
    Stage copy{.parallel = stage_.extents()};
    Scalars values = ordering_.elements;
    values.push_back(Convert(scalars_.Axis(stage_.rank() - 1, length_), ordering_.position.type()));
    for (Scalar value : values) {
      copy.stores.push_back(
          StoreAt(arrays_.emplace_back(NewArray(value.type())), OwnPosition(), value));
    }
    stages_.push_back(std::move(copy));
  }

  // Padding has the greatest key, and stays last since the sort is stable.
  Scalar KeyAt(Scalar row, Scalar place) const {
    const Scalar is_real = Lt(place, stage_.serial[0]);
    Index point = Delinearize(row, stage_.parallel);
    point.push_back(place);
    Rewriter at_point(GuardLoads(is_real));
    at_point.Bind(Axes(scalars_, stage_.extents()), point);
    const Scalar key = at_point(ordering_.elements[0]);
    return Select(is_real, key, scalars_.Bits(key.type(), -1));
  }

  void SortPieces() {
    const auto [count, piece, length] = runs_;
    const ScalarType key = ordering_.elements[0].type();
    const ScalarType position = ordering_.position.type();
    const Scalar row = scalars_.Axis(0, rows_);
    const Scalar run = scalars_.Axis(1, count);
    const Scalar first = (row * count + run) * piece;
    const Scalar each = scalars_.Axis(2, piece);
    const Scalar kept = scalars_.Axis(2, length);
    const auto in_array = [&](Scalar place) { return (row * count + run) * length + place; };

    const TensorId keys = graph_.AddTensor({key, {rows_, count, piece}});
    stages_.push_back({.parallel = {rows_, count, piece},
                       .stores = {StoreAt(keys, first + each, KeyAt(row, run * piece + each))}});
    const TensorId order = NewArray(position);
    const Ordering in_piece{.elements = {LoadAt(key, keys, first + each)},
                            .keep = length,
                            .position = scalars_.Placeholder(position)};
    stages_.push_back({.kind = Stage::Kind::kSort,
                       .parallel = {rows_, count},
                       .serial = {piece},
                       .stores = {StoreAt(order, in_array(each), in_piece.position)},
                       .ordering = in_piece});
    const Scalar source = AssumeIndex(LoadAt(position, order, in_array(kept)), {0, piece - 1});
    arrays_ = {NewArray(key), NewArray(position)};
    stages_.push_back(
        {.parallel = {rows_, count, length},
         .stores = {StoreAt(arrays_[0], in_array(kept), LoadAt(key, keys, first + source)),
                    StoreAt(arrays_[1], in_array(kept), Convert(run * piece + source, position))}});
  }

  void CopyOut() {
    Stage copy{.parallel = stage_.extents(), .stores = stage_.stores};
    copy.stores[0].value = LoadAt(ordering_.position.type(), arrays_.back(), OwnPosition());
    Dims kept = copy.parallel;
    kept.back() = ordering_.keep;
    Reindex(copy, Axes(scalars_, kept), kept, {});
    stages_.push_back(std::move(copy));
  }

  Scalar IsLess(Scalar first, Scalar second, Scalar guard) const {
    Scalars sides[2];
    for (size_t i = 0; i < ordering_.elements.size(); ++i) {
      sides[0].push_back(Read(arrays_[i], first, guard));
      sides[1].push_back(Read(arrays_[i], second, guard));
    }
    if (!ordering_.less) return LtU(sides[0][0], sides[1][0]);
    return Combine(*ordering_.less, sides[0], sides[1])[0];
  }

  // On a GPU the run length is data, so that all long passes share their kernels.
  Scalar RunLength(int64_t run) {
    if (!is_gpu_ || 2 * run <= chunk_) return Number(run);
    return Convert(LoadAt(ScalarType::kI64, graph_.AddInteger(run), scalars_.Index(0)), type_);
  }

  Chunk ChunkAt(Scalar first, int64_t run_length) {
    const Scalar start = Convert(first, type_);
    const Scalar run = RunLength(run_length);
    const Scalar done =
        is_gpu_ ? start & (run + run - 1) : Convert(FloorMod(first, 2 * run_length), type_);
    const Scalar left = start - done;
    const Scalar most = Min(run, keep_);
    return {left, left + run, Min(length_ - left, most), Max(Min(length_ - left - run, most), 0),
            done};
  }

  // How many of the elements before each chunk come from the left run.
  Scalar Bisect(const Dims& space, const Chunk& chunk) {
    const Scalar low = scalars_.Placeholder(type_);
    const Scalar high = scalars_.Placeholder(type_);
    const Scalar middle = Shr(low + high, 1);
    // A GPU leaves the loop when it is done, and a CPU idles through the rest.
    const Scalar is_open = is_gpu_ ? scalars_.Bool(true) : Lt(low, high);
    const Scalar is_past =
        Not(is_open) | IsLess(chunk.right + chunk.done - 1 - middle, chunk.left + middle, is_open);
    const Fold search{
        .combiner = {{low, high},
                     {},
                     {Select(is_past, low, middle + 1), Select(is_past, middle, high)}},
        .initial = {Max(chunk.done - chunk.right_count, 0), Min(chunk.done, chunk.left_count)},
        .kind = Fold::Kind::kRecurrence};
    const TensorId taken = graph_.AddTensor({type_, space});
    const Scalar position = Linearize(scalars_, Axes(scalars_, space), space);
    stages_.push_back({.kind = Stage::Kind::kReduction,
                       .parallel = space,
                       .serial = {static_cast<int64_t>(std::bit_width<uint64_t>(length_))},
                       .folds = {search},
                       .final_stores = {StoreAt(taken, position, low)},
                       .proceeds = is_gpu_ ? Lt(low, high) : Scalar()});
    return LoadAt(type_, taken, position);
  }

  void Merge(int64_t run) {
    const int64_t size = std::min(chunk_, 2 * run);
    const Dims space = {rows_, CeilDiv(length_, size)};
    const Scalar first = scalars_.Axis(1, space[1]) * size;
    const Scalar start = Convert(first, type_);
    const Chunk chunk = ChunkAt(first, run);
    const Scalar step = Convert(scalars_.Axis(2, size), type_);

    const Scalar i = scalars_.Placeholder(type_);
    const Scalar source = scalars_.Placeholder(type_);
    const Scalar j = chunk.done + step - i;
    const Scalar has_left = Lt(i, chunk.left_count);
    const Scalar has_both = has_left & Lt(j, chunk.right_count);
    const Scalar takes_right =
        Select(has_both, IsLess(chunk.right + j, chunk.left + i, has_both), Not(has_left));
    const Fold merge{.combiner = {{i, source},
                                  {},
                                  {Select(takes_right, i, i + 1),
                                   Select(takes_right, chunk.right + j, chunk.left + i)}},
                     .initial = {size == 2 * run ? Number(0) : Bisect(space, chunk), Number(0)},
                     .kind = Fold::Kind::kRecurrence};
    const Scalar total = Min(chunk.left_count + chunk.right_count, keep_);
    Stage pass{.kind = Stage::Kind::kScan,
               .parallel = space,
               .serial = {size},
               .folds = {merge},
               .proceeds = is_gpu_ ? Lt(chunk.done + step, total) : Scalar()};
    for (TensorId& array : arrays_) {
      const Scalar value = Read(array, source, scalars_.Bool(true));
      array = NewArray(value.type());
      pass.stores.push_back(StoreAt(array, InRow(start + step), value));
    }
    stages_.push_back(std::move(pass));
  }

  Graph& graph_;
  ScalarGraph& scalars_;
  const Stage& stage_;
  const Ordering& ordering_;
  int64_t rows_;
  Runs runs_;
  bool is_gpu_;
  int64_t length_;  // Of a row of the arrays.
  int64_t keep_;    // How much of a run is merged.
  int64_t chunk_;
  ScalarType type_;
  Tensors arrays_;  // The elements, and last their first positions, as sorted so far.
  std::vector<Stage> stages_;
};

}  // namespace

void ExpandSorts(Graph& graph, const Target& target) {
  const bool is_gpu = target.gpu.has_value();
  ExpandStages(graph, [&](Stage stage) {
    if (!stage.is_sort()) return std::vector{std::move(stage)};
    const std::optional<Runs> runs =
        is_gpu ? Runs{stage.serial[0], 1, 1} : RunsForCpu(stage, target);
    return runs ? SortExpander(graph, stage, *runs, is_gpu).Expand()
                : std::vector{std::move(stage)};
  });
}

}  // namespace tenon
