#include <bit>

#include "core/compiler/gpu_block.h"
#include "core/compiler/graph/access.h"
#include "core/compiler/graph/partial_folds.h"
#include "core/compiler/graph/products.h"
#include "core/compiler/graph/work.h"
#include "core/compiler/optimize/library_product.h"
#include "core/compiler/optimize/passes.h"

namespace tenon {
namespace {

// How a fold is cut for a CPU's threads, when its results alone would make too few tasks.
struct CpuCut {
  int64_t piece_steps;  // The least that repay a piece's share of the joining.
  int64_t max_pieces;
};

std::optional<CpuCut> CutOfProduct(const Stage& stage, const MatrixAxes& axes) {
  // In attention over a cache, the heads of one piece read whole rows, and cost little to join.
  constexpr int64_t kFewBatchedResults = 64 * 64;
  // More results make enough blocks of their own.
  constexpr int64_t kFewResults = 192 * 192;
  constexpr int64_t kLongSum = 2048;  // In steps.
  // A gradient of weights sums over a whole batch. Its pieces give each of 64 cores a block of
  // 128 x 128, while they are so long that two cores do not notice the joining.
  constexpr int64_t kManyCores = 64;
  constexpr int64_t kResultsForManyCores = kManyCores * 128 * 128;
  const int64_t results = Product(stage.parallel);
  const int64_t steps = Product(stage.serial);
  std::optional<CpuCut> cut;
  if (results <= kFewBatchedResults && !axes.batch.empty()) {
    cut = {.piece_steps = 128, .max_pieces = 16};
  } else if (results <= kFewResults && steps >= kLongSum) {
    cut = {.piece_steps = 512, .max_pieces = 16};
  }
  const int64_t wanted = std::min(kResultsForManyCores / results, kManyCores);
  const int64_t long_pieces = std::min(steps / kLongSum, wanted);
  if (long_pieces <= (cut ? cut->max_pieces : 1)) return cut;
  return CpuCut{.piece_steps = kLongSum, .max_pieces = long_pieces};
}

// A power of two divides evenly among threads.
int64_t PowerOfTwoPieces(int64_t steps, CpuCut cut) {
  return std::bit_floor<uint64_t>(std::clamp<int64_t>(steps / cut.piece_steps, 1, cut.max_pieces));
}

int64_t PiecesForCpu(const Stage& stage) {
  constexpr int64_t kEnoughRows = 16;  // Each row of a fold along rows can be a task.
  // A piece's results are a few rows, which stay in the cache.
  constexpr int64_t kFewResultRows = 4;
  constexpr int64_t kCachedResults = 16 << 10;
  if (!CanCut(stage) || stage.is_scan() || Work(stage) < kMinParallelWork) return 1;
  const int64_t results = Product(stage.parallel);
  const int64_t steps = Product(stage.serial);
  std::optional<CpuCut> cut;
  if (const std::optional<MatrixAxes> axes = AsMatrixProduct(stage)) {
    cut = CutOfProduct(stage, *axes);
  } else if (FoldsAlongRows(stage)) {
    if (results < kEnoughRows) cut = {.piece_steps = 16 << 10, .max_pieces = 256};
  } else if (results <= kFewResultRows * stage.parallel.back() && results <= kCachedResults) {
    // Whole rows stream from memory faster than strips of columns do.
    return PowerOfTwoPieces(steps, {.piece_steps = 64, .max_pieces = 64});
  }
  if (!cut) return 1;
  return PowerOfTwoPieces(steps, {cut->piece_steps, std::min(cut->max_pieces, stage.serial[0])});
}

int64_t PiecesForGpu(const Stage& stage) {
  // Enough to fill a large GPU a few times.
  constexpr int64_t kBlocks = 512;
  constexpr int64_t kThreads = kBlocks * kBlockThreads;
  // The least steps that repay a piece, by who folds it.
  constexpr int64_t kThreadSteps = 32;
  constexpr int64_t kTileSteps = 256;
  constexpr int64_t kBlockSteps = 4096;
  constexpr int64_t kTileResults = 64 * 64;  // Of a typical tile.
  constexpr int64_t kMinGain = 4;  // How many times as many threads repay the further launches.
  const int64_t results = Product(stage.parallel);
  const int64_t steps = Product(stage.serial);
  if (!CanCut(stage) || steps <= kMinGain * kThreadSteps) return 1;
  if (stage.is_scan()) return kMinGain * results < kThreads ? steps / kThreadSteps : 1;
  if (AsTiledProduct(stage)) {
    return std::min(steps / kTileSteps, kBlocks / 2 / CeilDiv(results, kTileResults));
  }
  if (FoldsAlongRows(stage) && stage.serial.back() >= kMinSharedRow) {
    return std::min(steps / kBlockSteps, kBlocks / results);
  }
  return std::min(steps / kThreadSteps, kThreads / results);
}

// Whether each step adds a rounding error to what the steps before it have gathered.
bool GathersErrors(const Fold& fold) {
  return std::ranges::any_of(Reachable(fold.combiner.results), [](Scalar x) {
    const bool adds =
        x->opcode == Opcode::kAdd || x->opcode == Opcode::kSub || x->opcode == Opcode::kFma;
    return adds && IsFloat(x.type());
  });
}

// Whether the lanes of a vector, or the threads of a warp, share out the steps of each fold.
bool FoldsInLanes(const Stage& stage) {
  constexpr int64_t kMinRow = 16;  // In elements: a few vectors.
  const int last = stage.rank() - 1;
  std::vector<Scalar> loads = Loads(Roots(stage));
  std::erase_if(loads, [&](Scalar load) { return !DependsOnAxis(load, last); });
  // A single load with a longer stride can make another axis the better one for vectors.
  const auto walks_row = [&](Scalar load) { return Stride(Position(load), last) == 1; };
  return std::ranges::all_of(stage.folds, [](const Fold& fold) { return fold.join.has_value(); }) &&
         stage.serial.back() >= kMinRow && FoldsAlongRows(stage) && !loads.empty() &&
         std::ranges::all_of(loads, walks_row);
}

// The most steps that a sum takes uncut. Adding n equal numbers one by one errs by up to n / 4
// units in the last place, so each limit keeps an accumulator to about a thousand additions.
int64_t LongestSum(const Stage& stage, const Target& target) {
  constexpr int64_t kOneByOne = 1024;
  constexpr int64_t kInLanes = 8 * kOneByOne;
  constexpr int64_t kInBlocks = 64 * kOneByOne;  // A CPU's product sums blocks, and then those.
  // A GPU's product adds one by one, but shorter pieces would take more memory than its factors.
  constexpr int64_t kInGpuTiles = 8 * kOneByOne;
  if (target.gpu && AsTiledProduct(stage)) return kInGpuTiles;
  if (!target.gpu && AsMatrixProduct(stage)) return kInBlocks;
  const bool scans_one_by_one = stage.is_scan() && target.gpu;
  return FoldsInLanes(stage) && !scans_one_by_one ? kInLanes : kOneByOne;
}

int64_t PiecesForAccuracy(const Stage& stage, const Target& target) {
  const int64_t length = Product(stage.serial);
  if (!CanCut(stage) || std::ranges::none_of(stage.folds, GathersErrors)) return 1;
  const int64_t longest = LongestSum(stage, target);
  // Half of the limit leaves room to choose a length that divides the axis.
  return length <= longest ? 1 : std::min(CeilDiv(length, longest / 2), stage.serial[0]);
}

// A length that divides the axis needs no guard, so one within a factor of two is preferred.
int64_t PieceLength(int64_t extent, int64_t pieces) {
  constexpr int64_t kMaxTries = 1024;
  const int64_t too_few = std::max({pieces / 2, pieces - kMaxTries, int64_t{1}});
  for (int64_t count = pieces; count > too_few; --count) {
    if (extent % count == 0) return extent / count;
  }
  // On a short axis, the padding of the last piece would be much of the work.
  constexpr int64_t kShortAxis = 16;
  if (extent < kShortAxis) return 1;
  // Long pieces begin on a cache line, and hold whole vectors.
  constexpr int64_t kAlignedSteps = 64;
  constexpr int64_t kLongPiece = 64 * kAlignedSteps;  // Rounding then adds under 2%.
  const int64_t length = CeilDiv(extent, pieces);
  return length >= kLongPiece ? RoundUp(length, kAlignedSteps) : length;
}

class Splitter {
 public:
  // The pieces become a new parallel axis: the first, or with `keeps_rows` the last.
  Splitter(Graph& graph, const Stage& stage, int64_t length, bool keeps_rows)
      : graph_(graph),
        scalars_(graph.scalars),
        stage_(stage),
        length_(length),
        pieces_(CeilDiv(stage.serial[0], length)),
        piece_axis_(keeps_rows ? static_cast<int>(stage.parallel.size()) : 0),
        parts_(stage.parallel) {
    parts_.insert(parts_.begin() + piece_axis_, pieces_);
  }

  // The partial folds, and the stage that joins them.
  std::vector<Stage> SplitFold() {
    Stage partial = FoldPieces(stage_);
    Stage joining = JoinPieces(partial, Stage::Kind::kReduction);
    joining.final_stores = stage_.final_stores;
    Rewriter to_joined;
    to_joined.Bind(Accumulators(stage_.folds), Accumulators(joining.folds));
    RewriteRoots(joining, to_joined);
    return {std::move(partial), std::move(joining)};
  }

  // The total of each piece, the scan of those totals, and the scan of each piece from there.
  std::vector<Stage> SplitScan() {
    Stage totals = stage_;
    totals.kind = Stage::Kind::kReduction;
    totals.stores.clear();
    totals = FoldPieces(std::move(totals));
    Stage carries = JoinPieces(totals, Stage::Kind::kScan);
    for (Scalar accumulator : Accumulators(carries.folds)) {
      carries.stores.push_back(StoreAt(NewPerPiece(accumulator), JoiningPosition(), accumulator));
    }
    Stage scan = ScanPieces(carries);
    return {std::move(totals), std::move(carries), std::move(scan)};
  }

 private:
  TensorId NewPerPiece(Scalar like) { return graph_.AddTensor({like.type(), parts_}); }
  Scalar Piece() const { return scalars_.Axis(piece_axis_, pieces_); }

  // Where a piece's value lies, for a stage that has been cut, and for one that joins the pieces.
  Scalar PiecePosition(int pieces_back = 0) const {
    Index index = Axes(scalars_, parts_);
    index[piece_axis_] = index[piece_axis_] - pieces_back;
    return Linearize(scalars_, index, parts_);
  }
  Scalar JoiningPosition() const {
    Index index = Axes(scalars_, stage_.parallel);
    index.insert(index.begin() + piece_axis_, scalars_.Axis(stage_.parallel.size(), pieces_));
    return Linearize(scalars_, index, parts_);
  }

  // Adds the axis of pieces. Returns whether a point lies before the end of the last piece.
  Scalar Cut(Stage& stage) const {
    const int cut = static_cast<int>(stage.parallel.size());
    const bool takes_whole_axis = length_ == 1 && stage.serial.size() > 1;
    stage.parallel = parts_;
    stage.serial[0] = length_;
    if (takes_whole_axis) stage.serial.erase(stage.serial.begin());
    Index point = Axes(scalars_, stage.extents());
    point.erase(point.begin() + piece_axis_);
    if (takes_whole_axis) point.insert(point.begin() + cut, scalars_.Index(0));
    point[cut] = Piece() * length_ + point[cut];
    const Scalar inside = Lt(point[cut], stage_.serial[0]);
    Rewriter at_point([&](Scalar load) {
      const bool moves = DependsOnAxis(load, cut + 1) || DependsOnAxis(load, piece_axis_);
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
      stage.final_stores.push_back(StoreAt(NewPerPiece(accumulator), PiecePosition(), accumulator));
    }
    for (Fold& fold : stage.folds) fold = PartialFold(std::move(fold), inside);
    return stage;
  }

  // It has no stores yet.
  Stage JoinPieces(const Stage& partial, Stage::Kind kind) const {
    Stage joining{.kind = kind, .parallel = stage_.parallel, .serial = {pieces_}};
    const Store* part = partial.final_stores.data();
    for (const Fold& fold : stage_.folds) {
      Scalars parts;
      for (Scalar x : fold.initial) {
        parts.push_back(LoadAt(x.type(), part++->tensor, JoiningPosition()));
      }
      joining.folds.push_back(JoiningFold(fold, std::move(parts)));
    }
    return joining;
  }

  // A fold with a join starts each piece from nothing, and its carry is joined to what is stored:
  // small elements would be lost if they were added to a large carry one by one.
  Stage ScanPieces(const Stage& carries) const {
    Stage scan = stage_;
    Cut(scan);
    const Scalar has_carry = Lt(0, Piece());
    const Store* carry = carries.stores.data();
    Rewriter with_carries;
    for (Fold& fold : scan.folds) {
      for (Scalar& initial : fold.initial) {
        const Scalar before = Load(initial.type(), carry++->tensor, {PiecePosition(1)}, has_carry);
        initial = Select(has_carry, before, initial);
      }
      if (!fold.join) continue;
      const Scalar own = fold.combiner.left[0];
      with_carries.Bind(own, JoinParts(fold, fold.initial, {own})[0]);
      fold.initial = {Identity(scalars_, *fold.join, own.type())};
    }
    for (Store& store : scan.stores) store.value = with_carries(store.value);
    return scan;
  }

  Graph& graph_;
  ScalarGraph& scalars_;
  const Stage& stage_;
  int64_t length_;
  int64_t pieces_;
  int piece_axis_;
  Dims parts_;  // The stage's parallel axes, with that of the pieces.
};

// Appends the stages that `stage` becomes. One that holds pieces already has enough results, and is
// cut again only for accuracy.
void Split(Graph& graph, Stage stage, const Target& target, bool holds_pieces,
           std::vector<Stage>& stages) {
  const bool has_results = stage.is_scan() || !stage.final_stores.empty();
  int64_t for_speed = 1;
  int64_t for_accuracy = 1;
  if (!stage.serial.empty() && has_results && !AsLibraryProduct(stage, target)) {
    if (!holds_pieces) for_speed = target.gpu ? PiecesForGpu(stage) : PiecesForCpu(stage);
    for_accuracy = PiecesForAccuracy(stage, target);
  }
  const int64_t pieces = std::max(for_speed, for_accuracy);
  if (pieces <= 1) return stages.push_back(std::move(stage));

  if (pieces > stage.serial[0]) FlattenSerialAxes(stage);
  // With the pieces inside each row, the stage can still share a kernel with that row's other work.
  const bool keeps_rows = for_speed <= 1 && FoldsAlongRows(stage) && !AsMatrixProduct(stage);
  Splitter splitter(graph, stage, PieceLength(stage.serial[0], pieces), keeps_rows);
  std::vector<Stage> parts = stage.is_scan() ? splitter.SplitScan() : splitter.SplitFold();
  constexpr size_t kJoiningPart = 1;
  for (size_t i = 0; i < parts.size(); ++i) {
    Split(graph, std::move(parts[i]), target, holds_pieces || i != kJoiningPart, stages);
  }
}

}  // namespace

void SplitFolds(Graph& graph, const Target& target) {
  ExpandStages(graph, [&](Stage stage) {
    std::vector<Stage> stages;
    Split(graph, std::move(stage), target, /*holds_pieces=*/false, stages);
    return stages;
  });
}

}  // namespace tenon
