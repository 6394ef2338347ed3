#include <bit>

#include "core/compiler/graph/access.h"
#include "core/compiler/graph/partial_folds.h"
#include "core/compiler/optimize/library_product.h"
#include "core/compiler/optimize/passes.h"

namespace tenon {
namespace {

// A power of two divides evenly among threads.
int64_t PiecesForCpu(const Stage& stage) {
  if (!CanCut(stage) || stage.is_scan() || Work(stage) < kLeastParallelWork) return 1;
  const int64_t results = Product(stage.parallel);
  const int64_t length = Product(stage.serial);
  int64_t pieces = 1;
  if (AsMatrixProduct(stage)) {
    if (results <= 192 * 192 && length >= 2048) pieces = std::min<int64_t>(length / 512, 16);
  } else if (FoldsAlongRows(stage)) {
    if (results < 16) pieces = std::min<int64_t>(length >> 14, 256);
  } else if (results <= 4 * stage.parallel.back() && results <= 16384) {
    // Whole rows stream from memory faster than strips of columns do.
    pieces = std::min<int64_t>(length / 64, 64);
  }
  return std::bit_floor<uint64_t>(std::clamp<int64_t>(pieces, 1, stage.serial[0]));
}

// Enough for some hundreds of blocks.
int64_t PiecesForGpu(const Stage& stage) {
  constexpr int64_t kBlocks = 512;
  constexpr int64_t kThreads = kBlocks * 256;
  const int64_t results = Product(stage.parallel);
  const int64_t length = Product(stage.serial);
  if (!CanCut(stage) || length <= 128) return 1;
  if (stage.is_scan()) return 4 * results < kThreads ? length / 32 : 1;
  if (AsTiledProduct(stage)) return std::min(length / 256, kBlocks / 2 / CeilDiv(results, 64 * 64));
  if (FoldsAlongRows(stage) && stage.serial.back() >= 16) {
    return std::min(length / 4096, kBlocks / results);
  }
  return std::min(length / 32, kThreads / results);
}

// A length that divides the axis needs no guard, so one within a factor of two is preferred.
int64_t PieceLength(int64_t extent, int64_t pieces) {
  for (int64_t count = pieces; 2 * count > pieces && count > 1 && pieces - count < 1024; --count) {
    if (extent % count == 0) return extent / count;
  }
  // Long pieces begin on a cache line, and hold whole vectors.
  const int64_t length = CeilDiv(extent, pieces);
  return length >= 4096 ? RoundUp(length, 64) : length;
}

class Splitter {
 public:
  Splitter(Graph& graph, const Stage& stage, int64_t length)
      : graph_(graph),
        scalars_(graph.scalars),
        stage_(stage),
        length_(length),
        pieces_(CeilDiv(stage.serial[0], length)),
        results_(Product(stage.parallel)) {}

  // The partial folds, and the stage that joins them.
  std::vector<Stage> SplitFold() {
    Stage partial = FoldPieces(stage_);
    Stage joining = JoinPieces(partial);
    joining.final_stores = stage_.final_stores;
    Rewriter to_joined;
    to_joined.Bind(Accumulators(stage_.folds), Accumulators(joining.folds));
    RewriteRoots(joining, to_joined);
    return {std::move(partial), std::move(joining)};
  }

  // The total of each piece, the scan of those totals, and the scan of each piece from there.
  std::vector<Stage> SplitScan() {
    Stage totals = stage_;
    totals.stores.clear();
    totals = FoldPieces(std::move(totals));
    Stage carries = JoinPieces(totals);
    for (Scalar accumulator : Accumulators(carries.folds)) {
      carries.stores.push_back(StoreAt(NewPerPiece(accumulator), JoiningPosition(), accumulator));
    }
    Stage scan = stage_;
    Cut(scan);
    const Scalar has_carry = Lt(0, scalars_.Axis(0, pieces_));
    const Store* carry = carries.stores.data();
    for (Fold& fold : scan.folds) {
      for (Scalar& initial : fold.initial) {
        const Scalar before = PiecePosition(scan) - results_;
        initial =
            Select(has_carry, Load(initial.type(), carry++->tensor, {before}, has_carry), initial);
      }
    }
    return {std::move(totals), std::move(carries), std::move(scan)};
  }

 private:
  TensorId NewPerPiece(Scalar like) { return graph_.AddTensor({like.type(), {pieces_, results_}}); }

  // Where a piece's value lies, for a stage that has been cut, and for one that joins the pieces.
  Scalar PiecePosition(const Stage& cut) const {
    return Linearize(scalars_, Axes(scalars_, cut.parallel), cut.parallel);
  }
  Scalar JoiningPosition() const {
    return PiecePosition(stage_) + scalars_.Axis(stage_.parallel.size(), pieces_) * results_;
  }

  // Makes the piece the first axis. Returns whether a point lies before the end of the last piece.
  Scalar Cut(Stage& stage) const {
    const size_t cut = stage.parallel.size();
    stage.serial[0] = length_;
    Index point = Axes(scalars_, stage.extents(), 1);
    stage.parallel.insert(stage.parallel.begin(), pieces_);
    point[cut] = scalars_.Axis(0, pieces_) * length_ + point[cut];

    const Scalar inside = Lt(point[cut], stage_.serial[0]);
    Rewriter at_point([&](Scalar load) {
      const bool moves = DependsOnAxis(load, cut + 1) || DependsOnAxis(load, 0);
      return moves ? GuardLoads(inside)(load) : load;
    });
    at_point.Bind(Axes(scalars_, stage_.extents()), point);
    RewriteRoots(stage, at_point);
    for (Store& store : stage.stores) store.guard = store.guard & inside;
    return inside;
  }

  Stage FoldPieces(Stage stage) {
    stage.final_stores.clear();
    const Scalar inside = Cut(stage);
    for (Scalar accumulator : Accumulators(stage.folds)) {
      stage.final_stores.push_back(
          StoreAt(NewPerPiece(accumulator), PiecePosition(stage), accumulator));
    }
    for (Fold& fold : stage.folds) fold = PartialFold(std::move(fold), inside);
    return stage;
  }

  // It has no stores yet.
  Stage JoinPieces(const Stage& partial) const {
    Stage joining{.parallel = stage_.parallel, .serial = {pieces_}};
    const Store* part = partial.final_stores.data();
    for (const Fold& fold : stage_.folds) {
      Scalars parts;
      for (Scalar x : fold.initial)
        parts.push_back(LoadAt(x.type(), part++->tensor, JoiningPosition()));
      joining.folds.push_back(JoiningFold(fold, std::move(parts)));
    }
    return joining;
  }

  Graph& graph_;
  ScalarGraph& scalars_;
  const Stage& stage_;
  int64_t length_;
  int64_t pieces_;
  int64_t results_;
};

std::vector<Stage> Split(Graph& graph, Stage stage, const Target& target) {
  const bool has_results = stage.is_scan() == stage.final_stores.empty();
  if (stage.serial.empty() || !has_results || AsLibraryProduct(stage, target))
    return {std::move(stage)};
  const int64_t pieces = target.gpu ? PiecesForGpu(stage) : PiecesForCpu(stage);
  if (pieces <= 1) return {std::move(stage)};
  if (pieces > stage.serial[0]) FlattenSerialAxes(stage);
  Splitter splitter(graph, stage, PieceLength(stage.serial[0], pieces));
  std::vector<Stage> stages = stage.is_scan() ? splitter.SplitScan() : splitter.SplitFold();
  // The stage that joins the pieces may be long itself.
  const std::vector<Stage> joining = Split(graph, std::move(stages[1]), target);
  stages.insert(stages.erase(stages.begin() + 1), joining.begin(), joining.end());
  return stages;
}

}  // namespace

void SplitFolds(Graph& graph, const Target& target) {
  ExpandStages(graph, [&](Stage stage) { return Split(graph, std::move(stage), target); });
}

}  // namespace tenon
