#include "tests/simulator/hip/assembler.h"

#include <algorithm>
#include <bit>

#include "tests/simulator/common/accesses.h"

namespace tenon::sim::hip {

Scalar Assembler::New(ScalarType type) { return Constant(type, 0); }

Scalar Assembler::Constant(ScalarType type, uint64_t low, uint64_t high) {
  const auto slot = static_cast<int32_t>(kernel_.frame.size());
  kernel_.frame.push_back(low);
  if (type.is_wide()) kernel_.frame.push_back(high);
  return {slot, type};
}

void Assembler::Emit(Handler run, std::initializer_list<int32_t> fields) {
  kernel_.ops.push_back({.run = run});
  std::ranges::copy(fields, kernel_.ops.back().fields.begin());
}

Scalar Assembler::Compute(std::string_view name, ScalarType result,
                          std::span<const Scalar> inputs) {
  const Handler run = inputs.empty() ? nullptr : FindOperation(name, inputs[0].type);
  if (run == nullptr) Bug(kInvalidImage, name, " is not simulated");
  const Scalar output = New(result);
  Emit(run, {output.slot});
  auto& fields = kernel_.ops.back().fields;
  std::ranges::transform(inputs, &fields[1], &Scalar::slot);
  fields[kInputBitsField] = inputs[0].type.bits;
  fields[kResultBitsField] = result.bits;
  return output;
}

Scalar Assembler::Resize(Scalar x, int bits) {
  const ScalarType type = {bits};
  x.type.is_float = false;
  if (bits < x.type.bits) return Compute("trunc", type, {x});
  if (type.is_wide() != x.type.is_wide()) return Compute("zext", type, {x});
  return {x.slot, type};
}

Scalars Assembler::Reinterpret(const Scalars& lanes, ScalarType type) {
  const int old_bits = lanes[0].type.bits;
  if (old_bits % type.bits != 0 && type.bits % old_bits != 0) {
    Bug(kInvalidImage, "lanes that straddle others are not simulated");
  }
  const auto shift = [&](const char* name, Scalar x, int count) {
    x.type.is_float = false;
    return count == 0 ? x : Compute(name, x.type, {x, Constant(x.type, count)});
  };
  Scalars result;
  for (int first = 0; first < lanes.size() * old_bits; first += type.bits) {
    Scalar lane = Resize(shift("lshr", lanes[first / old_bits], first % old_bits), type.bits);
    for (int bit = old_bits; bit < type.bits; bit += old_bits) {
      const Scalar part = Resize(lanes[(first + bit) / old_bits], type.bits);
      lane = Compute("or", lane.type, {lane, shift("shl", part, bit)});
    }
    result.push_back({lane.slot, type});
  }
  return result;
}

void Assembler::Move(Scalar target, Scalar source) {
  if (target.slot == source.slot) return;
  const int bits = target.type.bits;
  Emit(FindOperation("trunc", {bits}), {target.slot, source.slot, 0, 0, bits, bits});
}

void Assembler::Assign(const Scalars& targets, Scalars sources) {
  for (size_t i = 0; i < sources.size(); ++i) {
    const auto earlier = std::span(targets).first(i);
    if (std::ranges::find(earlier, sources[i].slot, &Scalar::slot) == earlier.end()) continue;
    const Scalar saved = New(sources[i].type);
    Move(saved, sources[i]);
    sources[i] = saved;
  }
  for (size_t i = 0; i < sources.size(); ++i) Move(targets[i], sources[i]);
}

void Assembler::Transfer(const Place& place, Access access, const Scalars& lanes) {
  const int bits = lanes[0].type.bits;
  if (bits < 8 || !std::has_single_bit<unsigned>(bits)) {
    Bug(kInvalidImage, "elements of ", bits, " bits are not simulated in memory");
  }
  constexpr int kMaxLanes = 4;
  const int width = std::min(bits, 64) / 8;
  std::vector<int32_t> slots;
  for (const Scalar& lane : lanes) {
    slots.push_back(lane.slot);
    if (lane.type.is_wide()) slots.push_back(lane.slot + 1);
  }
  for (size_t first = 0; first < slots.size();) {
    const int count = std::min<int>(std::bit_floor(slots.size() - first), kMaxLanes);
    const int32_t offset = first * width;
    Emit(access == Access::kRead ? FindLoad(width, count, /*is_signed=*/false)
                                 : FindStore(width, count),
         {place.base.slot, place.offset + offset});
    Op& op = kernel_.ops.back();
    std::copy_n(&slots[first], count, &op.fields[kDataField]);
    op.space = place.space;
    op.access = place.is_atomic ? Access::kAtomic : access;
    op.alignment = first == 0 ? place.alignment : 1;
    first += count;
  }
}

Label Assembler::NewLabel() {
  labels_.push_back(0);
  return labels_.size() - 1;
}

void Assembler::Bind(Label label) { labels_[label] = kernel_.ops.size(); }

void Assembler::JumpTo(Label label, Handler jump, Scalar condition) {
  jumps_.emplace_back(kernel_.ops.size(), label);
  Emit(jump, {0, condition.slot});
}

void Assembler::Finish() {
  for (const auto& [op, label] : jumps_) kernel_.ops[op].fields[0] = labels_[label] - op;
}

}  // namespace tenon::sim::hip
