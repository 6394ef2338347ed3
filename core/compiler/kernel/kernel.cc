#include "core/compiler/kernel/kernel.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/format.h"

namespace tenon {
namespace {

std::string ToString(const ValueType& type) {
  if (type.is_pointer) return "pointer";
  return absl::StrCat(Name(type.element), type.lanes > 1 ? absl::StrCat("x", type.lanes) : "");
}

void PrintBlock(const KernelLibrary& library, const Kernel& kernel, const std::vector<Value>& block,
                int depth, std::string& text) {
  for (Value value : block) {
    const Instruction& at = kernel.instructions[value];
    absl::StrAppend(&text, std::string(2 * depth, ' '), "%", value, ": ", ToString(at.type), " = ",
                    at.operation == Operation::kCompute ? Name(at.opcode) : Name(at.operation));
    if (at.callee >= 0) absl::StrAppend(&text, " @", library[at.callee].symbol);
    for (Value operand : at.operands) absl::StrAppend(&text, " %", operand);
    if (at.immediate != 0) absl::StrAppend(&text, " #", at.immediate);
    if (!at.selection.empty()) absl::StrAppend(&text, " [", absl::StrJoin(at.selection, ","), "]");
    text += '\n';
    for (const std::vector<Value>& inner : at.blocks) {
      if (&inner != &at.blocks[0]) absl::StrAppend(&text, std::string(2 * depth, ' '), "do\n");
      PrintBlock(library, kernel, inner, depth + 1, text);
    }
  }
}

}  // namespace

absl::string_view Name(Operation operation) {
  using enum Operation;
  switch (operation) {
    case kUnbound: return "unbound";
    case kConstant: return "constant";
    case kParameter: return "parameter";
    case kArgument: return "argument";
    case kScratch: return "scratch";
    case kCompute: return "compute";
    case kNative: return "native";
    case kSplat: return "splat";
    case kLaneNumbers: return "lane_numbers";
    case kShuffle: return "shuffle";
    case kLookUp: return "look_up";
    case kAddress: return "address";
    case kLoad: return "load";
    case kGather: return "gather";
    case kStore: return "store";
    case kScatter: return "scatter";
    case kCopy: return "copy";
    case kPrefetch: return "prefetch";
    case kVariable: return "variable";
    case kGet: return "get";
    case kSet: return "set";
    case kForTasks: return "for_tasks";
    case kFor: return "for";
    case kWhile: return "while";
    case kIf: return "if";
    case kCall: return "call";
    case kCallIf: return "call_if";
    case kReturn: return "return";
    case kArgumentList: return "argument_list";
    case kLaunch: return "launch";
    case kRunTask: return "run_task";
    case kMultiplyBlock: return "multiply_block";
    case kMatrixStep: return "matrix_step";
    case kAmx: return "amx";
    case kTask: return "task";
    case kThread: return "thread";
    case kBarrier: return "barrier";
    case kCopyAsync: return "copy_async";
    case kAwaitCopies: return "await_copies";
    case kMatrixSums: return "matrix_sums";
    case kMatrixMultiply: return "matrix_multiply";
    case kMatrixStore: return "matrix_store";
    case kLoadTransposed: return "load_transposed";
    case kWarpShuffle: return "warp_shuffle";
    case kAtomic: return "atomic";
  }
  return "unknown";
}

std::string KernelLibrary::Fingerprint(const Kernel& kernel) const {
  std::vector<int64_t> words = {kernel.arguments, kernel.tasks, kernel.threads,
                                kernel.scratch_bytes};
  const auto add_list = [&](const auto& list) {
    words.push_back(std::ssize(list));
    words.insert(words.end(), list.begin(), list.end());
  };
  add_list(kernel.body);
  for (const Instruction& at : kernel.instructions) {
    words.insert(words.end(), {static_cast<int>(at.operation), static_cast<int>(at.opcode),
                               static_cast<int>(at.type.element), at.type.lanes, at.immediate});
    add_list(at.operands);
    add_list(at.selection);
    for (const std::vector<Value>& block : at.blocks) add_list(block);
    if (at.callee >= 0) add_list(kernels_[at.callee].symbol);
  }
  const XXH128_hash_t hash = XXH3_128bits(words.data(), words.size() * sizeof(int64_t));
  return Format("kernel_%016x%016x", hash.high64, hash.low64);
}

int KernelLibrary::Add(Kernel kernel) {
  if (!kernel.is_routine) kernel.symbol = Fingerprint(kernel);
  const auto [entry, is_new] = numbers_.try_emplace(kernel.symbol, size());
  if (is_new) kernels_.push_back(std::move(kernel));
  return entry->second;
}

int KernelLibrary::Routine(const std::string& name, absl::FunctionRef<Kernel()> build) {
  const std::string symbol = "routine_" + name;
  if (const auto found = numbers_.find(symbol); found != numbers_.end()) return found->second;
  Kernel routine = build();
  routine.symbol = symbol;
  routine.is_routine = true;
  return Add(std::move(routine));
}

std::string Print(const KernelLibrary& library) {
  std::string text;
  for (int number = 0; number < library.size(); ++number) {
    const Kernel& kernel = library[number];
    text += Format("#%d %s: %d tasks, %d bytes of scratch, %d instructions\n", number,
                   kernel.symbol, kernel.tasks, kernel.scratch_bytes, kernel.instructions.size());
    PrintBlock(library, kernel, kernel.body, 1, text);
  }
  return text;
}

}  // namespace tenon
