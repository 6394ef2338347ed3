#include <algorithm>
#include <iterator>
#include <utility>

#include "core/compiler/legalize/passes.h"

namespace tenon::hlo {
namespace {

// Adds to `packing` the ops that build `value` from leaves, and those to `leaves`.
void Pack(Function& function, ValueId value, std::vector<ValueId>& leaves,
          std::vector<Op>& packing) {
  const Type type = function.value_types[value];
  if (type.kind != Type::Kind::kTuple) return leaves.push_back(value);
  Op tuple{.kind = OpKind::kTuple, .results = {value}};
  for (const Type& element : type.elements) {
    tuple.operands.push_back(function.AddValue(element));
    Pack(function, tuple.operands.back(), leaves, packing);
  }
  packing.push_back(std::move(tuple));
}

// Ends the function with the ops that take `value` apart, and adds its leaves to `leaves`.
void Unpack(Function& function, ValueId value, std::vector<ValueId>& leaves) {
  const Type type = function.value_types[value];
  if (type.kind != Type::Kind::kTuple) return leaves.push_back(value);
  for (size_t i = 0; i < type.elements.size(); ++i) {
    const ValueId element = function.AddValue(type.elements[i]);
    Op get{.kind = OpKind::kGetTupleElement, .operands = {value}, .results = {element}};
    get.attributes.Set("index", Attribute::Int(i));
    function.body.ops.push_back(std::move(get));
    Unpack(function, element, leaves);
  }
}

}  // namespace

void FlattenEntryTuples(Module& module) {
  Function& main = *std::ranges::find(module.functions, "main", &Function::name);
  Region& body = main.body;

  // Each leaf has the attributes of its tuple.
  std::vector<Op> packing;
  const std::vector<ValueId> arguments = std::exchange(body.arguments, {});
  const std::vector<Attributes> argument_attributes = std::exchange(main.argument_attributes, {});
  for (size_t i = 0; i < arguments.size(); ++i) {
    Pack(main, arguments[i], body.arguments, packing);
    main.argument_attributes.resize(body.arguments.size(), argument_attributes[i]);
  }
  body.ops.insert(body.ops.begin(), std::make_move_iterator(packing.begin()),
                  std::make_move_iterator(packing.end()));

  const std::vector<ValueId> results = std::exchange(body.results, {});
  const std::vector<Attributes> result_attributes = std::exchange(main.result_attributes, {});
  for (size_t i = 0; i < results.size(); ++i) {
    Unpack(main, results[i], body.results);
    main.result_attributes.resize(body.results.size(), result_attributes[i]);
  }
  main.result_types.clear();
  for (ValueId result : body.results) main.result_types.push_back(main.value_types[result]);
}

}  // namespace tenon::hlo
