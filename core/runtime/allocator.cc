#include "core/runtime/allocator.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <string>

#include "core/base/format.h"
#include "core/base/status.h"
#include "core/runtime/exception.h"

namespace tenon {
namespace {

// The pool may pass the peak of use by an eighth, or by this much.
constexpr int64_t kMinSlackBytes = int64_t{16} << 20;
// A smaller cache is not worth a thread.
constexpr int64_t kMinSweptBytes = int64_t{1} << 20;
constexpr std::chrono::seconds kSweepInterval{2};
// Uploads run ahead of the kernels that read them by this much of each size, or by two arrays.
constexpr int64_t kMaxBusyBytes = int64_t{128} << 20;

// Sixteen sizes between powers of two, so that near sizes share blocks and little is wasted.
int64_t CapacityFor(int64_t bytes) {
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 16);
  return RoundUp(std::max<int64_t>(bytes, 1), std::max(step, kBufferAlignment));
}

}  // namespace

std::string FormatBytes(int64_t bytes) {
  if (bytes < 1024) return Format("%d bytes", bytes);
  const int power = (std::bit_width(static_cast<uint64_t>(bytes)) - 1) / 10;
  const double amount = static_cast<double>(bytes) / static_cast<double>(int64_t{1} << 10 * power);
  return Format("%.1f %ciB", amount, "KMGTPE"[power - 1]);
}

Allocator::Allocator(Device& device, std::optional<int64_t> limit, Side side)
    : device_(device), side_(side), stats_{.limit = limit} {}

Allocator::~Allocator() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    ReleaseFreedBefore(clock_);
  }
  sweeper_wakeup_.notify_one();
  if (sweeper_.joinable()) sweeper_.join();
}

absl::StatusOr<Allocation> Allocator::Allocate(int64_t bytes, Lifetime lifetime, Writer writer) {
  TENON_ASSIGN_OR_RETURN(const Allocation allocation, Take(bytes, lifetime, writer));
  if (writer == Writer::kComputeStream) return allocation;
  absl::Status status = device_.Await(allocation.last_use);
  if (status.ok()) return allocation;
  Free(allocation);
  return status;
}

absl::StatusOr<Allocation> Allocator::Take(int64_t bytes, Lifetime lifetime, Writer writer) {
  Allocation allocation{.bytes = bytes, .capacity = CapacityFor(bytes)};
  const std::lock_guard lock(mutex_);
  if (stats_.limit && bytes > *stats_.limit - stats_.bytes_in_use) {
    return OutOfMemory(bytes, /*over_limit=*/true);
  }
  if (!TakeCached(allocation, lifetime, writer)) TENON_RETURN_IF_ERROR(TakeNew(allocation));
  stats_.bytes_in_use += bytes;
  stats_.peak_bytes_in_use = std::max(stats_.peak_bytes_in_use, stats_.bytes_in_use);
  stats_.largest_allocation = std::max(stats_.largest_allocation, bytes);
  ++stats_.allocations;
  return allocation;
}

void Allocator::Free(const Allocation& allocation) noexcept {
  const std::lock_guard lock(mutex_);
  stats_.bytes_in_use -= allocation.bytes;
  try {
    if (!sweeping_ && cached_bytes_ + allocation.capacity >= kMinSweptBytes) WakeSweeper();
    bins_[allocation.capacity].push_back({allocation.address, clock_++, allocation.last_use});
    cached_bytes_ += allocation.capacity;
  } catch (const std::exception&) {
    Release(allocation.address, allocation.capacity, allocation.last_use);
  }
}

void Allocator::EmptyCache() {
  const std::lock_guard lock(mutex_);
  ReleaseFreedBefore(clock_);
}

MemoryStats Allocator::stats() {
  const std::lock_guard lock(mutex_);
  return stats_;
}

void Allocator::ResetPeaks() {
  const std::lock_guard lock(mutex_);
  stats_.peak_bytes_in_use = stats_.bytes_in_use;
  stats_.peak_pool_bytes = stats_.pool_bytes;
  stats_.largest_allocation = 0;
}

bool Allocator::TakeCached(Allocation& allocation, Lifetime lifetime, Writer writer) {
  // A small temporary leaves the large blocks to those who need them, and to the sweeper.
  const bool any_larger = lifetime == Lifetime::kTemporary && allocation.bytes >= kMinSweptBytes;
  for (auto bin = bins_.lower_bound(allocation.capacity); bin != bins_.end(); ++bin) {
    auto& [capacity, blocks] = *bin;
    if (capacity > allocation.capacity && !any_larger) break;
    const std::optional<size_t> chosen = Choose(*bin, writer);
    if (!chosen) continue;
    allocation.address = blocks[*chosen].address;
    allocation.capacity = capacity;
    allocation.last_use = blocks[*chosen].last_use;
    blocks.erase(blocks.begin() + *chosen);
    cached_bytes_ -= capacity;
    return true;
  }
  return false;
}

// The newest block that `writer` need not wait for, or the oldest if enough are busy.
std::optional<size_t> Allocator::Choose(const Bins::value_type& bin, Writer writer) const {
  const auto& [capacity, blocks] = bin;
  const Fence passed = device_.passed();
  for (size_t i = blocks.size(); i-- > 0;) {
    if (writer == Writer::kComputeStream || blocks[i].last_use <= passed) return i;
  }
  if (std::ssize(blocks) < std::max<int64_t>(kMaxBusyBytes / capacity, 2)) return std::nullopt;
  return 0;
}

absl::StatusOr<void*> Allocator::AskDevice(int64_t bytes) {
  return side_ == Side::kHost ? device_.AllocatePinned(bytes) : device_.Allocate(bytes);
}

absl::Status Allocator::TakeNew(Allocation& allocation) {
  // Cached blocks of this size were passed over as busy, so they are as good as in use.
  const int64_t busy_bytes = bins_[allocation.capacity].size() * allocation.capacity;
  const int64_t peak = std::max(stats_.peak_bytes_in_use, stats_.bytes_in_use + allocation.bytes);
  const int64_t budget = peak + busy_bytes + std::max(peak / 8, kMinSlackBytes);
  ShrinkPoolTo(std::min(budget, stats_.limit.value_or(budget)) - allocation.capacity);

  TENON_ASSIGN_OR_RETURN(allocation.address, AskDevice(allocation.capacity));
  if (allocation.address == nullptr) {
    ReleaseFreedBefore(clock_);
    TENON_ASSIGN_OR_RETURN(allocation.address, AskDevice(allocation.capacity));
  }
  if (allocation.address == nullptr) return OutOfMemory(allocation.bytes, /*over_limit=*/false);
  stats_.pool_bytes += allocation.capacity;
  stats_.peak_pool_bytes = std::max(stats_.peak_pool_bytes, stats_.pool_bytes);
  return absl::OkStatus();
}

void Allocator::ShrinkPoolTo(int64_t bytes) {
  const auto oldest_time = [](const Bins::value_type& bin) {
    return bin.second.empty() ? INT64_MAX : bin.second.front().freed_at;
  };
  while (stats_.pool_bytes > bytes && cached_bytes_ > 0) {
    Bins::value_type& bin = *std::ranges::min_element(bins_, {}, oldest_time);
    const size_t wanted = CeilDiv(stats_.pool_bytes - bytes, bin.first);
    ReleaseOldest(bin, std::min(wanted, bin.second.size()));
  }
}

void Allocator::Release(void* address, int64_t capacity, Fence last_use) {
  // After a failure the device runs nothing more.
  CatchExceptions([&] { return device_.Await(last_use); }).IgnoreError();
  side_ == Side::kHost ? device_.FreePinned(address) : device_.Free(address, capacity);
  stats_.pool_bytes -= capacity;
}

void Allocator::ReleaseOldest(Bins::value_type& bin, size_t count) {
  auto& [capacity, blocks] = bin;
  for (size_t i = 0; i < count; ++i) {
    Release(blocks[i].address, capacity, blocks[i].last_use);
    cached_bytes_ -= capacity;
  }
  blocks.erase(blocks.begin(), blocks.begin() + count);
}

void Allocator::ReleaseFreedBefore(int64_t time) {
  for (Bins::value_type& bin : bins_) {
    const auto first_kept = std::ranges::lower_bound(bin.second, time, {}, &CachedBlock::freed_at);
    ReleaseOldest(bin, first_kept - bin.second.begin());
  }
}

void Allocator::WakeSweeper() {
  if (!sweeper_.joinable()) sweeper_ = std::thread([this] { Sweep(); });
  sweeping_ = true;
  sweeper_wakeup_.notify_one();
}

void Allocator::Sweep() {
  std::unique_lock lock(mutex_);
  while (!closing_) {
    const int64_t start = clock_;
    sweeper_wakeup_.wait_for(lock, kSweepInterval, [&] { return closing_; });
    ReleaseFreedBefore(start);
    sweeping_ = cached_bytes_ >= kMinSweptBytes;
    sweeper_wakeup_.wait(lock, [&] { return closing_ || sweeping_; });
  }
}

absl::Status Allocator::OutOfMemory(int64_t bytes, bool over_limit) const {
  std::string cause = side_ == Side::kHost ? "the host can pin no more. Use smaller arrays"
                                           : "the device has no more to give. Use smaller arrays";
  if (over_limit) cause = Format("memory_limit is %s. Raise it", FormatBytes(*stats_.limit));
  return absl::ResourceExhaustedError(
      Format("out of memory: cannot allocate %s. This client holds %s, and %s, or delete or donate "
             "arrays.",
             FormatBytes(bytes), FormatBytes(stats_.bytes_in_use), cause));
}

}  // namespace tenon
