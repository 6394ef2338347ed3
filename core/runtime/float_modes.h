// The floating-point modes of the host's threads.
#pragma once

#include <cstdint>

namespace tenon {

// While it lives, the thread rounds to nearest, traps on nothing, and keeps subnormals unless it is
// to flush them. Hosts, and libraries built for fast math, set other modes, which new threads
// inherit.
class DefaultFloatModes {
 public:
  explicit DefaultFloatModes(bool flushes = false)
      : wanted_(kDefault | (flushes ? kFlush : 0)), saved_(Read()) {
    if (!WereWanted()) Write(wanted_);
  }
  ~DefaultFloatModes() {
    if (!WereWanted()) Write(saved_);
  }
  DefaultFloatModes(const DefaultFloatModes&) = delete;
  DefaultFloatModes& operator=(const DefaultFloatModes&) = delete;

 private:
#if defined(__x86_64__)
  static constexpr uint64_t kDefault = 0x1f80;
  static constexpr uint64_t kFlush = 0x8040;  // Results, and operands.
  static constexpr uint64_t kStatusFlags = 0x3f;
  static uint64_t Read() { return __builtin_ia32_stmxcsr(); }
  static void Write(uint64_t modes) { __builtin_ia32_ldmxcsr(modes); }
#elif defined(__aarch64__)
  static constexpr uint64_t kDefault = 0;
  static constexpr uint64_t kFlush = 1 << 24;
  static constexpr uint64_t kStatusFlags = 0;
  static uint64_t Read() {
    uint64_t modes;
    asm volatile("mrs %0, fpcr" : "=r"(modes));
    return modes;
  }
  static void Write(uint64_t modes) { asm volatile("msr fpcr, %0" : : "r"(modes) : "memory"); }
#else
#error "Tenon runs on x86-64 and AArch64."
#endif

  bool WereWanted() const { return (saved_ & ~kStatusFlags) == wanted_; }

  uint64_t wanted_;
  uint64_t saved_;
};

}  // namespace tenon
