#include "core/compiler/graph/natives.h"

namespace tenon {
namespace {

constexpr absl::string_view kNames[] = {"from_half", "to_half"};

}  // namespace

Scalar CallNative(Native native, ScalarType type, absl::Span<const Scalar> arguments,
                  Scalar (*body)(absl::Span<const Scalar> parameters)) {
  ScalarGraph& graph = arguments[0].graph();
  absl::InlinedVector<ScalarType, 2> types;
  for (Scalar argument : arguments) types.push_back(argument.type());
  const int routine = graph.DefineRoutine(kNames[static_cast<int>(native)], types, body);
  return CallIf(graph.Bool(true), routine, arguments, graph.Bits(type, 0));
}

std::optional<Native> AsNative(Scalar x) {
  if (x->opcode != Opcode::kCallIf) return std::nullopt;
  const auto* name = std::ranges::find(kNames, x.graph().routine(x->immediate).name);
  if (name == std::end(kNames)) return std::nullopt;
  return static_cast<Native>(name - kNames);
}

}  // namespace tenon
