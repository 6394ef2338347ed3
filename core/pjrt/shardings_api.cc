#include "abi/extensions/shardings.h"
#include "core/pjrt/bindings.h"
#include "core/pjrt/guard.h"
#include "core/pjrt/program.h"

namespace tenon {
namespace {

template <typename Args>
void LendShardings(Args& args, size_t first) {
  const Program& program = *args.executable->program;
  const bool has_any = !program.shardings.empty();
  args.shardings = has_any ? program.sharding_pointers.data() + first : nullptr;
  args.sharding_sizes = has_any ? program.sharding_sizes.data() + first : nullptr;
}

PJRT_Shardings_Extension MakeExtension(PJRT_Extension_Base* next) {
  PJRT_Shardings_Extension api = {.base = {.struct_size = PJRT_Shardings_Extension_STRUCT_SIZE,
                                           .type = PJRT_Extension_Type_Shardings,
                                           .next = next}};
  TENON_BIND(api, PJRT_Shardings_PJRT_Executable_ParameterShardings, executable, sharding_sizes,
             [](auto& args) {
               args.num_parameters = args.executable->program->plan.parameters.size();
               LendShardings(args, 0);
             });
  TENON_BIND(api, PJRT_Shardings_PJRT_Executable_OutputShardings, executable, sharding_sizes,
             [](auto& args) {
               args.num_outputs = args.executable->program->plan.results.size();
               LendShardings(args, args.executable->program->plan.parameters.size());
               // Hosts refuse a list with nothing in it.
               if (args.num_outputs == 0) args.shardings = nullptr;
             });
  return api;
}

}  // namespace

PJRT_Extension_Base* ShardingsExtension(PJRT_Extension_Base* next) {
  static PJRT_Shardings_Extension extension = MakeExtension(next);
  return &extension.base;
}

}  // namespace tenon
