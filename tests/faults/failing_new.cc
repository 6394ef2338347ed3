#include "tests/faults/failing_new.h"

#include <dlfcn.h>
#include <execinfo.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>
#include <span>
#include <string_view>

namespace tenon::test {
namespace {

std::atomic<int64_t> live = 0;
std::atomic<int64_t> failures = 0;
std::atomic<int64_t> countdown = 0;
std::atomic<bool> is_armed = false;
std::atomic<bool> is_lasting = false;

std::string_view FileOf(const void* address) {
  Dl_info info;
  return dladdr(address, &info) != 0 ? info.dli_fname : "";
}

// Looks past this program's frames and the libraries that allocate for their callers. The test
// itself, the loader and a simulated driver never run out.
bool IsCalledByPlugin() {
  void* frames[24];
  const int depth = backtrace(frames, std::size(frames));
  for (const void* frame : std::span(frames, depth)) {
    const std::string_view file = FileOf(frame);
    const auto has = [&](std::string_view part) { return file.find(part) != file.npos; };
    if (file != FileOf(&live) && !has("/libstdc++") && !has("/libabsl")) return has("_plugin.so");
  }
  return false;
}

void* Allocate(size_t bytes, std::align_val_t alignment = {}) noexcept {
  if (is_armed) {
    const int64_t left = countdown--;
    if ((left == 0 || (left < 0 && is_lasting)) && IsCalledByPlugin()) {
      ++failures;
      return nullptr;
    }
  }
  void* address = nullptr;
  const size_t boundary = std::max(static_cast<size_t>(alignment), alignof(std::max_align_t));
  if (posix_memalign(&address, boundary, std::max<size_t>(bytes, 1)) != 0) return nullptr;
  ++live;
  return address;
}

void* OrThrow(void* address) { return address != nullptr ? address : throw std::bad_alloc(); }

void Free(void* address) noexcept {
  live -= address != nullptr;
  std::free(address);
}

}  // namespace

int64_t LiveAllocations() { return live; }

FailingNew::FailingNew(int64_t first, Shortage shortage) {
  countdown = first;
  is_lasting = shortage == Shortage::kFromThenOn;
  is_armed = true;
}

FailingNew::~FailingNew() { is_armed = false; }

bool FailingNew::WasReached() { return countdown < 0; }

int64_t FailingNew::Failures() { return failures; }

}  // namespace tenon::test

// A sanitizer would supply any form that was missing here, and not pair it with the others.
using std::align_val_t;
using std::nothrow_t;
using tenon::test::Allocate;
using tenon::test::Free;
using tenon::test::OrThrow;

void* operator new(size_t bytes) { return OrThrow(Allocate(bytes)); }
void* operator new[](size_t bytes) { return OrThrow(Allocate(bytes)); }
void* operator new(size_t bytes, align_val_t to) { return OrThrow(Allocate(bytes, to)); }
void* operator new(size_t bytes, const nothrow_t&) noexcept { return Allocate(bytes); }
void* operator new(size_t bytes, align_val_t to, const nothrow_t&) noexcept {
  return Allocate(bytes, to);
}
void operator delete(void* address) noexcept { Free(address); }
void operator delete(void* address, size_t) noexcept { Free(address); }
void operator delete[](void* address) noexcept { Free(address); }
void operator delete[](void* address, size_t) noexcept { Free(address); }
void operator delete(void* address, align_val_t) noexcept { Free(address); }
void operator delete(void* address, size_t, align_val_t) noexcept { Free(address); }
