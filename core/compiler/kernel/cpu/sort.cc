// Stable sorting of one row at a time, in scratch memory. Keys take an insertion sort when few
// are kept and a radix sort otherwise, of those that may be kept; a general comparator takes a
// merge sort.
#include <bit>

#include "absl/strings/str_cat.h"
#include "core/compiler/kernel/cpu/batches.h"
#include "core/compiler/kernel/cpu/stages.h"

namespace tenon {
namespace {

constexpr ScalarType kIndex = ScalarType::kIndex;
constexpr int64_t kMaxInserted = 64;  // Keys. With more, moving them costs more than a radix sort.
constexpr int64_t kFewestToSieve = 16;  // Keys for each one that is kept.
constexpr int kDigitBits = 8;
constexpr int kDigits = 1 << kDigitBits;

// An array in memory.
struct Array {
  KernelBuilder& builder;
  ScalarType type;
  TensorId tensor;

  Scalar operator[](Scalar position) const { return builder.LoadNow(type, tensor, position); }
  Scalars At(Scalar origin, const Scalars& positions) const {
    Scalars elements;
    for (Scalar position : positions) elements.push_back((*this)[origin + position]);
    return elements;
  }
  void Set(Scalar position, Scalar value) const {
    builder.Store(tensor, position, Convert(value, type));
  }
};

Scalar AsIndex(Scalar integer) { return AssumeIndex(integer, {0, int64_t{1} << 56}); }

// The parameters of each routine. `keys` and `order` each have two halves of `length` elements.
// The keys arrive in the first half, and the sorted positions are left in the first half.
struct KeySort {
  KeySort(KernelBuilder& builder, ScalarType key, ScalarType position)
      : keys{builder, key, builder.PointerParameter()},
        order{builder, position, builder.PointerParameter()},
        counts{builder, position, builder.PointerParameter()},
        length(builder.Parameter(kIndex)),
        keep(builder.Parameter(kIndex)) {}

  Array keys;
  Array order;
  Array counts;
  Scalar length;
  Scalar keep;
};

// The best keys so far stay sorted in the second half; most keys only meet the worst of them.
void InsertionSort(KernelBuilder& builder, const KeySort& sort) {
  const auto best = [&](Scalar place) { return sort.length + place; };
  const auto worst = builder.NewVariable(builder.scalars().Bits(sort.keys.type, 0));
  builder.For(sort.length, [&](Scalar i) {
    const Scalar key = sort.keys[i];
    builder.If(Lt(i, sort.keep) | LtU(key, builder.Get(worst)), [&] {
      const Scalar last = Min(i, sort.keep - 1);
      const auto gap = builder.NewVariable(last);
      builder.While(
          [&] {
            const Scalar at = builder.Get(gap);
            return Lt(0, at) & LtU(key, sort.keys[best(at - 1)]);
          },
          [&] {
            const Scalar at = builder.Get(gap);
            sort.keys.Set(best(at), sort.keys[best(at - 1)]);
            sort.order.Set(at, sort.order[at - 1]);
            builder.Set(gap, at - 1);
          });
      const Scalar at = builder.Get(gap);
      sort.keys.Set(best(at), key);
      sort.order.Set(at, i);
      builder.Set(worst, sort.keys[best(last)]);
    });
  });
}

int RadixPasses(const KeySort& sort) { return BitWidth(sort.keys.type) / kDigitBits; }

// The half in which positions start, so that a pass for every digit leaves them in the first.
Scalar FirstPositions(const KeySort& sort) { return sort.length * (RadixPasses(sort) % 2); }

// The keys are sorted by their distance from `least`, which has no more than so many digits.
struct KeyRange {
  Scalar least;
  Scalar digits;
};

KeyRange RangeOfKeys(KernelBuilder& builder, const KeySort& sort, Scalar count) {
  ScalarGraph& scalars = builder.scalars();
  const Scalar zero = scalars.Bits(sort.keys.type, 0);
  if (RadixPasses(sort) <= 2) return {zero, scalars.Index(RadixPasses(sort))};
  const auto least = builder.NewVariable(Not(zero));
  const auto greatest = builder.NewVariable(zero);
  builder.For(count, [&](Scalar i) {
    const Scalar key = sort.keys[i];
    builder.Set(least, MinU(builder.Get(least), key));
    builder.Set(greatest, MaxU(builder.Get(greatest), key));
  });
  const Scalar origin = builder.Get(least);
  const Scalar unused_bits = AsIndex(LeadingZeros(builder.Get(greatest) - origin));
  return {origin, RadixPasses(sort) - FloorDiv(unused_bits, kDigitBits)};
}

// Sorts the first `count` keys, least significant digit first. The keys change halves with each
// pass, and so do the positions.
void SortByDigits(KernelBuilder& builder, const KeySort& sort, Scalar count) {
  ScalarGraph& scalars = builder.scalars();
  const int passes = RadixPasses(sort);
  const auto half = [&](Scalar pass) { return FloorMod(pass, 2) * sort.length; };
  const KeyRange range = RangeOfKeys(builder, sort, count);
  builder.For(range.digits, [&](Scalar pass) {
    const auto digit_of = [&](Scalar key) {
      const Scalar shifted = ShrU(key - range.least, Convert(pass * kDigitBits, key.type()));
      return AsIndex(ConvertU(shifted, ScalarType::kI64) & (kDigits - 1));
    };
    const Scalar zero = scalars.Bits(sort.counts.type, 0);
    builder.For(scalars.Index(kDigits), [&](Scalar digit) { sort.counts.Set(digit, zero); });
    ForBatches(builder, count, [&](const Scalars& batch) {
      for (Scalar key : sort.keys.At(half(pass), batch)) {
        sort.counts.Set(digit_of(key), sort.counts[digit_of(key)] + 1);
      }
    });
    const auto start = builder.NewVariable(zero);
    builder.For(scalars.Index(kDigits), [&](Scalar digit) {
      const Scalar before = builder.Get(start);
      builder.Set(start, before + sort.counts[digit]);
      sort.counts.Set(digit, before);
    });
    ForBatches(builder, count, [&](const Scalars& batch) {
      const Scalars keys = sort.keys.At(half(pass), batch);
      const Scalars positions = sort.order.At(half(pass + passes), batch);
      Scalars places;
      for (Scalar key : keys) {
        places.push_back(sort.counts[digit_of(key)]);
        sort.counts.Set(digit_of(key), places.back() + 1);
      }
      for (size_t i = 0; i < batch.size(); ++i) {
        if (passes > 1) sort.keys.Set(half(pass + 1) + AsIndex(places[i]), keys[i]);
        sort.order.Set(half(pass + passes + 1) + AsIndex(places[i]), positions[i]);
      }
    });
  });
  builder.If(Eq(FloorMod(passes - range.digits, 2), 1), [&] {
    builder.For(count, [&](Scalar i) { sort.order.Set(i, sort.order[sort.length + i]); });
  });
}

void RadixSort(KernelBuilder& builder, const KeySort& sort) {
  builder.For(sort.length, [&](Scalar i) { sort.order.Set(FirstPositions(sort) + i, i); });
  SortByDigits(builder, sort, sort.length);
}

// A key that `keep` keys do not exceed: the greatest among the least keys of `keep` groups. The
// groups interleave, so that the bound is tight for sorted keys too.
Scalar BoundOfKept(KernelBuilder& builder, const KeySort& sort) {
  const auto least = [&](Scalar group) { return sort.length + group; };
  builder.For(sort.keep, [&](Scalar group) { sort.keys.Set(least(group), sort.keys[group]); });
  const auto next = builder.NewVariable(sort.keep);
  const auto deal_a_round = [&] {
    const Scalar first = builder.Get(next);
    builder.For(sort.keep, [&](Scalar group) {
      const Scalar key = sort.keys[first + group];
      const Scalar so_far = sort.keys[least(group)];
      sort.keys.Set(least(group), Select(LtU(key, so_far), key, so_far));
    });
    builder.Set(next, first + sort.keep);
  };
  builder.While([&] { return Ge(sort.length, builder.Get(next) + sort.keep); }, deal_a_round);
  const auto bound = builder.NewVariable(builder.scalars().Bits(sort.keys.type, 0));
  builder.For(sort.keep, [&](Scalar group) {
    const Scalar key = sort.keys[least(group)];
    const Scalar so_far = builder.Get(bound);
    builder.Set(bound, Select(LtU(so_far, key), key, so_far));
  });
  return builder.Get(bound);
}

// About keep * ln(keep) random keys pass the sieve.
void SieveAndSort(KernelBuilder& builder, const KeySort& sort) {
  const Scalar bound = BoundOfKept(builder, sort);
  const auto passed = builder.NewVariable(builder.scalars().Index(0));
  builder.For(sort.length, [&](Scalar i) {
    const Scalar key = sort.keys[i];
    const Scalar place = builder.Get(passed);
    sort.keys.Set(place, key);
    sort.order.Set(FirstPositions(sort) + place, i);
    builder.Set(passed, Select(LtU(bound, key), place, place + 1));
  });
  SortByDigits(builder, sort, builder.Get(passed));
}

struct KeySortMethod {
  const char* name;
  void (*emit)(KernelBuilder&, const KeySort&);
};

KeySortMethod ChooseMethod(int64_t length, int64_t keep) {
  if (keep <= kMaxInserted) return {"insertion", InsertionSort};
  if (keep <= length / kFewestToSieve) return {"sieve", SieveAndSort};
  return {"radix", RadixSort};
}

void SortKeys(KernelBuilder& builder, const Array& keys, const Array& order, int64_t length,
              int64_t keep) {
  const KernelContext& context = builder.context();
  const KeySortMethod method = ChooseMethod(length, keep);
  const std::string name = absl::StrCat(method.name, "_", Name(keys.type), "_", Name(order.type));
  const int routine = context.library.Routine(name, [&] {
    KernelBuilder inner(context);
    method.emit(inner, KeySort(inner, keys.type, order.type));
    return std::move(inner).Finish();
  });
  const Scalar start = context.scalars.Index(0);
  builder.Call(routine, {builder.AddressOf(keys.type, keys.tensor, start),
                         builder.AddressOf(order.type, order.tensor, start),
                         builder.AddressOf(order.type, builder.Scratch(order.type, kDigits), start),
                         builder.Emit(start + length), builder.Emit(start + keep)});
}

// Bottom up, moving positions between the halves of `order`, and ending in the first.
void MergeSort(KernelBuilder& builder, const std::vector<Array>& elements, const Combiner& less,
               const Array& order, int64_t length) {
  ScalarGraph& scalars = builder.scalars();
  const int passes = std::bit_width<uint64_t>(length - 1);
  const auto half = [&](Scalar pass) { return FloorMod(pass + passes, 2) * length; };
  const auto elements_at = [&](Scalar position) {
    Scalars values;
    for (const Array& array : elements) values.push_back(array[AsIndex(position)]);
    return values;
  };
  builder.For(scalars.Index(length), [&](Scalar i) { order.Set(half(scalars.Index(0)) + i, i); });
  builder.For(scalars.Index(passes), [&](Scalar pass) {
    const Scalar run = AsIndex(Shl(1, Convert(pass, ScalarType::kI64)));
    const auto start = builder.NewVariable(scalars.Index(0));
    const auto merge_two_runs = [&] {
      const Scalar begin = builder.Get(start);
      const Scalar middle = Min(begin + run, length);
      const Scalar end = Min(middle + run, length);
      const auto next_left = builder.NewVariable(begin);
      builder.For(end - begin, [&](Scalar done) {
        const Scalar i = builder.Get(next_left);
        const Scalar j = middle + done - (i - begin);
        const Scalar left = order[half(pass) + Min(i, length - 1)];
        const Scalar right = order[half(pass) + Min(j, length - 1)];
        const Scalars of_right = elements_at(right);
        const Scalar right_is_less = Combine(less, of_right, elements_at(left))[0];
        const Scalar takes_right = Ge(i, middle) | (Lt(j, end) & right_is_less);
        order.Set(half(pass + 1) + begin + done, Select(takes_right, right, left));
        builder.Set(next_left, Select(takes_right, i, i + 1));
      });
      builder.Set(start, end);
    };
    builder.While([&] { return Lt(builder.Get(start), length); }, merge_two_runs);
  });
}

}  // namespace

void EmitSort(KernelBuilder& builder, const Stage& stage, bool as_tasks) {
  ScalarGraph& scalars = builder.scalars();
  const int64_t length = stage.serial[0];
  const Ordering& ordering = *stage.ordering;
  const auto new_array = [&](ScalarType type) {
    return Array{builder, type, builder.Scratch(type, 2 * length)};
  };
  const Array order = new_array(ordering.position.type());
  std::vector<Array> elements;
  for (Scalar element : ordering.elements) elements.push_back(new_array(element.type()));

  ForPieces(builder, Product(stage.parallel), as_tasks, [&](Scalar row) {
    // A Map over the first `count` points of the row.
    const auto emit_map = [&](int64_t count, Stage map) {
      Index point = Delinearize(row, stage.parallel);
      point.push_back(scalars.Axis(0, count));
      Reindex(map, point, {count}, {});
      EmitNest(builder, {std::move(map), WholeBox(scalars, {count})});
    };
    const Scalar place = scalars.Axis(stage.parallel.size(), length);
    Stage copy_in{.parallel = stage.extents()};
    for (size_t i = 0; i < elements.size(); ++i) {
      copy_in.stores.push_back(StoreAt(elements[i].tensor, place, ordering.elements[i]));
    }
    emit_map(length, std::move(copy_in));
    if (ordering.less) {
      MergeSort(builder, elements, *ordering.less, order, length);
    } else {
      SortKeys(builder, elements[0], order, length, ordering.keep);
    }
    Stage copy_out{.parallel = stage.extents(), .stores = stage.stores};
    copy_out.stores[0].value = LoadAt(order.type, order.tensor, place);
    emit_map(ordering.keep, std::move(copy_out));
  });
}

}  // namespace tenon
