#include "core/compiler/stablehlo/op_kind.h"

#include "core/base/hash_table.h"

namespace tenon {
namespace {

constexpr absl::string_view kNames[] = {
#define TENON_OP(kind, name, ...) name,
#include "core/compiler/stablehlo/ops.inc"
#undef TENON_OP
};

}  // namespace

absl::string_view Name(OpKind kind) {
  return kind == OpKind::kUnknown ? "" : kNames[static_cast<int>(kind)];
}

OpKind OpKindNamed(absl::string_view name) {
  static const auto kByName = [] {
    HashMap<absl::string_view, OpKind> by_name;
    for (size_t i = 0; i < std::size(kNames); ++i) by_name[kNames[i]] = static_cast<OpKind>(i);
    return by_name;
  }();
  const auto found = kByName.find(name);
  return found == kByName.end() ? OpKind::kUnknown : found->second;
}

}  // namespace tenon
