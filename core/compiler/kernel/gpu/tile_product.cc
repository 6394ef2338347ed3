#include "core/compiler/kernel/gpu/tile_product.h"

#include <numeric>

#include "core/compiler/graph/products.h"
#include "core/compiler/kernel/gpu/stages.h"
#include "core/compiler/kernel/words.h"

namespace tenon {
namespace {

// In words. It moves each row of staged sums on to other banks.
constexpr int kStagingPadding = 8;

Stage InWords(const BlockProductForm& form) {
  Stage product = form.stage;
  if (form.unit) {
    PackInWords(product, *form.unit);
  } else {
    for (Scalar& factor : product.folds[0].elements) factor = Bitcast(factor, kWord);
  }
  return product;
}

}  // namespace

TileProduct::TileProduct(KernelBuilder& builder, BlockProductForm form, MatrixUnit::Form layout)
    : builder_(builder),
      scalars_(builder.scalars()),
      form_(std::move(form)),
      in_words_(InWords(form_)),
      type_(in_words_.folds[0].initial[0].type()),
      point_(builder, in_words_),
      thread_(builder.Thread(kBlockThreads)),
      warp_size_(WarpSizeOf(layout, *builder.context().target.gpu)),
      warp_columns_(kBlockThreads / warp_size_ / kWarpRows),
      fragments_(form_.is_cooperative() ? Fragments{.columns = form_.unit->columns}
                                        : FragmentsOf(layout, FloorMod(thread_, warp_size_))),
      warp_(Delinearize(FloorDiv(thread_, warp_size_), {kWarpRows, warp_columns_})),
      rows_(builder, form_, form_.rows, in_words_, point_, thread_),
      columns_(builder, form_, form_.columns, in_words_, point_, thread_) {}

// Copies take no registers, so two slices of them can be on their way.
int TileProduct::buffers() const { return rows_.is_copied() || columns_.is_copied() ? 3 : 2; }

int TileProduct::staging_stride() const { return form_.columns.tile + kStagingPadding; }

int64_t TileProduct::SharedWords() const {
  return std::max<int64_t>(rows_.SharedWords(buffers()) + columns_.SharedWords(buffers()),
                           int64_t{kMinTileRows} * staging_stride());
}

void TileProduct::Place(TensorId shared) {
  shared_ = shared;
  rows_.Place(shared, 0, buffers());
  columns_.Place(shared, rows_.SharedWords(buffers()), buffers());
}

void TileProduct::MoveTo(Scalar first_row, Scalar first_column) {
  rows_.MoveTo(first_row);
  columns_.MoveTo(first_column);
}

int64_t TileProduct::slices() const {
  return CeilDiv(ProductOf(in_words_.extents(), form_.summed), kSliceWords);
}

Scalar TileProduct::FirstRow(int down) const {
  return warp_[0] * kFragmentRows + down * kMinTileRows;
}

Scalar TileProduct::FirstColumn(int across) const {
  return (warp_[1] * fragments_across() + across) * fragments_.columns;
}

Scalar TileProduct::LaneOf(Scalar vector, int lanes, int lane) {
  return builder_.Shuffle(vector, vector, lanes, {lane});
}

std::vector<TilePoint> TileProduct::Places() const {
  std::vector<TilePoint> places;
  for (int down = 0; down < fragments_down(); ++down) {
    for (int across = 0; across < fragments_across(); ++across) {
      for (size_t i = 0; i < fragments_.sum_rows.size(); ++i) {
        places.push_back({FirstRow(down) + fragments_.sum_rows[i],
                          FirstColumn(across) + fragments_.sum_columns[i]});
      }
    }
  }
  return places;
}

// Of the warp's matrices of a cooperative unit, in row-major order.
std::vector<TilePoint> TileProduct::MatrixCorners() const {
  std::vector<TilePoint> corners;
  for (int down = 0; down < fragments_down(); ++down) {
    for (int row = 0; row < kFragmentRows; row += form_.unit->rows) {
      for (int across = 0; across < fragments_across(); ++across) {
        corners.push_back({FirstRow(down) + row, FirstColumn(across)});
      }
    }
  }
  return corners;
}

// A unit has a variable for each fragment, in row-major order. Otherwise each sum has its own.
Variables TileProduct::NewSums(Scalar initial) {
  if (form_.is_cooperative()) {
    Variables sums(MatrixCorners().size());
    for (KernelBuilder::Variable& sum : sums) sum = builder_.NewMatrixSums(form_.unit->id, initial);
    return sums;
  }
  const int lanes = form_.unit ? static_cast<int>(fragments_.sum_rows.size()) : 1;
  return NewVariables(builder_, State(Places().size() / lanes, initial), lanes);
}

Variables TileProduct::NewSums() { return NewSums(in_words_.folds[0].initial[0]); }

Scalars TileProduct::Values(const Variables& sums) {
  if (!form_.unit) return Get(builder_, sums);
  const int lanes = static_cast<int>(fragments_.sum_rows.size());
  Scalars values;
  for (Scalar fragment : Get(builder_, sums)) {
    for (int lane = 0; lane < lanes; ++lane) values.push_back(LaneOf(fragment, lanes, lane));
  }
  return values;
}

// The words that a thread reads of a line at once: those of one step, or a whole vector.
int TileProduct::read_words() const { return std::max(form_.unit->step_words, kVectorWords); }

// This thread's words, of the lines from `first_line` on.
Scalar TileProduct::ReadFragment(FactorSlices& factor, Scalar step, Scalar first_line,
                                 Scalar round) {
  const Scalar depth = (round * fragments_.parts + fragments_.part) * read_words();
  return factor.Read(step, first_line, fragments_.line, depth, read_words());
}

// One step's operand, from one line or two. The words of two alternate.
Scalar TileProduct::StepWords(const Scalars& lines, int step) {
  const int step_words = form_.unit->step_words;
  std::vector<int> selection;
  for (int word = 0; word < step_words; ++word) {
    for (int line = 0; line < std::ssize(lines); ++line) {
      selection.push_back(line * read_words() + step * step_words + word);
    }
  }
  return builder_.Shuffle(lines.front(), lines.back(), read_words(), std::move(selection));
}

void TileProduct::MultiplyOnUnit(const Variables& sums, Scalar step, Scalar round) {
  Scalars columns;
  for (int j = 0; j < fragments_across(); ++j) {
    columns.push_back(ReadFragment(columns_, step, FirstColumn(j), round));
  }
  for (int i = 0; i < fragments_down(); ++i) {
    Scalars rows;
    for (int row = 0; row < kFragmentRows; row += fragments_.columns) {
      rows.push_back(ReadFragment(rows_, step, FirstRow(i) + row, round));
    }
    for (int part = 0; part < read_words() / form_.unit->step_words; ++part) {
      for (int j = 0; j < fragments_across(); ++j) {
        const KernelBuilder::Variable sum = sums[i * fragments_across() + j];
        builder_.Set(sum,
                     builder_.MatrixStep(form_.unit->id, builder_.Get(sum), StepWords(rows, part),
                                         StepWords({columns[j]}, part)));
      }
    }
  }
}

void TileProduct::MultiplyCooperatively(const Variables& sums, Scalar step, Scalar round) {
  const Scalar depth = round * form_.unit->step_words;
  const std::vector<TilePoint> corners = MatrixCorners();
  for (size_t i = 0; i < corners.size(); ++i) {
    const KernelBuilder::Matrix rows = rows_.MatrixAt(step, corners[i].row, depth);
    builder_.MultiplyMatrices(sums[i], rows, columns_.MatrixAt(step, corners[i].column, depth));
  }
}

void TileProduct::MultiplyPlainly(const Variables& sums, Scalar step, Scalar round) {
  using Lines = HashMap<Scalar, Scalars>;  // The terms of each line that has been read.
  const auto terms_of = [&](FactorSlices& factor, Lines& read, Scalar line) {
    const auto [found, is_new] = read.try_emplace(line);
    if (!is_new) return found->second;
    const Scalar words =
        factor.Read(step, line, scalars_.Index(0), round * kVectorWords, kVectorWords);
    for (int k = 0; k < kVectorWords; ++k) {
      found->second.push_back(Bitcast(LaneOf(words, kVectorWords, k), type_));
    }
    return found->second;
  };
  Lines rows;
  Lines columns;
  const std::vector<TilePoint> places = Places();
  for (size_t i = 0; i < places.size(); ++i) {
    const Scalars a = terms_of(rows_, rows, places[i].row);
    const Scalars b = terms_of(columns_, columns, places[i].column);
    Scalar sum = builder_.Get(sums[i]);
    for (int k = 0; k < kVectorWords; ++k) {
      sum = Combine(form_.stage.folds[0].combiner, {sum}, {a[k], b[k]})[0];
    }
    builder_.Set(sums[i], sum);
  }
}

void TileProduct::MultiplySlice(const Variables& sums, Scalar step) {
  if (form_.is_cooperative()) {
    return builder_.For(scalars_.Index(kSliceWords / form_.unit->step_words),
                        [&](Scalar round) { MultiplyCooperatively(sums, step, round); });
  }
  if (!form_.unit) {  // Unrolled, it would read all its factors ahead.
    return builder_.ForRolled(scalars_.Index(kSliceWords / kVectorWords),
                              [&](Scalar round) { MultiplyPlainly(sums, step, round); });
  }
  builder_.For(scalars_.Index(kSliceWords / fragments_.parts / read_words()),
               [&](Scalar round) { MultiplyOnUnit(sums, step, round); });
}

// Step s fetches slice s while it multiplies an earlier one, which is in another buffer.
void TileProduct::Accumulate(const Variables& sums, Scalar first_slice, int64_t count) {
  const int lag = buffers() - 1;
  for (FactorSlices* factor : {&rows_, &columns_}) factor->Begin();
  const auto take_step = [&](Scalar step) {
    builder_.If(Lt(step, count), [&] {
      for (FactorSlices* factor : {&rows_, &columns_}) factor->Fetch(first_slice + step, step);
    });
    builder_.If(Le(lag, step), [&] { MultiplySlice(sums, step - lag); });
    for (FactorSlices* factor : {&rows_, &columns_}) factor->Publish(step);
    if (lag > 1) builder_.AwaitCopies(/*groups_left=*/lag - 1);
    builder_.Barrier();
  };
  // Unrolled, ordinary multiplications move past the barriers, and their factors stay alive.
  const Scalar steps = scalars_.Index(count + lag);
  form_.unit ? builder_.For(steps, take_step) : builder_.ForRolled(steps, take_step);
  for (int axis : form_.summed) point_[axis] = scalars_.Index(0);
}

// A unit rounds in its own way, and its kernels have no registers to spare.
void TileProduct::AccumulateApart(const Variables& sums, Scalar first_slice, int64_t count) {
  if (form_.unit) return Accumulate(sums, first_slice, count);
  const Variables part = NewSums(scalars_.Number(type_, -0.0));
  Accumulate(part, first_slice, count);
  for (size_t i = 0; i < sums.size(); ++i) {
    builder_.Set(sums[i], builder_.Get(sums[i]) + builder_.Get(part[i]));
  }
}

// Puts a row of the warp's fragments in shared memory.
void TileProduct::StageSums(const Variables& sums, int down) {
  const bool is_cooperative = form_.is_cooperative();
  const std::vector<TilePoint> places = is_cooperative ? MatrixCorners() : Places();
  const Scalars values = is_cooperative ? Scalars() : Values(sums);
  const size_t share = places.size() / fragments_down();
  for (size_t i = down * share; i < (down + 1) * share; ++i) {
    const Scalar row = places[i].row - down * kMinTileRows;
    const Scalar position = row * staging_stride() + places[i].column;
    if (is_cooperative) {
      builder_.StoreMatrix(sums[i],
                           {builder_.AddressOf(kWord, shared_, position), staging_stride()});
    } else {
      builder_.Store(shared_, position, Bitcast(values[i], kWord));
    }
  }
}

void TileProduct::StoreStaged(Scalar first_row) {
  const int last_axis = form_.columns.axes.back();
  const int lanes = std::gcd(kVectorWords, in_words_.parallel[last_axis]);
  const int vectors = form_.columns.tile / lanes;
  builder_.For(scalars_.Index(kMinTileRows * vectors / kBlockThreads), [&](Scalar round) {
    const Index at = Delinearize(round * kBlockThreads + thread_, {kMinTileRows, vectors});
    const Scalar row = first_row + at[0];
    const Scalar column = columns_.origin() + at[1] * lanes;
    const Scalar staged = at[0] * staging_stride() + at[1] * lanes + builder_.Lane(lanes);
    const Scalar sums = Bitcast(builder_.LoadNow(kWord, shared_, staged), type_);
    point_.MoveTo(form_.rows.axes, row);
    point_.MoveTo(form_.columns.axes, column);
    point_[last_axis] = point_[last_axis] + builder_.Lane(lanes);
    builder_.If(Lt(row, rows_.extent()) & Lt(column, columns_.extent()),
                [&] { point_.Finish({sums}); });
  });
}

// One row of each warp's fragments at a time goes through shared memory, so that the stores are
// written once, as a loop, and neighbours store neighbours.
void TileProduct::Store(const Variables& sums) {
  builder_.For(scalars_.Index(fragments_down()), [&](Scalar down) {
    for (int i = 0; i < fragments_down(); ++i)
      builder_.If(Eq(down, i), [&] { StageSums(sums, i); });
    builder_.Barrier();
    StoreStaged(rows_.origin() + down * kMinTileRows);
    builder_.Barrier();
  });
}

}  // namespace tenon
