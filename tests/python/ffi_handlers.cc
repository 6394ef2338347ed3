// FFI handlers as a user writes them. test_ffi.py builds this with the headers that jaxlib ships.
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <sstream>
#include <string>
#include <string_view>

#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;

namespace {

using Floats = ffi::Buffer<ffi::F32>;
using FloatsOut = ffi::ResultBuffer<ffi::F32>;

std::string log_text;
std::atomic<int> live_counters = 0;

// Adds each element's position in memory, which shows the layouts.
ffi::Error AddPositions(Floats x, FloatsOut y, float scale) {
  if (scale < 0) return ffi::Error::InvalidArgument("the scale is negative");
  for (size_t i = 0; i < x.element_count(); ++i) {
    y->typed_data()[i] = x.typed_data()[i] + scale * static_cast<float>(i);
  }
  return ffi::Error::Success();
}

// Never reads its operand, so it works only if that is where its result is.
ffi::Error DoubleInPlace(Floats, FloatsOut y) {
  for (size_t i = 0; i < y->element_count(); ++i) y->typed_data()[i] *= 2;
  return ffi::Error::Success();
}

ffi::Error LogAttributes(int8_t small, uint64_t large, double real, bool flag,
                         std::string_view text, ffi::Span<const int32_t> list,
                         ffi::Dictionary nested) {
  std::ostringstream out;
  out << int{small} << ' ' << large << ' ' << real << ' ' << flag << ' ' << text;
  for (const int32_t element : list) out << ' ' << element;
  out << ' ' << *nested.get<int64_t>("inner");
  log_text = out.str();
  return ffi::Error::Success();
}

ffi::Error LogValue(ffi::BufferR0<ffi::S32> x) {
  log_text += std::to_string(*x.typed_data()) + " ";
  return ffi::Error::Success();
}

#if XLA_FFI_API_MINOR >= 6
ffi::Error Locate(ffi::LogicalDeviceInfo place, ffi::ResultBufferR1<ffi::S32> y) {
  const int32_t numbers[] = {place.replica_id, place.replica_count, place.partition_id,
                             place.partition_count};
  std::copy_n(numbers, std::size(numbers), y->typed_data());
  return ffi::Error::Success();
}
#endif

struct Counter {
  explicit Counter(int32_t start) : next(start) { ++live_counters; }
  ~Counter() { --live_counters; }

  static inline ffi::TypeId id = {};
  int32_t next;
};

ffi::ErrorOr<std::unique_ptr<Counter>> MakeCounter(int32_t start) {
  return std::make_unique<Counter>(start);
}

ffi::Error Count(Counter* counter, ffi::ResultBufferR0<ffi::S32> y) {
  *y->typed_data() = counter->next++;
  return ffi::Error::Success();
}

ffi::Future SquareOnThreads(ffi::ThreadPool pool, Floats x, FloatsOut y) {
  ffi::Promise promise;
  ffi::Future future(promise);
  const ffi::CountDownPromise tasks(std::move(promise), static_cast<int64_t>(x.element_count()));
  for (size_t i = 0; i < x.element_count(); ++i) {
    pool.Schedule([from = x.typed_data()[i], to = y->typed_data() + i, done = tasks]() mutable {
      *to = from * from;
      done.CountDown(from < 0 ? ffi::Error::InvalidArgument("negative") : ffi::Error::Success());
    });
  }
  return future;
}

}  // namespace

XLA_FFI_DEFINE_HANDLER_SYMBOL(add_positions, AddPositions,
                              ffi::Ffi::Bind().Arg<Floats>().Ret<Floats>().Attr<float>("scale"));
XLA_FFI_DEFINE_HANDLER_SYMBOL(double_in_place, DoubleInPlace,
                              ffi::Ffi::Bind().Arg<Floats>().Ret<Floats>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(log_attributes, LogAttributes,
                              ffi::Ffi::Bind()
                                  .Attr<int8_t>("small")
                                  .Attr<uint64_t>("large")
                                  .Attr<double>("real")
                                  .Attr<bool>("flag")
                                  .Attr<std::string_view>("text")
                                  .Attr<ffi::Span<const int32_t>>("list")
                                  .Attr<ffi::Dictionary>("nested"));
XLA_FFI_DEFINE_HANDLER_SYMBOL(log_value, LogValue, ffi::Ffi::Bind().Arg<ffi::BufferR0<ffi::S32>>());
#if XLA_FFI_API_MINOR >= 6
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    locate, Locate, ffi::Ffi::Bind().Ctx<ffi::LogicalDeviceInfo>().Ret<ffi::BufferR1<ffi::S32>>());
#endif
XLA_FFI_DEFINE_HANDLER_SYMBOL(make_counter, MakeCounter,
                              ffi::Ffi::BindInstantiate().Attr<int32_t>("start"));
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    count, Count, ffi::Ffi::Bind().Ctx<ffi::State<Counter>>().Ret<ffi::BufferR0<ffi::S32>>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(square_on_threads, SquareOnThreads,
                              ffi::Ffi::Bind().Ctx<ffi::ThreadPool>().Arg<Floats>().Ret<Floats>());

extern "C" {

void* counter_id() { return &Counter::id; }

void* counter_info() {
  static auto info = ffi::MakeTypeInfo<Counter>();
  return &info;
}

int counters_alive() { return live_counters; }

const char* take_log() {
  static std::string taken;
  taken = std::move(log_text);
  log_text.clear();
  return taken.c_str();
}

}  // extern "C"
