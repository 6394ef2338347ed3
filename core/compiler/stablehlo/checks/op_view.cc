#include "core/compiler/stablehlo/checks/op_view.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/limits.h"
#include "core/compiler/stablehlo/print.h"

namespace tenon::hlo {
namespace {

bool IsPromotable(ElementType from, ElementType to) {
  const bool same_kind = Info(from).kind == Info(to).kind || (IsInteger(from) && IsInteger(to));
  return same_kind && Info(from).bits <= Info(to).bits;
}

bool IsTensorOf(const Type& type, const Shape& shape) {
  return type.kind == Type::Kind::kTensor && type.shape == shape;
}

}  // namespace

absl::Status OpView::ExpectOperand(int i, const Shape& shape) const {
  return IsTensorOf(operand_type(i), shape) ? absl::OkStatus() : WrongOperand(i, ToString(shape));
}

absl::Status OpView::ExpectResult(int i, const Shape& shape) const {
  if (Type& type = function_.value_types[op_.results[i]]; HasDynamicSize(type)) {
    FillDynamicSizes(type, {.shape = shape});
  }
  return IsTensorOf(result_type(i), shape) ? absl::OkStatus() : WrongResult(i, ToString(shape));
}

absl::Status OpView::ExpectCounts(int64_t operands, int64_t results) const {
  if (operand_count() == operands && result_count() == results) return absl::OkStatus();
  return Invalid("it has %d operands and %d results; expected %d and %d", operand_count(),
                 result_count(), operands, results);
}

absl::Status OpView::ExpectIndexList(int i, int64_t length) const {
  if (IsInteger(operand(i).type) && operand(i).dims == Dims{length}) return absl::OkStatus();
  return WrongOperand(i, absl::StrCat("a list of ", length, " integers"));
}

absl::Status OpView::ExpectRegion(int i, absl::Span<const Type> arguments,
                                  absl::Span<const Type> results) const {
  const Region& region = op_.regions[i];
  TENON_RETURN_IF_ERROR(CheckValueTypes(function_, region.arguments, arguments,
                                        absl::StrCat("region ", i, " takes")));
  return CheckValueTypes(function_, region.results, results,
                         absl::StrCat("region ", i, " returns"));
}

absl::StatusOr<std::vector<ElementType>> OpView::ExpectCombiner(
    int i, absl::Span<const ElementType> types) const {
  const std::vector<ValueId>& arguments = op_.regions[i].arguments;
  std::vector<ElementType> used(types.begin(), types.end());
  std::vector<Type> scalars;
  for (size_t k = 0; k < used.size(); ++k) {
    if (k < arguments.size()) {
      const ElementType written = function_.value_types[arguments[k]].shape.type;
      if (IsPromotable(used[k], written)) used[k] = written;
    }
    scalars.push_back(TensorType(used[k]));
  }
  std::vector<Type> both = scalars;
  both.insert(both.end(), scalars.begin(), scalars.end());
  TENON_RETURN_IF_ERROR(ExpectRegion(i, both, scalars));
  return used;
}

absl::Status OpView::ExpectRange(AttributeName name, int64_t min, int64_t max) const {
  if (Int(name) >= min && Int(name) <= max) return absl::OkStatus();
  return Wrong(name, absl::StrCat("a number from ", min, " to ", max));
}

absl::Status OpView::ExpectAxis(AttributeName name, int rank) const {
  if (Int(name) >= 0 && Int(name) < rank) return absl::OkStatus();
  return Wrong(name, absl::StrCat("an axis of an array of rank ", rank));
}

absl::StatusOr<Dims> OpView::ExpectDistinctAxes(Names names, int rank) const {
  Dims named(rank, 0);
  for (AttributeName name : names) {
    const bool is_list = attributes().Find(name)->As<Dims>() != nullptr;
    for (int64_t axis : is_list ? Ints(name) : Dims{Int(name)}) {
      if (axis < 0 || axis >= rank) {
        return Wrong(name, absl::StrCat("axes of an array of rank ", rank));
      }
      if (++named[axis] > 1) {
        return Wrong(name, absl::StrCat("axis ", axis, " only once in `",
                                        absl::StrJoin(names, "` and `"), "`"));
      }
    }
  }
  Dims others;
  for (int axis = 0; axis < rank; ++axis) {
    if (named[axis] == 0) others.push_back(axis);
  }
  return others;
}

absl::Status OpView::ExpectLength(Names names, size_t length) const {
  for (AttributeName name : names) {
    if (Ints(name).size() != length) return Wrong(name, absl::StrCat("a list of length ", length));
  }
  return absl::OkStatus();
}

absl::Status OpView::ExpectAtLeast(Names names, int64_t min) const {
  for (AttributeName name : names) {
    for (int64_t value : Ints(name)) {
      if (value < min) return Wrong(name, absl::StrCat("no entry below ", min));
    }
  }
  return absl::OkStatus();
}

absl::Status OpView::ExpectSorted(Names names) const {
  for (AttributeName name : names) {
    if (!std::ranges::is_sorted(Ints(name))) return Wrong(name, "increasing order");
  }
  return absl::OkStatus();
}

absl::Status OpView::ExpectSameSizes(AttributeName a, const Shape& a_shape, AttributeName b,
                                     const Shape& b_shape) const {
  const Dims a_sizes = SizesOf(a_shape, Ints(a));
  const Dims b_sizes = SizesOf(b_shape, Ints(b));
  if (a_sizes == b_sizes) return absl::OkStatus();
  return Invalid("`%s` names sizes %s of %s, and `%s` sizes %s of %s; expected the same sizes", a,
                 ListToString(a_sizes), ToString(a_shape), b, ListToString(b_sizes),
                 ToString(b_shape));
}

absl::Status OpView::Wrong(AttributeName name, absl::string_view expected) const {
  const Attribute* value = attributes().Find(name);
  return Invalid("`%s` is %s; expected %s", name, value != nullptr ? ToString(*value) : "missing",
                 expected);
}

absl::Status OpView::WrongOperand(int i, absl::string_view expected) const {
  return Invalid("operand %d has type %s; expected %s", i, ToString(operand_type(i)), expected);
}

absl::Status OpView::WrongResult(int i, absl::string_view expected) const {
  return Invalid("result %d has type %s; expected %s", i, ToString(result_type(i)), expected);
}

std::vector<Type> TypesOf(const Function& function, absl::Span<const ValueId> values) {
  std::vector<Type> types;
  types.reserve(values.size());
  for (ValueId value : values) types.push_back(function.value_types[value]);
  return types;
}

absl::Status CheckValueTypes(const Function& function, absl::Span<const ValueId> values,
                             absl::Span<const Type> types, absl::string_view subject) {
  const auto has_type = [&](ValueId value, const Type& type) {
    return function.value_types[value] == type;
  };
  if (std::ranges::equal(values, types, has_type)) return absl::OkStatus();
  return Invalid("%s %s; expected %s", subject, ToString(TypesOf(function, values)),
                 ToString(types));
}

Dims SizesOf(const Shape& shape, absl::Span<const int64_t> axes) {
  Dims sizes;
  for (int64_t axis : axes) sizes.push_back(shape.dims[axis]);
  return sizes;
}

Dims Concat(Dims a, absl::Span<const int64_t> b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

std::string ListToString(absl::Span<const int64_t> values) {
  return absl::StrCat("[", absl::StrJoin(values, ", "), "]");
}

absl::StatusOr<int64_t> PaddedSize(int64_t size, int64_t low, int64_t high, int64_t interior) {
  int64_t gaps = 0;
  if (__builtin_mul_overflow(std::max<int64_t>(size - 1, 0), interior, &gaps) ||
      gaps > kMaxTensorBytes) {
    return Invalid("%d elements between each two of %d is too many; the limit is %d in all",
                   interior, size, kMaxTensorBytes);
  }
  return low + size + gaps + high;
}

absl::StatusOr<Dims> CountWindows(absl::Span<const int64_t> base, const Window& window) {
  Dims counts;
  for (size_t i = 0; i < base.size(); ++i) {
    TENON_ASSIGN_OR_RETURN(const int64_t padded,
                           PaddedSize(base[i], window.padding[2 * i], window.padding[2 * i + 1],
                                      window.base_dilations[i] - 1));
    TENON_ASSIGN_OR_RETURN(const int64_t extent,
                           PaddedSize(window.sizes[i], 0, 0, window.window_dilations[i] - 1));
    counts.push_back(padded == 0 || extent > padded ? 0
                                                    : (padded - extent) / window.strides[i] + 1);
  }
  return counts;
}

}  // namespace tenon::hlo
