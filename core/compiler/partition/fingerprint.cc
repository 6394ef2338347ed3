#include "core/compiler/partition/fingerprint.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/base/format.h"
#include "core/compiler/stablehlo/op_table.h"
#include "core/compiler/stablehlo/print.h"

namespace tenon::partition {
namespace {

struct Hasher {
  const hlo::Function& function;
  uint64_t& hash;

  template <typename List>
  void AddBytes(const List& list) {
    hash = XXH3_64bits_withSeed(list.data(), list.size() * sizeof(*list.data()), hash);
  }

  void AddTypes(const std::vector<hlo::ValueId>& values) {
    for (const hlo::ValueId value : values) {
      const Shape& shape = function.value_types[value].shape;
      AddBytes(Name(shape.type));
      AddBytes(shape.dims);
    }
  }

  void AddAttributes(const hlo::Op& op) {
    for (const hlo::AttributeInfo& info : hlo::FindOp(op.kind)->attributes) {
      const hlo::Attribute* attribute = op.attributes.Find(info.name);
      if (!attribute || info.name == "backend_config" || info.name == "channel_id") continue;
      const auto* literal = attribute->As<hlo::Literal>();
      if (literal == nullptr) {
        AddBytes(ToString(*attribute));
      } else if (info.name != "value" || literal->shape.rank() == 0) {
        AddBytes(*literal->bytes);
      }
    }
  }

  void Add(const hlo::Region& region) {
    AddTypes(region.arguments);
    for (const hlo::Op& op : region.ops) {
      AddBytes(op.name());
      AddBytes(op.operands);
      AddAttributes(op);
      AddTypes(op.results);
      for (const hlo::Region& inner : op.regions) Add(inner);
    }
    AddBytes(region.results);
  }
};

}  // namespace

std::string Fingerprint(const hlo::Module& module, CollectiveSettings collectives) {
  uint64_t hash = collectives.library_reduces ? 1 : 0;
  for (const hlo::Function& function : module.functions) Hasher{function, hash}.Add(function.body);
  return Format("%.40s (fingerprint %016x)", module.name.empty() ? "main" : module.name, hash);
}

}  // namespace tenon::partition
