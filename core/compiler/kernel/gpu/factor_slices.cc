#include "core/compiler/kernel/gpu/factor_slices.h"

#include <numeric>

#include "core/compiler/graph/products.h"
#include "core/compiler/kernel/gpu/stages.h"
#include "core/compiler/kernel/words.h"

namespace tenon {
namespace {

constexpr int kVectorHalves = 2 * kVectorWords;
constexpr int kMatrixRows = 8;  // Of a transposing load, which also reads so many lines.

bool IsMma(const BlockProductForm& form) {
  return form.unit && form.unit->form == MatrixUnit::Form::kMma;
}

}  // namespace

FactorSlices::FactorSlices(KernelBuilder& builder, const BlockProductForm& form,
                           const BlockProductForm::Side& side, const Stage& in_words, Point& point,
                           Scalar thread)
    : builder_(builder),
      form_(form),
      side_(side),
      in_words_(in_words),
      point_(point),
      thread_(thread),
      word_(in_words.folds[0].elements[side.factor]),
      extent_(ProductOf(in_words.extents(), side.axes)),
      reads_along_sum_(ReadsAlongSum(form.stage, form.stage.folds[0].elements[side.factor])),
      route_(ChooseRoute()),
      lanes_(FetchLanes()) {}

FactorSlices::Route FactorSlices::ChooseRoute() const {
  if (side_.resident_terms > 0) return Route::kResident;
  if (!IsMma(form_)) return Route::kThroughRegisters;
  if (CanCopy(word_, form_.summed.back(), kVectorWords, in_words_.serial.back())) {
    return Route::kCopied;
  }
  const int last = side_.axes.back();
  const bool lies_across = form_.terms_in_word() == 2 &&
                           CanCopy(TermBits(), last, kVectorHalves, in_words_.parallel[last]);
  return lies_across ? Route::kCopiedAcross : Route::kThroughRegisters;
}

bool FactorSlices::CanCopy(Scalar load, int axis, int lanes, int64_t extent) const {
  return load->opcode == Opcode::kLoad && extent % lanes == 0 &&
         !DependsOnAxis(LoadGuard(load), axis) && IsAlignedVector(Position(load), axis, lanes);
}

// Eight neighbours read 16 bytes each at once. Where they are in eight lines, those are padded.
int FactorSlices::line_stride() const { return kSliceWords + (IsMma(form_) ? 0 : kVectorWords); }

int64_t FactorSlices::depth_words() const { return ProductOf(in_words_.extents(), form_.summed); }

// No vector crosses the end of its axis, so that one guard serves all its lanes.
int FactorSlices::FetchLanes() const {
  const int words_per_thread = side_.tile * kSliceWords / kBlockThreads;
  if (reads_along_sum_) {
    return std::gcd(std::min(words_per_thread, kVectorWords), in_words_.serial.back());
  }
  const int widest = kVectorWords * form_.terms_in_word();
  return std::gcd(std::min(words_per_thread, widest), in_words_.parallel[side_.axes.back()]);
}

int64_t FactorSlices::SharedWords(int buffers) const {
  return int64_t{route_ == Route::kResident ? resident_slices() : buffers} * slice_words();
}

void FactorSlices::Place(TensorId shared, int64_t offset, int buffers) {
  shared_ = shared;
  offset_ = offset;
  buffers_ = static_cast<int>(SharedWords(buffers) / slice_words());
}

Scalar FactorSlices::SharedPosition(Scalar step, SlicePoint at) const {
  return offset_ + FloorMod(step, buffers_) * slice_words() + at.line * line_stride() + at.depth;
}

// Of a vector of eight lines. Each row is turned, so that a matrix's rows lie in different banks.
Scalar FactorSlices::PositionAcross(Scalar step, Scalar row, Scalar vector) const {
  const int vectors = side_.tile / kVectorHalves;
  const Scalar turn = FloorDiv(row, std::max(kMatrixRows / vectors, 1));
  return offset_ + FloorMod(step, buffers_) * slice_words() +
         (row * vectors + FloorMod(vector + turn, vectors)) * kVectorWords;
}

// The first word of one of this thread's vectors. Neighbours differ in depth, and so in their
// banks.
FactorSlices::SlicePoint FactorSlices::FetchedPoint(int vector) const {
  const Scalar number = thread_ + vector * kBlockThreads;
  if (!reads_along_sum_) {
    return {FloorDiv(number, kSliceWords) * lanes_, FloorMod(number, kSliceWords)};
  }
  const int vectors = kSliceWords / lanes_;
  return {FloorDiv(number, vectors), FloorMod(number, vectors) * lanes_};
}

// Returns whether the word is inside the factor. Past its edges, the words are zero.
Scalar FactorSlices::MovePoint(Scalar slice, SlicePoint at) {
  const Scalar line = origin_ + at.line;
  const Scalar depth = slice * kSliceWords + at.depth;
  point_.MoveTo(side_.axes, line);
  point_.MoveTo(form_.summed, depth);
  return Lt(line, extent_) & Lt(depth, depth_words());
}

Scalar FactorSlices::FetchVector(int vector, Scalar slice) {
  const Scalar inside = MovePoint(slice, FetchedPoint(vector));
  Scalar& along_memory = point_[reads_along_sum_ ? form_.summed.back() : side_.axes.back()];
  along_memory = along_memory + builder_.Lane(lanes_);
  return Select(inside, Rewriter(GuardLoads(inside))(point_.Rewrite()(word_)), 0);
}

// `to_words` takes the load's axes to those of the point.
void FactorSlices::StartCopy(Scalar to, Scalar load, Scalar inside, Rewriter& to_words) {
  const auto here = [&](Scalar x) {
    return Rewriter(GuardLoads(inside))(point_.Rewrite()(to_words(x)));
  };
  builder_.CopyAsync(builder_.AddressOf(kWord, shared_, to),
                     builder_.AddressOf(load.type(), LoadedTensor(load), here(Position(load))),
                     inside & here(LoadGuard(load)));
}

void FactorSlices::Copy(Scalar number, Scalar slice, Scalar step) {
  constexpr int kVectors = kSliceWords / kVectorWords;
  const SlicePoint at = {FloorDiv(number, kVectors), FloorMod(number, kVectors) * kVectorWords};
  Rewriter unchanged;
  StartCopy(SharedPosition(step, at), word_, MovePoint(slice, at), unchanged);
}

// The rows are in the order that gives a thread the same four words as it has of any other factor.
void FactorSlices::CopyAcross(Scalar number, Scalar slice, Scalar step) {
  const int vectors = side_.tile / kVectorHalves;
  const Scalar row = FloorDiv(number, vectors);
  const Scalar vector = FloorMod(number, vectors);
  const Index place = Delinearize(row, {kVectorWords, kMatrixRows / 2, 2});
  const Scalar word_inside =
      MovePoint(slice, {vector * kVectorHalves, place[1] * kVectorWords + place[0]});

  const int last = form_.summed.back();
  const int64_t terms = form_.stage.serial.back();
  ScalarGraph& scalars = builder_.scalars();
  Rewriter to_words;
  to_words.Bind(scalars.Axis(last, terms),
                scalars.Axis(last, in_words_.serial.back()) * 2 + place[2]);
  const Scalar inside = word_inside & Lt(point_[last] * 2 + place[2], terms);
  StartCopy(PositionAcross(step, row, vector), TermBits(), inside, to_words);
}

void FactorSlices::Begin() {
  if (route_ != Route::kThroughRegisters) return;
  const State zeros(side_.tile * kSliceWords / kBlockThreads / lanes_,
                    builder_.scalars().Bits(kWord, 0));
  fetched_ = NewVariables(builder_, zeros, lanes_);
}

void FactorSlices::Fetch(Scalar slice, Scalar step) {
  for (int i = 0; i < std::ssize(fetched_); ++i) builder_.Set(fetched_[i], FetchVector(i, slice));
  const int copies = is_copied() ? side_.tile * kSliceWords / kVectorWords : 0;
  for (int first = 0; first < copies; first += kBlockThreads) {
    const Scalar number = thread_ + first;
    builder_.If(Lt(number, copies), [&] {
      route_ == Route::kCopied ? Copy(number, slice, step) : CopyAcross(number, slice, step);
    });
  }
}

void FactorSlices::Publish(Scalar step) {
  for (int i = 0; i < std::ssize(fetched_); ++i) {
    SlicePoint at = FetchedPoint(i);
    Scalar& along_memory = reads_along_sum_ ? at.depth : at.line;
    along_memory = along_memory + builder_.Lane(lanes_);
    builder_.Store(shared_, SharedPosition(step, at), builder_.Get(fetched_[i]));
  }
}

Scalar FactorSlices::Read(Scalar step, Scalar first_line, Scalar line, Scalar depth, int words) {
  if (route_ == Route::kCopiedAcross) {
    const Scalar row =
        PositionAcross(step, FloorMod(thread_, kWarpThreads), FloorDiv(first_line, kVectorHalves));
    return builder_.LoadTransposed(builder_.AddressOf(kWord, shared_, row));
  }
  const SlicePoint at = {first_line + line, depth + builder_.Lane(words)};
  return builder_.LoadNow(kWord, shared_, SharedPosition(step, at));
}

KernelBuilder::Matrix FactorSlices::MatrixAt(Scalar step, Scalar first_line, Scalar depth) {
  return {builder_.AddressOf(kWord, shared_, SharedPosition(step, {first_line, depth})),
          line_stride()};
}

Scalar FactorSlices::TermBits() const {
  if (!form_.unit) return word_;
  return *Narrowed(form_.unit->factors, form_.stage.folds[0].elements[side_.factor]);
}

void FactorSlices::StoreTerm(Scalar line, Scalar term, Scalar bits) {
  const int terms = form_.terms_in_word();
  const Index place = Delinearize(term, {buffers_, kSliceWords * terms});
  const Scalar start = SharedPosition(place[0], {line, builder_.scalars().Index(0)});
  builder_.Store(shared_, start * terms + place[1], bits);
}

}  // namespace tenon
