#include "core/compiler/hlo/reader.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/compiler/hlo/computation.h"
#include "core/compiler/hlo/schema.h"

namespace tenon::hlo::proto {
namespace {

template <typename T>
T WithId(const std::vector<T>& table, uint64_t id) {
  return id - 1 < table.size() ? table[id - 1] : T();
}

std::vector<Location> ReadStackFrames(const Message& index, ModuleContext& context) {
  std::vector<std::shared_ptr<const std::string>> files;
  for (const absl::string_view name : index.Strings(stack_proto::kFileNames)) {
    files.push_back(context.File(name));
  }
  std::vector<Location> places;
  for (const Message& place : index.Children(stack_proto::kPlaces)) {
    places.push_back({WithId(files, place.Int(stack_proto::kFileId)), place.Int(stack_proto::kLine),
                      place.Int(stack_proto::kColumn)});
  }
  std::vector<Location> frames;
  for (const Message& frame : index.Children(stack_proto::kFrames)) {
    frames.push_back(WithId(places, frame.Int(stack_proto::kPlaceId)));
  }
  return frames;
}

absl::StatusOr<int> LeafAt(const Tree& tree, const Dims& path) {
  const Tree* part = PartAt(tree, path);
  if (part != nullptr && part->count == 1) return part->first;
  return Invalid("an alias or a donor names no array of the entry computation");
}

absl::StatusOr<Attributes*> ArgumentAt(Computation& entry, uint64_t parameter, const Dims& path) {
  if (parameter >= entry.parameters.size()) {
    return Invalid("an alias or a donor names parameter %d; the entry computation has %d",
                   parameter, entry.parameters.size());
  }
  TENON_ASSIGN_OR_RETURN(const int leaf, LeafAt(entry.parameters[parameter], path));
  return &entry.function.argument_attributes[entry.first_arguments[parameter] + leaf];
}

// Says who may give up their memory, with the attributes that JAX uses.
absl::Status MarkDonors(const Message& module, Computation& entry) {
  for (const Message& alias :
       module.Child(module_proto::kAliases).Children(alias_proto::kEntries)) {
    TENON_ASSIGN_OR_RETURN(const int result,
                           LeafAt(entry.result, alias.Ints(alias_proto::kOutputPath)));
    TENON_ASSIGN_OR_RETURN(
        Attributes* const argument,
        ArgumentAt(entry, alias.Int(alias_proto::kOperand), alias.Ints(alias_proto::kOperandPath)));
    argument->Set("tf.aliasing_output", Attribute::Int(result));
  }
  for (const Message& donor : module.Child(module_proto::kDonors).Children(donor_proto::kEntries)) {
    TENON_ASSIGN_OR_RETURN(
        Attributes* const argument,
        ArgumentAt(entry, donor.Int(donor_proto::kParameter), donor.Ints(donor_proto::kPath)));
    argument->Set("jax.buffer_donor", Attribute::Bool(true));
  }
  return module.state().status();
}

absl::Status ReadComputations(const Message& module, ModuleContext& context) {
  for (const absl::string_view bytes : module.Strings(module_proto::kComputations)) {
    const Message message(module.state(), bytes);
    TENON_ASSIGN_OR_RETURN(Computation computation, ReadComputation(message, context));
    const int64_t id = message.Int(computation_proto::kId);
    if (!context.computations.emplace(id, std::move(computation)).second) {
      return Invalid("two HLO computations have the id %d", id);
    }
  }
  return module.state().status();
}

}  // namespace

absl::StatusOr<Module> Read(absl::string_view module) {
  ReadState state(module.size());
  const Message message(state, module);
  ModuleContext context{.payloads = message.Strings(module_proto::kPayloads)};
  context.stack_frames = ReadStackFrames(message.Child(module_proto::kStackFrames), context);
  TENON_RETURN_IF_ERROR(ReadComputations(message, context));

  const int64_t entry_id = message.Int(module_proto::kEntryId);
  const auto entry = context.computations.find(entry_id);
  if (entry == context.computations.end()) {
    return Invalid("the HLO module lacks its entry, computation %d; is it cut short?", entry_id);
  }
  if (entry->second.has_dynamic_parameter) {
    return Unimplemented(
        "a parameter of the HLO module's entry has a dynamic size; pass the array at its bound, "
        "and its size for set-dimension-size");
  }
  TENON_RETURN_IF_ERROR(MarkDonors(message, entry->second));
  entry->second.function.name = "main";

  // TensorFlow appends a function's attributes to its name, in brackets.
  const absl::string_view name = message.String(module_proto::kName);
  Module result{.name = std::string(name.substr(0, name.find('[')))};
  // It marks a module as XLA's, whose scatters are not StableHLO's. The options give the number.
  result.attributes.Set("mhlo.num_partitions", Attribute::Int(1));
  for (auto& [id, computation] : context.computations) {
    if (id != entry_id && !computation.is_called) continue;
    result.functions.push_back(std::move(computation.function));
  }
  std::ranges::sort(result.functions, {}, &Function::name);
  return result;
}

}  // namespace tenon::hlo::proto
