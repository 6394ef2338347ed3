#include "plugins/cpu/host_target.h"

#include <unistd.h>

#include <algorithm>
#include <set>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/compiler/codegen/object_file.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"
#include "os/os.h"

namespace tenon {
namespace {

// Each is "+name" or "-name". They are sorted, so that equal machines give equal targets.
using Features = std::set<std::string>;

struct InstructionSet {
  absl::string_view name;   // As the option cpu_features spells it.
  const char* generic_cpu;  // LLVM's processor with this set and nothing more.
  absl::string_view needs;  // Beyond what the earlier sets need.
  int vector_bytes;
  int vector_registers;
  bool has_fma;
  bool has_masked_memory;
};

#if defined(__x86_64__)

constexpr InstructionSet kInstructionSets[] = {
    {"baseline", "x86-64", "", 16, 16, false, false},
    {"sse4", "x86-64-v2", "+cx16 +popcnt +sahf +sse4.1 +sse4.2 +ssse3", 16, 16, false, false},
    {"avx2", "x86-64-v3", "+avx2 +bmi +bmi2 +f16c +fma +lzcnt +movbe", 32, 16, true, false},
    {"avx512", "x86-64-v4", "+avx512bw +avx512cd +avx512dq +avx512f +avx512vl", 64, 32, true, true},
};

Features HostFeatures() {
  Features features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    features.insert((feature.getValue() ? "+" : "-") + feature.getKey().str());
  }
  return features;
}

// Intel's processors do, and so may a generic one. Only AMD's have SSE4a.
bool StallsOnSubnormals(const Features& features) { return !features.contains("+sse4a"); }

#elif defined(__aarch64__)

constexpr InstructionSet kInstructionSets[] = {{"baseline", "generic", "", 16, 32, true, false}};

// A processor's name implies features that a kernel or an emulator may not offer, so the kernel is
// asked. Vectors are NEON's on every processor.
Features HostFeatures() {
  Features features = {"+neon", "-sme", "-sve"};
  for (std::string& feature : os::ArmFeatures()) features.insert(std::move(feature));
  return features;
}

bool StallsOnSubnormals(const Features&) { return false; }

#endif

struct Host {
  std::string triple;
  std::string cpu;
  Features features;
};

Host AskLlvm() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  return {llvm::sys::getProcessTriple(), llvm::sys::getHostCPUName().str(), HostFeatures()};
}

// `needs` has spaces between its features.
bool HasAll(const Features& features, absl::string_view needs) {
  const std::vector<std::string> names = absl::StrSplit(needs, ' ', absl::SkipEmpty());
  return std::ranges::all_of(names,
                             [&](const std::string& name) { return features.contains(name); });
}

const InstructionSet* BestInstructionSet(const Features& features) {
  const InstructionSet* best = kInstructionSets;
  for (const InstructionSet& set : kInstructionSets) {
    if (!HasAll(features, set.needs)) break;
    best = &set;
  }
  return best;
}

absl::StatusOr<const InstructionSet*> InstructionSetNamed(absl::string_view name) {
  std::vector<absl::string_view> names;
  for (const InstructionSet& set : kInstructionSets) {
    if (set.name == name) return &set;
    names.push_back(set.name);
  }
  return Invalid("the option cpu_features (TENON_CPU_FEATURES) is \"%s\": expected %s or native",
                 absl::Utf8SafeCEscape(name), absl::StrJoin(names, ", "));
}

// `choice` is the option matrix_units.
absl::StatusOr<std::vector<MatrixUnit>> ChooseUnits(const Features& features,
                                                    absl::string_view choice) {
  TENON_RETURN_IF_ERROR(CheckUnitChoice(choice));
  std::vector<MatrixUnit> units;
  for (MatrixUnit unit : CpuMatrixUnits()) {
    unit.is_portable = !HasAll(features, unit.needs);
    if (choice == unit.name || (choice == "native" && !unit.is_portable)) units.push_back(unit);
  }
  return units;
}

}  // namespace

absl::StatusOr<Target> DetectHostTarget(absl::string_view cap, absl::string_view units) {
  static const Host& host = *new Host(AskLlvm());
  Target target{.generator = std::make_shared<LlvmGenerator>(), .triple = host.triple};
  const InstructionSet* set = BestInstructionSet(host.features);
  if (cap == "native") {
    target.cpu = host.cpu;
    target.features = absl::StrJoin(host.features, ",");
  } else {
    TENON_ASSIGN_OR_RETURN(const InstructionSet* highest, InstructionSetNamed(cap));
    set = std::min(set, highest);
    target.cpu = set->generic_cpu;
  }
  target.vector_bytes = set->vector_bytes;
  target.vector_registers = set->vector_registers;
  target.has_fma = set->has_fma;
  target.has_masked_memory = set->has_masked_memory;
  const Features usable = cap == "native" ? host.features : Features();
  if (StallsOnSubnormals(usable)) target.subnormals = Subnormals::kSlow;
  TENON_ASSIGN_OR_RETURN(target.matrix_units, ChooseUnits(usable, units));
  target.cores = static_cast<int>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
  if (const int64_t bytes = os::L2CacheBytes(); bytes > 0) target.l2_cache_bytes = bytes;
  return target;
}

}  // namespace tenon
