// A stable merge sort in which every thread has work. Each pass merges pairs of sorted runs; a
// thread finds by bisection where its chunk of the output begins in both runs, and merges from
// there.
#include <bit>

#include "core/compiler/graph/access.h"
#include "core/compiler/optimize/passes.h"

namespace tenon {
namespace {

constexpr int64_t kChunk = 8;

class SortExpander {
 public:
  SortExpander(Graph& graph, const Stage& stage)
      : graph_(graph),
        scalars_(graph.scalars),
        stage_(stage),
        ordering_(*stage.ordering),
        rows_(Product(stage.parallel)),
        length_(stage.serial[0]),
        type_(length_ < (1 << 29) ? ScalarType::kI32 : ScalarType::kI64) {}

  std::vector<Stage> Expand() && {
    CopyIn();
    for (int64_t run = 1; run < length_; run *= 2) Merge(run);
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
    return Linearize(scalars_, Axes(scalars_, stage_.extents()), stage_.extents());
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

  // The run length is data, so that all long passes share their kernels.
  Scalar RunLength(int64_t run) {
    if (2 * run <= kChunk) return Number(run);
    return Convert(LoadAt(ScalarType::kI64, graph_.AddInteger(run), scalars_.Index(0)), type_);
  }

  Chunk ChunkAt(Scalar start, Scalar run) const {
    const Scalar done = start & (run + run - 1);
    const Scalar left = start - done;
    const Scalar most = Min(run, ordering_.keep);
    return {left, left + run, Min(length_ - left, most), Max(Min(length_ - left - run, most), 0),
            done};
  }

  // How many of the elements before each chunk come from the left run.
  Scalar Bisect(const Dims& space, const Chunk& chunk) {
    const Scalar low = scalars_.Placeholder(type_);
    const Scalar high = scalars_.Placeholder(type_);
    const Scalar middle = Shr(low + high, 1);
    const Scalar is_past =
        IsLess(chunk.right + chunk.done - 1 - middle, chunk.left + middle, scalars_.Bool(true));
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
                       .proceeds = Lt(low, high)});
    return LoadAt(type_, taken, position);
  }

  void Merge(int64_t run) {
    const int64_t size = std::min(kChunk, 2 * run);
    const Dims space = {rows_, CeilDiv(length_, size)};
    const Scalar start = Convert(scalars_.Axis(1, space[1]) * size, type_);
    const Chunk chunk = ChunkAt(start, RunLength(run));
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
    const Scalar total = Min(chunk.left_count + chunk.right_count, ordering_.keep);
    Stage pass{.kind = Stage::Kind::kScan,
               .parallel = space,
               .serial = {size},
               .folds = {merge},
               .proceeds = Lt(chunk.done + step, total)};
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
  int64_t length_;
  ScalarType type_;
  Tensors arrays_;  // The elements, and last their first positions, as sorted so far.
  std::vector<Stage> stages_;
};

}  // namespace

void ExpandSorts(Graph& graph) {
  ExpandStages(graph, [&](Stage stage) {
    return stage.is_sort() ? SortExpander(graph, stage).Expand() : std::vector{std::move(stage)};
  });
}

}  // namespace tenon
