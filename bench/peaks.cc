// Prints what all of this machine's cores can do at best: f32 operations a second, and then bytes
// read a second from an array of each size, in megabytes, on the command line. With no sizes, it
// prints the operations a second of each matrix unit instead of bytes.
#include <algorithm>
#include <array>
#include <barrier>
#include <bit>
#include <chrono>
#include <functional>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#if defined(__x86_64__)
#include <immintrin.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64;
#elif defined(__AVX__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif
using Vector = float __attribute__((vector_size(kVectorBytes)));

// Enough independent sums to hide the latency of each.
constexpr int kSums = 12;
using Sums = std::array<Vector, kSums>;

const int kThreads = std::thread::hardware_concurrency();
volatile float opaque = 0;

void Consume(const Sums& sums) {
  for (const Vector& sum : sums) opaque = sum[0] * 0;
}

// The least time in which all threads do `work` side by side.
double BestSeconds(const std::function<void(int thread)>& work) {
  constexpr int kRounds = 100;
  std::vector<std::chrono::steady_clock::time_point> times;
  times.reserve(kRounds + 1);
  std::barrier round(kThreads,
                     [&]() noexcept { times.push_back(std::chrono::steady_clock::now()); });
  std::vector<std::jthread> threads(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads[thread] = std::jthread([&, thread] {
      for (int i = 0; i <= kRounds; ++i) {
        work(thread);
        round.arrive_and_wait();
      }
    });
  }
  threads.clear();
  auto best = times.back() - times.front();
  for (int i = 0; i < kRounds; ++i) best = std::min(best, times[i + 1] - times[i]);
  return std::chrono::duration<double>(best).count();
}

// `step` takes sums and a factor, and does so many multiplications and additions for each lane.
template <typename Step>
double OperationsPerSecond(int terms, Step step) {
  constexpr int kSteps = 2'000'000;
  const double seconds = BestSeconds([&](int) {
    const Vector factor = Vector{} + opaque;
    Sums sums = {};
    for (Vector& sum : sums) sum += opaque;
    for (int i = 0; i < kSteps; ++i) {
#pragma GCC unroll 12
      for (Vector& sum : sums) sum = step(sum, factor);
    }
    Consume(sums);
  });
  return 2.0 * terms * kThreads * kSteps * sizeof(Sums) / sizeof(float) / seconds;
}

// `instruction` takes sums of type Wide, and two vectors of type Narrow.
template <typename Wide, typename Narrow, typename Instruction>
void PrintUnit(const char* name, int terms, Instruction instruction) {
  const auto step = [&](Vector sum, Vector factor) {
    const auto words = std::bit_cast<Narrow>(factor);
    return std::bit_cast<Vector>(instruction(std::bit_cast<Wide>(sum), words));
  };
  std::cout << name << ' ' << OperationsPerSecond(terms, step) << '\n';
}

#if defined(__AMX_BF16__) && defined(__AMX_INT8__)
// `step` multiplies into four tiles, of 16 x 16 x 16 words each.
void PrintAmx(const char* name, int terms, void (*step)()) {
  constexpr int kSteps = 100'000;
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  if (syscall(SYS_arch_prctl, kRequestPermission, kTileData) != 0) return;
  alignas(64) static std::array<uint8_t, 64> configuration = {1};
  for (int tile = 0; tile < 8; ++tile) {
    configuration[16 + 2 * tile] = 64;  // Bytes in a row.
    configuration[48 + tile] = 16;      // Rows.
  }
  const double seconds = BestSeconds([&](int) {
    _tile_loadconfig(configuration.data());
    for (int i = 0; i < kSteps; ++i) step();
    _tile_release();
  });
  std::cout << name << ' ' << 2.0 * terms * kThreads * kSteps * 4 * 16 * 16 * 16 / seconds << '\n';
}
#endif

void PrintUnits() {
#if defined(__AMX_BF16__) && defined(__AMX_INT8__)
  PrintAmx("amx_int8", 4, [] {
    _tile_dpbssd(0, 4, 6);
    _tile_dpbssd(1, 4, 7);
    _tile_dpbssd(2, 5, 6);
    _tile_dpbssd(3, 5, 7);
  });
  PrintAmx("amx_bf16", 2, [] {
    _tile_dpbf16ps(0, 4, 6);
    _tile_dpbf16ps(1, 4, 7);
    _tile_dpbf16ps(2, 5, 6);
    _tile_dpbf16ps(3, 5, 7);
  });
#endif
#if defined(__AVX512VNNI__)
  PrintUnit<__m512i, __m512i>("avx512_vnni", 4,
                              [](auto sum, auto x) { return _mm512_dpbusd_epi32(sum, x, x); });
#elif defined(__AVXVNNI__)
  PrintUnit<__m256i, __m256i>("avx_vnni", 4,
                              [](auto sum, auto x) { return _mm256_dpbusd_avx_epi32(sum, x, x); });
#endif
#if defined(__AVX512BF16__)
  PrintUnit<__m512, __m512bh>("avx512_bf16", 2,
                              [](auto sum, auto x) { return _mm512_dpbf16_ps(sum, x, x); });
#endif
#if defined(__ARM_FEATURE_MATMUL_INT8)
  PrintUnit<int32x4_t, int8x16_t>("neon_i8mm", 8,
                                  [](auto sum, auto x) { return vmmlaq_s32(sum, x, x); });
#endif
#if defined(__ARM_FEATURE_DOTPROD)
  PrintUnit<int32x4_t, int8x16_t>("neon_sdot", 4,
                                  [](auto sum, auto x) { return vdotq_s32(sum, x, x); });
#endif
#if defined(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC)
  PrintUnit<float32x4_t, bfloat16x8_t>("neon_bfmmla", 4,
                                       [](auto sum, auto x) { return vbfmmlaq_f32(sum, x, x); });
#endif
}

// Each thread reads its share in so many streams, side by side.
double BytesPerSecond(double bytes, size_t streams) {
  const size_t run = bytes / kThreads / streams / sizeof(Sums) + 1;
  const std::vector<Sums> data(run * streams * kThreads);
  const double seconds = BestSeconds([&](int thread) {
    Sums sums = {};
    for (size_t i = 0; i < run; ++i) {
      for (size_t stream = thread * streams; stream < (thread + 1) * streams; ++stream) {
#pragma GCC unroll 12
        for (int k = 0; k < kSums; ++k) sums[k] += data[stream * run + i][k];
      }
    }
    Consume(sums);
  });
  return data.size() * sizeof(Sums) / seconds;
}

// One stream suits a cache, and leaves much of the memory's bandwidth unused.
double BestBytesPerSecond(double bytes) {
  return std::max({BytesPerSecond(bytes, 1), BytesPerSecond(bytes, 4), BytesPerSecond(bytes, 8)});
}

}  // namespace

int main(int argc, char** argv) {
  std::cout << OperationsPerSecond(1, [](Vector sum, Vector x) { return sum * x + x; }) << '\n';
  if (argc == 1) PrintUnits();
  for (int i = 1; i < argc; ++i) std::cout << BestBytesPerSecond(std::stod(argv[i]) * 1e6) << '\n';
}
