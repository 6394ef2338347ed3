#include "core/compiler/hlo/computation.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "core/compiler/hlo/opcodes.h"
#include "core/compiler/hlo/schema.h"
#include "core/compiler/hlo/sharding.h"

namespace tenon::hlo::proto {
namespace {

// An id may or may not have its computation's id in its high half, even within one module.
uint32_t LocalId(int64_t id) { return static_cast<uint32_t>(id); }

Location ReadLocation(const Message& metadata, ModuleContext& context) {
  const uint64_t frame = static_cast<uint64_t>(metadata.Int(metadata_proto::kFrameId)) - 1;
  if (frame < context.stack_frames.size()) return context.stack_frames[frame];
  if (!metadata.Has(metadata_proto::kFile)) return {};
  return {context.File(metadata.String(metadata_proto::kFile)), metadata.Int(metadata_proto::kLine),
          metadata.Int(metadata_proto::kColumn)};
}

// "train.py:12:3: the HLO instruction add.5"
std::string DescribeInstruction(const Message& instruction, const Location& location) {
  return Format("%s%sthe HLO instruction %.99s", ToString(location), location.known() ? ": " : "",
                instruction.String(instruction_proto::kName));
}

class ComputationReader {
 public:
  ComputationReader(ReadState& state, ModuleContext& context)
      : state_(state), context_(context), builder_(state) {}

  absl::StatusOr<Computation> Read(const Message& computation) {
    for (const absl::string_view bytes : computation.Strings(computation_proto::kInstructions)) {
      const Message instruction(state_, bytes);
      const Location location =
          ReadLocation(instruction.Child(instruction_proto::kMetadata), context_);
      TENON_RETURN_IF_ERROR(state_.status());
      state_.Fail(Define(instruction, location));
      if (state_.ok()) continue;
      return WithContext(state_.status(), DescribeInstruction(instruction, location));
    }
    return Finish(computation);
  }

 private:
  absl::Status Define(const Message& instruction, const Location& location) {
    const FlatShape shape = ReadShape(instruction.Child(instruction_proto::kShape));
    TENON_RETURN_IF_ERROR(state_.status());
    Value value{.tree = shape.tree};
    if (instruction.Has(instruction_proto::kSharding)) {
      value.shardings = ReadShardings(instruction.Child(instruction_proto::kSharding), shape.types);
    }
    const bool is_parameter = instruction.String(instruction_proto::kOpcode) == "parameter";
    if (is_parameter) {
      value.leaves = builder_.AddValues(shape.types);
      has_dynamic_parameter_ |= !std::ranges::all_of(shape.dynamic_axes, &Dims::empty);
    } else {
      TENON_ASSIGN_OR_RETURN(value.leaves, Translate(instruction, shape, location));
      TENON_RETURN_IF_ERROR(CheckTypes(value.leaves, shape.types));
      if (shape.tree.elements.empty() && !value.shardings.empty()) Constrain(value, location);
    }

    const int64_t id = instruction.Int(instruction_proto::kId);
    const auto [entry, is_new] = values_.emplace(LocalId(id), std::move(value));
    if (!is_new) return Invalid("its id, %d, is another's too", id);
    const int64_t number = instruction.Int(instruction_proto::kParameterNumber);
    if (is_parameter && !parameters_.emplace(number, &entry->second).second) {
      return Invalid("parameter %d is defined twice", number);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Values> Translate(const Message& instruction, const FlatShape& shape,
                                   const Location& location) {
    Site site{state_, context_, builder_, instruction, shape, {.location = location}};
    for (const int64_t id : instruction.Ints(instruction_proto::kOperandIds)) {
      const auto found = values_.find(LocalId(id));
      if (found == values_.end()) return Invalid("its operand %d is not defined before it", id);
      site.operands.push_back(&found->second);
    }
    for (const int64_t id : instruction.Ints(instruction_proto::kCalleeIds)) {
      const auto found = context_.computations.find(id);
      if (found == context_.computations.end()) {
        return Invalid("it calls computation %d, which is not defined before it", id);
      }
      site.callees.push_back(&found->second);
    }
    return TranslateInstruction(site);
  }

  absl::Status CheckTypes(const Values& leaves, const std::vector<Type>& declared) const {
    std::vector<Type> found;
    found.reserve(leaves.size());
    for (const ValueId leaf : leaves) found.push_back(builder_.TypeOf(leaf));
    if (found == declared) return absl::OkStatus();
    return Invalid("it gives %s, and its shape says %s", ToString(found), ToString(declared));
  }

  void Constrain(Value& value, const Location& location) {
    Op op{OpKind::kOptimizationBarrier, value.leaves, {}, value.shardings[0], {}, location};
    if (op.attributes.empty()) return;
    if (op.attributes.Has(kShardyAttribute)) {
      op.kind = OpKind::kSdyShardingConstraint;
      op.attributes.Set("sharding", op.attributes.Take(kShardyAttribute));
    }
    value.leaves = builder_.Emit(std::move(op), {builder_.TypeOf(value.leaves[0])});
  }

  absl::StatusOr<Computation> Finish(const Message& message) {
    const absl::string_view name = message.String(computation_proto::kName).substr(0, 99);
    const auto root = values_.find(LocalId(message.Int(computation_proto::kRootId)));
    if (root == values_.end()) return Invalid("the HLO computation %s has no root", name);

    Computation computation{.has_dynamic_parameter = has_dynamic_parameter_,
                            .result = root->second.tree};
    Values arguments;
    std::vector<Attributes> argument_attributes;
    for (const auto& [number, value] : parameters_) {
      if (number != std::ssize(computation.parameters)) {
        return Invalid("the HLO computation %s has no parameter %d", name,
                       computation.parameters.size());
      }
      computation.parameters.push_back(value->tree);
      computation.first_arguments.push_back(static_cast<int>(arguments.size()));
      arguments.insert(arguments.end(), value->leaves.begin(), value->leaves.end());
      std::ranges::copy(value->shardings, std::back_inserter(argument_attributes));
      argument_attributes.resize(arguments.size());
    }
    Function& function = computation.function;
    function = std::move(builder_).Finish(std::move(arguments), root->second.leaves);
    // HLO's names need not be unique.
    function.name = absl::StrCat(name, "#", message.Int(computation_proto::kId));
    function.argument_attributes = std::move(argument_attributes);
    function.result_attributes = root->second.shardings;
    function.result_attributes.resize(function.result_types.size());
    return computation;
  }

  ReadState& state_;
  ModuleContext& context_;
  FunctionBuilder builder_;
  std::map<uint32_t, Value> values_;            // By id.
  std::map<int64_t, const Value*> parameters_;  // By number.
  bool has_dynamic_parameter_ = false;
};

}  // namespace

std::shared_ptr<const std::string> ModuleContext::File(absl::string_view name) {
  std::shared_ptr<const std::string>& file = files[name];
  if (file == nullptr) file = std::make_shared<const std::string>(name);
  return file;
}

absl::StatusOr<Computation> ReadComputation(const Message& computation, ModuleContext& context) {
  TENON_RETURN_IF_ERROR(computation.state().status());
  return ComputationReader(computation.state(), context).Read(computation);
}

}  // namespace tenon::hlo::proto
