#include "core/compiler/stablehlo/bytecode/cursor.h"

#include <bit>

#include "core/base/status.h"

namespace tenon::hlo::bytecode {

absl::string_view Cursor::Bytes(uint64_t count) {
  const absl::string_view bytes = rest_.substr(0, CheckCount(count));
  rest_.remove_prefix(bytes.size());
  return bytes;
}

uint8_t Cursor::Byte() {
  const absl::string_view byte = Bytes(1);
  return byte.empty() ? 0 : byte[0];
}

// The trailing zeros of the first byte say how many more follow.
uint64_t Cursor::Unsigned() {
  const uint8_t first = Byte();
  if ((first & 1) != 0) return first >> 1;
  const int more = std::countr_zero(first);
  const absl::string_view bytes = Bytes(more);
  uint64_t high = 0;
  for (size_t i = bytes.size(); i-- > 0;) high = high << 8 | static_cast<uint8_t>(bytes[i]);
  return first == 0 ? high : (high << 8 | first) >> (more + 1);
}

int64_t Cursor::Signed() {
  const auto [half, odd] = UnsignedWithFlag();
  return static_cast<int64_t>(odd ? ~half : half);
}

Flagged Cursor::UnsignedWithFlag() {
  const uint64_t value = Unsigned();
  return {value >> 1, (value & 1) != 0};
}

uint64_t Cursor::Bits(int width) { return width <= 8 ? Byte() : Signed(); }

double Cursor::Double() { return std::bit_cast<double>(Bits(64)); }

Dims Cursor::SignedList() {
  Dims values(Count());
  for (int64_t& value : values) value = Signed();
  return values;
}

Section Cursor::NextSection(const char* file) {
  constexpr uint8_t kAligned = 0x80;
  const uint8_t id = Byte();
  const uint64_t size = Unsigned();
  if ((id & kAligned) != 0) {
    const uint64_t alignment = Unsigned();
    if (!std::has_single_bit(alignment)) Fail("a section's alignment is not a power of two");
    Bytes(static_cast<uint64_t>(file - rest_.data()) & (alignment - 1));
  }
  return {id & ~kAligned, Bytes(size)};
}

uint64_t Cursor::CheckCount(uint64_t count) {
  if (count > rest_.size()) Fail("it ends too soon");
  return state_->ok() ? count : 0;
}

void Cursor::Fail(absl::string_view what) {
  if (state_->ok()) state_->Fail(Invalid("the bytecode is damaged: %s", what));
}

bool Cursor::CheckIndex(uint64_t index, size_t size, absl::string_view table) {
  if (index >= size && state_->ok()) {
    Fail(Format("it refers to %s %d, and there are %d", table, index, size));
  }
  return state_->ok();
}

}  // namespace tenon::hlo::bytecode
