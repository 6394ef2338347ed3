#include "core/plan/print.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/dense.h"
#include "core/base/format.h"

namespace tenon {
namespace {

using absl::StrAppend;
using absl::StrCat;

std::string ToString(const Place& place) {
  constexpr const char* kSpaces[] = {"parameter", "result", "constant", "arena+"};
  return StrCat(kSpaces[static_cast<int>(place.space)], place.index);
}

std::string ToString(const std::vector<Place>& places) {
  return absl::StrJoin(places, ", ",
                       [](std::string* out, Place place) { *out += ToString(place); });
}

std::string ToString(const LaunchStep& launch) {
  return StrCat("launch #", launch.kernel, "(", ToString(launch.arguments), ")");
}

// The step's first line.
std::string Heading(const Step& step) {
  if (const auto* launch = std::get_if<LaunchStep>(&step.action)) return ToString(*launch);
  if (const auto* copy = std::get_if<CopyStep>(&step.action)) {
    return StrCat("copy ", copy->bytes, " bytes from ", ToString(copy->from), " to ",
                  ToString(copy->to));
  }
  if (const auto* call = std::get_if<CallStep>(&step.action)) {
    return StrCat("call function ", call->function, "(", ToString(call->parameters), ") -> ",
                  ToString(call->results), " at arena+", call->arena_offset);
  }
  if (const auto* external = std::get_if<ExternalStep>(&step.action)) {
    return StrCat("external #", external->call, "(", ToString(external->operands), ") -> ",
                  ToString(external->results));
  }
  if (const auto* await = std::get_if<AwaitStep>(&step.action)) {
    return StrCat("await all exchanges but ", await->pending);
  }
  if (const auto* loop = std::get_if<WhileStep>(&step.action)) {
    return StrCat("while ", ToString(loop->predicate), " after");
  }
  if (const auto* repeat = std::get_if<RepeatStep>(&step.action)) {
    return StrCat("repeat ", ToString(repeat->count), " times");
  }
  if (std::holds_alternative<SideBySideStep>(step.action)) return "side by side";
  return StrCat("case ", ToString(std::get<CaseStep>(step.action).index));
}

std::string ToString(const ExternalCall& call) {
  if (!call.exchange) return call.target;
  return StrCat(call.target, call.exchange->is_by_library() ? ", by the library" : "",
                call.exchange->overlaps ? ", overlapped" : "");
}

std::string Comment(const PlanLabel& label) {
  return StrCat("  // ", label.name, label.source.empty() ? "" : " at ", label.source);
}

void PrintSteps(const Plan& plan, const Steps& steps, const std::string& indent,
                std::string& text) {
  for (const Step& step : steps) {
    StrAppend(&text, indent, Heading(step), step.label ? Comment(plan.labels[*step.label]) : "",
              "\n");
    if (const auto* loop = std::get_if<WhileStep>(&step.action)) {
      PrintSteps(plan, loop->condition, indent + "  ", text);
      StrAppend(&text, indent, "do\n");
      PrintSteps(plan, loop->body, indent + "  ", text);
    } else if (const auto* repeat = std::get_if<RepeatStep>(&step.action)) {
      PrintSteps(plan, repeat->body, indent + "  ", text);
    } else if (const auto* batch = std::get_if<SideBySideStep>(&step.action)) {
      PrintSteps(plan, batch->launches, indent + "  ", text);
    } else if (const auto* choice = std::get_if<CaseStep>(&step.action)) {
      for (const Steps& branch : choice->branches) {
        StrAppend(&text, indent, "branch\n");
        PrintSteps(plan, branch, indent + "  ", text);
      }
    }
  }
}

// A result that takes a parameter's memory may change only a little of it, and does not count.
int64_t SignatureBytes(const Plan& plan) {
  int64_t bytes = 0;
  for (const PlanParameter& parameter : plan.parameters) bytes += StoredBytes(parameter.shape);
  for (const PlanResult& result : plan.results)
    bytes += result.donor ? 0 : StoredBytes(result.shape);
  return bytes;
}

}  // namespace

std::string Print(const Plan& plan) {
  std::string text;
  for (size_t number = 0; number < plan.functions.size(); ++number) {
    const PlanFunction& function = plan.functions[number];
    StrAppend(&text, "function ", number, ": ", function.arena_bytes, " bytes of arena\n");
    PrintSteps(plan, function.steps, "  ", text);
  }
  for (size_t number = 0; number < plan.external_calls.size(); ++number) {
    StrAppend(&text, "external #", number, ": ", ToString(plan.external_calls[number]), "\n");
  }
  for (const PlanTemporary& temporary : plan.temporaries) {
    StrAppend(&text, "temporary: ", temporary.bytes, " bytes",
              Comment(plan.labels[temporary.label]), "\n");
  }
  StrAppend(&text, "traffic: ", Format("%.0f", plan.cost.bytes_accessed), " bytes accessed, ",
            SignatureBytes(plan), " bytes of parameters and results\n");
  return text;
}

}  // namespace tenon
