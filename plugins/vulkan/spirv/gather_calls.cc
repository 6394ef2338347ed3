#include "plugins/vulkan/spirv/gather_calls.h"

#include <algorithm>

namespace tenon::vulkan {
namespace {

using enum Operation;

// A group's arguments and results are in arrays of each thread's own.
constexpr size_t kMaxGroup = 64;

bool IsPure(const Instruction& at) {
  constexpr Operation kPure[] = {kConstant, kParameter, kCompute, kSplat,
                                 kShuffle,  kAddress,   kCallIf};
  return std::ranges::count(kPure, at.operation) > 0;
}

// Goes over what is left again and again. Each round takes all that is ready but the calls, and
// then the ready calls of one routine.
class CallGatherer {
 public:
  CallGatherer(const Kernel& kernel, const std::vector<Value>& block)
      : kernel_(kernel), left_(block), waiting_(block.begin(), block.end()) {}

  std::vector<Values> Run() && {
    while (!left_.empty()) {
      if (const Values calls = TakeAllButCalls(); !calls.empty()) Take(calls);
      std::erase_if(left_, [&](Value value) { return !waiting_.contains(value); });
    }
    return std::move(groups_);
  }

 private:
  bool HasOperands(const Instruction& at) const {
    return std::ranges::none_of(at.operands, [&](Value x) { return waiting_.contains(x); });
  }

  void Take(const Values& group) {
    for (Value value : group) waiting_.erase(value);
    groups_.push_back(group);
  }

  // Effects keep their order, and a nested block may use any value before it.
  Values TakeAllButCalls() {
    Values calls;
    bool has_passed_any = false;
    bool has_passed_effect = false;
    for (Value value : left_) {
      const Instruction& at = kernel_.instructions[value];
      const bool may_pass = at.blocks.empty() ? IsPure(at) || !has_passed_effect : !has_passed_any;
      const bool is_ready = may_pass && HasOperands(at);
      if (is_ready && !AlwaysCalls(kernel_, at)) {
        Take({value});
        continue;
      }
      const bool is_alike = calls.empty() || kernel_.instructions[calls[0]].callee == at.callee;
      if (is_ready && is_alike && calls.size() < kMaxGroup) calls.push_back(value);
      has_passed_any = true;
      has_passed_effect |= !IsPure(at);
    }
    return calls;
  }

  const Kernel& kernel_;
  std::vector<Value> left_;
  HashSet<Value> waiting_;
  std::vector<Values> groups_;
};

}  // namespace

bool AlwaysCalls(const Kernel& kernel, const Instruction& at) {
  if (at.operation != kCallIf) return false;
  const Instruction& condition = kernel.instructions[at.operands[0]];
  return condition.operation == kConstant && condition.immediate != 0;
}

std::vector<Values> GatherCalls(const Kernel& kernel, const std::vector<Value>& block) {
  return CallGatherer(kernel, block).Run();
}

Words CallForEach(Function& code, Id routine, const Signature& signature,
                  const std::vector<Words>& arguments) {
  const uint32_t count = arguments.size();
  if (count == 1) return {code.Call(routine, signature.result, arguments[0])};
  std::vector<Function::Variable> inputs;
  for (size_t parameter = 0; parameter < signature.parameters.size(); ++parameter) {
    inputs.push_back(code.NewArray(signature.parameters[parameter], count));
    for (uint32_t i = 0; i < count; ++i) {
      code.Set(code.Element(inputs.back(), code.Word(i)), arguments[i][parameter]);
    }
  }
  const Function::Variable outputs = code.NewArray(signature.result, count);
  const auto call = [&](Id i) {
    Words values;
    for (const Function::Variable& input : inputs)
      values.push_back(code.Get(code.Element(input, i)));
    code.Set(code.Element(outputs, i), code.Call(routine, signature.result, values));
  };
  code.For(ScalarType::kI32, code.Word(count), call, spv::LoopControlDontUnrollMask);
  Words results;
  for (uint32_t i = 0; i < count; ++i)
    results.push_back(code.Get(code.Element(outputs, code.Word(i))));
  return results;
}

}  // namespace tenon::vulkan
