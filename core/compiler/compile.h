// The compiler's entry: the bytes of a program in, a Plan out.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/compiler/cache_settings.h"
#include "core/compiler/collective_settings.h"
#include "core/compiler/target.h"
#include "core/plan/plan.h"

namespace tenon {

struct CompileOptions {
  int threads = 1;       // How many may generate machine code at once.
  std::string dump_dir;  // If not empty, receives every form of the program, and the timings.
  // When false, each op gets a scalar kernel of its own and the runtime walks the loops: the
  // simple answer that tuned code is tested against.
  bool optimize = true;
  bool verify = false;        // Whether to check the Graph after each pass, and the kernels.
  bool prefers_tf32 = false;  // For f32 products below HIGHEST precision, where a unit has it.
  CacheSettings cache;
  std::string function;  // The entry. If empty: @main, or else the only public function.
  Grid grid;
  CollectiveSettings collectives;
  // Whether the compiler may shard a parameter or a result that the program leaves open: one entry
  // for all, or one for each. Otherwise it is replicated.
  std::vector<bool> may_shard_parameters;
  std::vector<bool> may_shard_results;
};

// `program` is StableHLO, as bytecode or text, or a serialized HLO module. Any number of threads
// may call this at once.
absl::StatusOr<Plan> Compile(absl::string_view program, const Target& target,
                             const CompileOptions& options);

}  // namespace tenon
