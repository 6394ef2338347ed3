#include "absl/strings/str_cat.h"
#include "core/compiler/stablehlo/checks/checks.h"

namespace tenon::hlo {
namespace {

std::vector<Type> OperandTypes(const OpView& op) {
  return TypesOf(op.function(), op.op().operands);
}
std::vector<Type> ResultTypes(const OpView& op) { return TypesOf(op.function(), op.op().results); }

absl::Status ExpectResults(const OpView& op, absl::Span<const Type> types) {
  return CheckValueTypes(op.function(), op.op().results, types, "its results are");
}

absl::Status ExpectOperands(const OpView& op, absl::Span<const Type> types) {
  return CheckValueTypes(op.function(), op.op().operands, types, "its operands are");
}

absl::Status CheckBranches(const OpView& op, ElementType selector) {
  TENON_RETURN_IF_ERROR(op.ExpectOperand(0, {selector}));
  const std::vector<Type> results = ResultTypes(op);
  for (size_t i = 0; i < op.op().regions.size(); ++i) {
    TENON_RETURN_IF_ERROR(op.ExpectRegion(i, {}, results));
  }
  return absl::OkStatus();
}

absl::StatusOr<const Function*> FindCallee(const OpView& op, absl::string_view name) {
  const Function* callee = op.module().Find(name);
  if (callee == nullptr) return Invalid("the module has no function @%.999s", name);
  if (!callee->has_body) return Invalid("@%.999s is declared without a body", name);
  return callee;
}

absl::Status CheckCallOf(const OpView& op, absl::string_view name) {
  TENON_ASSIGN_OR_RETURN(const Function* callee, FindCallee(op, name));
  absl::Status status = ExpectOperands(op, TypesOf(*callee, callee->body.arguments));
  status.Update(ExpectResults(op, callee->result_types));
  return status.ok() ? status : Invalid("%s, as @%.999s has", status.message(), name);
}

// The part of `type` that `path` leads to through its tuples, or null.
const Type* PartAt(const Type& type, absl::Span<const int64_t> path) {
  const Type* part = &type;
  for (int64_t index : path) {
    if (static_cast<uint64_t>(index) >= part->elements.size()) return nullptr;
    part = &part->elements[index];
  }
  return part;
}

absl::Span<const int64_t> PathIn(const Attributes& alias, AttributeName name) {
  const Dims* path = alias.Has(name) ? alias.Find(name)->As<Dims>() : nullptr;
  return path != nullptr ? absl::MakeConstSpan(*path) : absl::Span<const int64_t>();
}

// A path to an output starts with the index of a result only if there are several.
bool IsValidAlias(const OpView& op, const Attributes& alias) {
  const int64_t operand = alias.Int("operand_index");
  const absl::Span<const int64_t> full_path = PathIn(alias, "output_tuple_indices");
  const bool names_result = op.result_count() > 1 && !full_path.empty();
  const int64_t result = names_result ? full_path[0] : op.result_count() == 1 ? 0 : -1;
  if (operand < 0 || operand >= op.operand_count() || result < 0 || result >= op.result_count()) {
    return false;
  }
  const Type* from = PartAt(op.operand_type(operand), PathIn(alias, "operand_tuple_indices"));
  const Type* to = PartAt(op.result_type(result), full_path.subspan(names_result ? 1 : 0));
  return from != nullptr && to != nullptr && from->kind == to->kind && from->shape == to->shape;
}

}  // namespace

absl::Status CheckIf(const OpView& op) { return CheckBranches(op, ElementType::kBool); }

absl::Status CheckCase(const OpView& op) { return CheckBranches(op, ElementType::kI32); }

absl::Status CheckWhile(const OpView& op) {
  const std::vector<Type> state = OperandTypes(op);
  TENON_RETURN_IF_ERROR(op.ExpectRegion(0, state, {TensorType(ElementType::kBool)}));
  TENON_RETURN_IF_ERROR(op.ExpectRegion(1, state, state));
  return ExpectResults(op, state);
}

absl::Status CheckCall(const OpView& op) {
  return CheckCallOf(op, op.attributes().String("callee"));
}

absl::Status CheckComposite(const OpView& op) {
  return CheckCallOf(op, op.attributes().String("decomposition"));
}

absl::Status CheckCustomCall(const OpView& op) {
  TENON_RETURN_IF_ERROR(op.ExpectRange("api_version", 0, 4));
  for (absl::string_view name : op.attributes().Strings("called_computations")) {
    TENON_RETURN_IF_ERROR(FindCallee(op, name).status());
  }
  for (const Attribute& alias : op.attributes().List("output_operand_aliases")) {
    if (alias.As<Attributes>() == nullptr || !IsValidAlias(op, *alias.As<Attributes>())) {
      return op.Wrong("output_operand_aliases", "pairs of an output and an operand of one type");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckNamedComputation(const OpView& op) {
  return op.ExpectRegion(0, OperandTypes(op), ResultTypes(op));
}

absl::Status CheckIdentity(const OpView& op) { return ExpectResults(op, OperandTypes(op)); }

absl::Status CheckTuple(const OpView& op) {
  if (op.result_type(0).kind != Type::Kind::kTuple) return op.WrongResult(0, "a tuple");
  return ExpectOperands(op, op.result_type(0).elements);
}

absl::Status CheckGetTupleElement(const OpView& op) {
  const std::vector<Type>& elements = op.operand_type(0).elements;
  if (op.operand_type(0).kind != Type::Kind::kTuple || elements.empty()) {
    return op.WrongOperand(0, "a tuple with elements");
  }
  TENON_RETURN_IF_ERROR(op.ExpectRange("index", 0, static_cast<int64_t>(elements.size()) - 1));
  return ExpectResults(op, {elements[op.Int("index")]});
}

absl::Status CheckAfterAll(const OpView& op) {
  TENON_RETURN_IF_ERROR(ExpectOperands(op, std::vector<Type>(op.operand_count(), TokenType())));
  return ExpectResults(op, {TokenType()});
}

absl::Status CheckReceive(const OpView& op) {
  const int last = op.result_count() - 1;
  for (int i = 0; i < last; ++i) {
    if (op.result_type(i).kind != Type::Kind::kTensor) return op.WrongResult(i, "a tensor");
  }
  if (op.result_type(last) != TokenType()) return op.WrongResult(last, "a token");
  return ExpectOperands(op, {TokenType()});
}

absl::Status CheckSend(const OpView& op) {
  const int last = op.operand_count() - 1;
  if (op.operand_type(last) != TokenType()) return op.WrongOperand(last, "a token");
  return ExpectResults(op, {TokenType()});
}

}  // namespace tenon::hlo
