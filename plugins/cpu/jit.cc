#include "plugins/cpu/jit.h"

#include <unistd.h>

#include <cmath>
#include <cstring>
#include <string>
#include <utility>

#include "core/base/status.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/ExecutionEngine/Orc/Core.h"
#include "llvm/ExecutionEngine/Orc/MapperJITLinkMemoryManager.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"
#include "os/os.h"
#if LLVM_VERSION_MAJOR >= 20
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#endif
#if LLVM_VERSION_MAJOR >= 21
#include "llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h"
#endif

namespace tenon {
namespace {

namespace orc = llvm::orc;

// The system is asked only when a kernel is about to use AMX, since its consent makes every signal
// stack of the process need more room.
int32_t RequestAmx() {
  static const bool is_granted = os::RequestAmx();
  return is_granted ? 1 : 0;
}

// What kernels call, and what LLVM calls where the instruction set has no instruction.
orc::SymbolMap LibraryFunctions(orc::ExecutionSession& session) {
  orc::SymbolMap symbols;
  const auto add = [&](const std::string& name, auto* function) {
    symbols[session.intern(os::kSymbolPrefix + name)] = {orc::ExecutorAddr::fromPtr(function),
                                                         llvm::JITSymbolFlags::Exported};
  };
  const auto add_math = [&](const std::string& name, double (*wide)(double),
                            float (*narrow)(float)) {
    add(name, wide);
    add(name + "f", narrow);
  };
  add(kRequestAmx, &RequestAmx);
  add("memcpy", &std::memcpy);
  add("memmove", &std::memmove);
  add("memset", &std::memset);
  add("bzero", +[](void* address, size_t bytes) { std::memset(address, 0, bytes); });  // On macOS.
  add("fma", static_cast<double (*)(double, double, double)>(std::fma));
  add("fmaf", &fmaf);
  add_math("ceil", std::ceil, ceilf);
  add_math("floor", std::floor, floorf);
  add_math("nearbyint", std::nearbyint, nearbyintf);
  add_math("rint", std::rint, rintf);
  add_math("round", std::round, roundf);
  add_math("roundeven", std::rint, rintf);  // The same in the default mode, and in every libm.
  add_math("sqrt", std::sqrt, sqrtf);
  add_math("trunc", std::trunc, truncf);
  return symbols;
}

// One reservation holds all the objects, which keeps them within reach of 32-bit offsets.
size_t ReservationBytes(const Plan& plan) {
  constexpr int kMaxSegments = 4;  // Of an object. Each starts on a page of its own.
  const int64_t page = sysconf(_SC_PAGESIZE);
  size_t bytes = page;
  for (const std::string& object : plan.objects) {
    bytes += RoundUp(object.size(), page) + kMaxSegments * page;
  }
  return bytes;
}

// A session of its own for each plan: plans share no name and no lock, and free all that they took.
class Linker {
 public:
  Linker(std::unique_ptr<orc::ExecutorProcessControl> process,
         std::unique_ptr<llvm::jitlink::JITLinkMemoryManager> memory)
      : session_(std::move(process)), layer_(session_, std::move(memory)) {
    session_.setErrorReporter(
        [this](llvm::Error error) { reports_ += llvm::toString(std::move(error)) + "; "; });
  }
  ~Linker() { llvm::consumeError(session_.endSession()); }

  llvm::Expected<std::vector<HostKernel>> Link(const Plan& plan) {
    orc::JITDylib& library = session_.createBareJITDylib("kernels");
    if (llvm::Error error = library.define(orc::absoluteSymbols(LibraryFunctions(session_)))) {
      return error;
    }
    for (const std::string& object : plan.objects) {
      auto buffer = llvm::MemoryBuffer::getMemBufferCopy(object);
      if (llvm::Error error = layer_.add(library, std::move(buffer))) return error;
    }

    const auto name_of = [&](const PlanKernel& kernel) {
      return session_.intern(os::kSymbolPrefix + kernel.symbol);
    };
    orc::SymbolLookupSet names;
    for (const PlanKernel& kernel : plan.kernels) names.add(name_of(kernel));
    names.removeDuplicates();
    llvm::Expected<orc::SymbolMap> symbols =
        session_.lookup({{&library, orc::JITDylibLookupFlags::MatchAllSymbols}}, std::move(names));
    if (!symbols) return symbols.takeError();

    std::vector<HostKernel> entries;
    entries.reserve(plan.kernels.size());
    for (const PlanKernel& kernel : plan.kernels) {
      entries.push_back((*symbols)[name_of(kernel)].getAddress().toPtr<HostKernel>());
    }
    return entries;
  }

  // The causes of a failure, which Link's own error only sums up.
  const std::string& reports() const { return reports_; }

 private:
  std::string reports_;
  orc::ExecutionSession session_;
  orc::ObjectLinkingLayer layer_;
};

absl::Status LinkError(llvm::Error error, const std::string& causes = "") {
  return Internal("cannot load the compiled code: %s%s. %s", causes,
                  llvm::toString(std::move(error)), os::kExecutableMemoryAdvice);
}

absl::StatusOr<LinkedKernels> LinkAnew(const Plan& plan) {
  if (plan.kernels.empty()) return LinkedKernels{};
  auto memory = orc::MapperJITLinkMemoryManager::CreateWithMapper<orc::InProcessMemoryMapper>(
      ReservationBytes(plan));
  if (!memory) return LinkError(memory.takeError());
  auto process = orc::SelfExecutorProcessControl::Create(
      nullptr, std::make_unique<orc::InPlaceTaskDispatcher>());
  if (!process) return LinkError(process.takeError());

  auto linker = std::make_shared<Linker>(std::move(*process), std::move(*memory));
  llvm::Expected<std::vector<HostKernel>> entries = linker->Link(plan);
  if (!entries) return LinkError(entries.takeError(), linker->reports());
  return LinkedKernels{std::move(*entries), std::move(linker)};
}

}  // namespace

// The devices of a grid load its plan one after another, on one thread, and share the code. It dies
// before the plan does, so no other plan can have that address while it lives.
absl::StatusOr<LinkedKernels> LinkKernels(const Plan& plan) {
  thread_local const Plan* latest_plan = nullptr;
  thread_local std::weak_ptr<LinkedKernels> latest;
  if (plan.grid.size() == 1) return LinkAnew(plan);
  std::shared_ptr<LinkedKernels> shared = latest_plan == &plan ? latest.lock() : nullptr;
  if (shared == nullptr) {
    TENON_ASSIGN_OR_RETURN(LinkedKernels linked, LinkAnew(plan));
    shared = std::make_shared<LinkedKernels>(std::move(linked));
    latest = shared;
    latest_plan = &plan;
  }
  return LinkedKernels{shared->entries, shared};
}

}  // namespace tenon
