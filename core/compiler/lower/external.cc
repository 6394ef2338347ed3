#include "core/compiler/lower/external.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "core/compiler/stablehlo/literal.h"

namespace tenon::lower {
namespace {

using Kind = CallAttribute::Kind;

// A splat is written out in full, so its size in the program does not bound this.
constexpr int64_t kMaxAttributeBytes = int64_t{1} << 30;

std::string DescribeCustomCall(const Site& site) {
  return Format("%s \"%s\"", Describe(site.op), site.op.attributes.String("call_target_name"));
}

void AppendTypes(const hlo::Type& type, std::vector<CallType>& types) {
  if (type.kind == hlo::Type::Kind::kTuple) {
    for (const hlo::Type& element : type.elements) AppendTypes(element, types);
  } else {
    types.push_back(type.kind == hlo::Type::Kind::kToken ? CallType() : type.shape);
  }
}

std::vector<CallType> FlatTypes(const Site& site, const std::vector<hlo::ValueId>& values) {
  std::vector<CallType> types;
  for (hlo::ValueId value : values) AppendTypes(site.scope.type(value), types);
  return types;
}

TensorId PackInOrder(ArrayBuilder& arrays, const Array& array, const Dims& order) {
  return arrays.Pack(arrays.Transpose(array, order));
}

Shape InOrder(Shape shape, const Dims& order) {
  const Dims dims = shape.dims;
  for (size_t axis = 0; axis < order.size(); ++axis) shape.dims[axis] = dims[order[axis]];
  return shape;
}

Array UnpackFromOrder(ArrayBuilder& arrays, const Shape& shape, const Dims& order,
                      TensorId packed) {
  if (Product(shape.dims) == 0) return arrays.Zeros(shape);
  Dims inverse(order.size());
  for (int axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return arrays.Transpose(arrays.Unpack(InOrder(shape, order), packed), inverse);
}

CallAttribute ScalarAttribute(std::string name, ElementType type, uint64_t bits) {
  return {std::move(name), Kind::kScalar, type,
          std::string(reinterpret_cast<const char*>(&bits), ByteSize(type))};
}

absl::StatusOr<CallAttribute> ArrayAttribute(const std::string& name, const hlo::Literal& literal) {
  if (ByteSize(literal.shape) > kMaxAttributeBytes) {
    return Unimplemented("the attribute `%s` is too large; pass it as an operand", name);
  }
  CallAttribute array{name, Kind::kArray, literal.shape.type};
  const int64_t copies = literal.is_splat ? Product(literal.shape.dims) : 1;
  for (int64_t i = 0; i < copies; ++i) array.bytes += *literal.bytes;
  return array;
}

absl::StatusOr<std::vector<CallAttribute>> ConvertAttributes(const hlo::Attributes& attributes);

absl::StatusOr<CallAttribute> ConvertAttribute(const std::string& name,
                                               const hlo::Attribute& value) {
  if (const std::optional<hlo::Number> number = value.number()) {
    return ScalarAttribute(name, number->type, number->bits);
  }
  if (const auto* flag = value.As<bool>()) return ScalarAttribute(name, ElementType::kBool, *flag);
  if (const auto* literal = value.As<hlo::Literal>()) return ArrayAttribute(name, *literal);
  if (const auto* text = value.As<std::string>()) {
    return CallAttribute{.name = name, .kind = Kind::kString, .bytes = *text};
  }
  if (const auto* entries = value.As<hlo::Attributes>()) {
    CallAttribute dictionary{name, Kind::kDictionary};
    TENON_ASSIGN_OR_RETURN(dictionary.entries, ConvertAttributes(*entries));
    return dictionary;
  }
  return Invalid("the attribute `%s` must be a number, a dense array, a string or a dictionary",
                 name);
}

absl::StatusOr<std::vector<CallAttribute>> ConvertAttributes(const hlo::Attributes& attributes) {
  std::vector<CallAttribute> converted;
  for (const auto& [name, value] : attributes) {
    TENON_ASSIGN_OR_RETURN(converted.emplace_back(), ConvertAttribute(name, value));
  }
  return converted;
}

absl::StatusOr<std::vector<CallAttribute>> ReadConfig(const hlo::Op& op) {
  if (!op.attributes.String("backend_config").empty()) {
    return Unimplemented(
        "no such target is built in, and an FFI handler takes a dictionary as its backend_config");
  }
  return ConvertAttributes(BackendConfig(op));
}

// A layout lists the axes from minor to major.
std::optional<Dims> OrderOf(const hlo::Attribute& layout, int rank) {
  const auto* axes = layout.As<hlo::Literal>();
  if (axes == nullptr || axes->shape != Shape{ElementType::kI64, {rank}}) return std::nullopt;
  Dims order(rank);
  for (int i = 0; i < rank; ++i) order[rank - 1 - i] = static_cast<int64_t>(ElementBits(*axes, i));
  Dims all(rank);
  std::iota(all.begin(), all.end(), 0);
  return std::ranges::is_permutation(order, all) ? std::optional(order) : std::nullopt;
}

absl::StatusOr<std::vector<Dims>> ReadOrders(const Site& site, hlo::AttributeName name,
                                             const std::vector<hlo::ValueId>& values) {
  const std::vector<hlo::Attribute>& layouts = site.op.attributes.List(name);
  const std::vector<CallType> types = FlatTypes(site, values);
  if (!layouts.empty() && layouts.size() != types.size()) {
    return Invalid("`%s` has %d layouts for %d arrays", name, layouts.size(), types.size());
  }
  std::vector<Dims> orders(layouts.size());
  for (size_t i = 0; i < layouts.size(); ++i) {
    const CallType& type = types[i];
    if (!type) continue;
    const std::optional<Dims> order = OrderOf(layouts[i], type->rank());
    if (!order) return Invalid("layout %d of `%s` must list each axis once", i, name);
    orders[i] = *order;
  }
  return orders;
}

// Where the arrays at `path` lie among those of the flattened `values`, and how many they are.
std::pair<int, int> Locate(const Site& site, const std::vector<hlo::ValueId>& values, int64_t value,
                           absl::Span<const int64_t> path) {
  int first = 0;
  for (int64_t i = 0; i < value; ++i) first += ArrayCount(site.scope.type(values[i]));
  const hlo::Type* type = &site.scope.type(values[value]);
  for (const int64_t index : path) {
    for (int64_t i = 0; i < index; ++i) first += ArrayCount(type->elements[i]);
    type = &type->elements[index];
  }
  return {first, ArrayCount(*type)};
}

absl::StatusOr<std::vector<std::optional<int>>> ReadAliases(const Site& site) {
  std::vector<std::optional<int>> aliases(site.results.size());
  for (const hlo::Attribute& entry : site.op.attributes.List("output_operand_aliases")) {
    const auto& alias = *entry.As<hlo::Attributes>();
    const Dims output = alias.Ints("output_tuple_indices");
    const bool names_result = site.op.results.size() > 1;
    const auto [to, count] = Locate(site, site.op.results, names_result ? output[0] : 0,
                                    absl::MakeSpan(output).subspan(names_result ? 1 : 0));
    const auto [from, operand_count] = Locate(site, site.op.operands, alias.Int("operand_index"),
                                              alias.Ints("operand_tuple_indices"));
    for (int i = 0; i < count; ++i) {
      if (count != operand_count || site.operands[from + i].shape != site.results[to + i] ||
          std::ranges::count(aliases, from + i) > 0) {
        return Invalid("an operand may be the alias of one result, of its own type");
      }
      aliases[to + i] = from + i;
    }
  }
  return aliases;
}

Lowered CallHandler(const Site& site, absl::string_view target) {
  ExternalCall call{.is_custom = true, .target = std::string(target)};
  TENON_ASSIGN_OR_RETURN(call.attributes, ReadConfig(site.op));
  Convention convention{.has_effects = site.op.attributes.Bool("has_side_effect")};
  TENON_ASSIGN_OR_RETURN(convention.operand_orders,
                         ReadOrders(site, "operand_layouts", site.op.operands));
  TENON_ASSIGN_OR_RETURN(convention.result_orders,
                         ReadOrders(site, "result_layouts", site.op.results));
  TENON_ASSIGN_OR_RETURN(convention.aliases, ReadAliases(site));
  return CallExternal(site, std::move(call), std::move(convention));
}

}  // namespace

Arrays CallExternal(const Site& site, ExternalCall call, Convention convention) {
  ArrayBuilder& arrays = site.arrays;
  call.origin = call.is_custom ? DescribeCustomCall(site) : Describe(site.op);
  call.operands = FlatTypes(site, site.op.operands);
  call.results = FlatTypes(site, site.op.results);
  convention.operand_orders.resize(site.operands.size());
  convention.result_orders.resize(site.results.size());
  convention.aliases.resize(site.results.size());

  Tensors operands;
  operands.reserve(site.operands.size());
  for (size_t i = 0; i < site.operands.size(); ++i) {
    operands.push_back(PackInOrder(arrays, site.operands[i], convention.operand_orders[i]));
  }
  std::vector<TensorType> types;
  types.reserve(site.results.size());
  for (size_t i = 0; i < site.results.size(); ++i) {
    types.push_back(
        ArrayBuilder::PackedType(InOrder(site.results[i], convention.result_orders[i])));
  }
  const bool has_token = std::ranges::count(call.operands, CallType()) > 0 ||
                         std::ranges::count(call.results, CallType()) > 0;
  const Tensors packed =
      arrays.graph().External({std::make_shared<ExternalCall>(std::move(call)),
                               std::move(convention.aliases), convention.has_effects || has_token},
                              operands, types);

  Arrays results;
  for (size_t i = 0; i < site.results.size(); ++i) {
    results.push_back(
        UnpackFromOrder(arrays, site.results[i], convention.result_orders[i], packed[i]));
  }
  return results;
}

Lowered LowerFfiCall(const Site& site) {
  const absl::string_view target = site.op.attributes.String("call_target_name");
  if (site.arrays.pointwise()) {
    return site.Refuse(
        Format("the body of a reduction, scatter, sort or map cannot call \"%s\"", target));
  }
  Lowered results = CallHandler(site, target);
  if (results.ok()) return results;
  return WithContext(results.status(), DescribeCustomCall(site));
}

Lowered LowerHostTransfer(const Site& site) {
  const bool has_channel = site.op.kind == OpKind::kSend || site.op.kind == OpKind::kRecv;
  if (has_channel && !site.op.attributes.Bool("is_host_transfer")) {
    return site.Refuse("only transfers to and from the host are supported");
  }
  const bool sends = site.op.kind == OpKind::kSend || site.op.kind == OpKind::kOutfeed;
  const int64_t channel = has_channel ? site.Int("channel_id") : 0;
  return CallExternal(site,
                      {.target = sends ? "send" : "recv",
                       .attributes = {ScalarAttribute("channel", ElementType::kI64, channel)}},
                      {});
}

}  // namespace tenon::lower
