// The custom calls that XLA's compiler implements itself, and so hosts expect of every plugin.
#include <algorithm>

#include "core/compiler/lower/collectives.h"
#include "core/compiler/lower/external.h"
#include "core/compiler/lower/ops.h"

namespace tenon::lower {
namespace {

// The shapes that follow from a batch of matrices.
struct Matrices {
  Shape shape;
  int64_t rows;
  int64_t columns;

  Shape Vectors(ElementType type, int64_t length) const {
    Dims dims(shape.dims.begin(), shape.dims.end() - 1);
    dims.back() = length;
    return {type, dims};
  }
};

absl::StatusOr<Matrices> FirstOperand(const Site& site) {
  if (!site.operands.empty()) {
    const Shape& shape = site.operands[0].shape;
    if (shape.rank() >= 2 && IsFloat(PartType(shape.type))) {
      return Matrices{shape, shape.dims[shape.rank() - 2], shape.dims.back()};
    }
  }
  return Invalid("%s: %s takes matrices of floating-point or complex numbers", Describe(site.op),
                 site.op.attributes.String("call_target_name"));
}

Lowered Qr(const Site& site) {
  TENON_ASSIGN_OR_RETURN(const Matrices a, FirstOperand(site));
  const Shape factors = a.Vectors(a.shape.type, std::min(a.rows, a.columns));
  TENON_RETURN_IF_ERROR(site.ExpectShapes({a.shape}, {a.shape, factors}));
  return LowerQr(site);
}

Lowered HouseholderProduct(const Site& site) {
  TENON_ASSIGN_OR_RETURN(const Matrices a, FirstOperand(site));
  const Dims& given = site.operands.back().dims();
  const int64_t count = std::min({a.rows, a.columns, given.empty() ? 0 : given.back()});
  TENON_RETURN_IF_ERROR(site.ExpectShapes({a.shape, a.Vectors(a.shape.type, count)}, {a.shape}));
  return LowerHouseholderProduct(site);
}

Lowered Lu(const Site& site) {
  TENON_ASSIGN_OR_RETURN(const Matrices a, FirstOperand(site));
  TENON_RETURN_IF_ERROR(site.ExpectShapes(
      {a.shape}, {a.shape, a.Vectors(ElementType::kI32, std::min(a.rows, a.columns)),
                  a.Vectors(ElementType::kI32, a.rows)}));
  return LowerLu(site);
}

Lowered Eigh(const Site& site) {
  TENON_ASSIGN_OR_RETURN(const Matrices a, FirstOperand(site));
  Shape square = a.shape;
  square.dims.back() = a.rows;
  TENON_RETURN_IF_ERROR(
      site.ExpectShapes({square}, {square, a.Vectors(PartType(square.type), a.rows)}));
  return LowerEigh(site);
}

Lowered TopK(const Site& site) {
  if (!IsTopK(ShapesOf(site.operands), site.results)) {
    return Invalid("%s: expected an array of real numbers, its greatest and their i32 positions",
                   Describe(site.op));
  }
  const hlo::Attributes& options = site.op.attributes.Dictionary("mhlo.attributes");
  if (options.Has("largest") && !options.Bool("largest")) {
    return site.Refuse("only `largest = true` is supported");
  }
  return LowerTopK(site);
}

// Old artifacts hold "mhlo.erf" for chlo.erf.
Lowered ElementaryFunction(const Site& site) {
  const Shapes one = {site.results.empty() ? Shape() : site.results[0]};
  TENON_RETURN_IF_ERROR(site.ExpectShapes(one, one));
  const absl::string_view target = site.op.attributes.String("call_target_name");
  return MapElementwise(site, {.kind = OpKindNamed("c" + std::string(target.substr(1)))});
}

// A function that jaxlib has a handler for, which a region of scalars cannot call.
Lowered HandlerUnlessPointwise(const Site& site, OpKind kind) {
  if (!site.arrays.pointwise()) return LowerFfiCall(site);
  const Shapes one = {site.results.empty() ? Shape() : site.results[0]};
  TENON_RETURN_IF_ERROR(site.ExpectShapes(one, one));
  return MapElementwise(site, {.kind = kind});
}

Lowered Digamma(const Site& site) { return HandlerUnlessPointwise(site, OpKind::kChloDigamma); }
Lowered Lgamma(const Site& site) { return HandlerUnlessPointwise(site, OpKind::kChloLgamma); }

// The contents of a new buffer are unspecified.
Lowered NewBuffers(const Site& site) {
  Arrays buffers;
  for (const Shape& shape : site.results) buffers.push_back(site.arrays.Zeros(shape));
  return buffers;
}

// It only says where or how its operand is kept.
constexpr OpLowering kAnnotation = {LowerIdentity, /*pointwise=*/true};

struct Row {
  absl::string_view target;
  OpLowering lowering;
};

constexpr Row kRows[] = {
    {"AllocateBuffer", {NewBuffers}},
    {"ApproxTopK", {LowerApproxTopK}},
    {"CreateBuffer", {NewBuffers}},
    {"Eigh", {Eigh}},
    {"LayoutConstraint", kAnnotation},
    {"LuDecomposition", {Lu}},
    {"Pin", kAnnotation},
    {"ProductOfElementaryHouseholderReflectors", {HouseholderProduct}},
    {"Qr", {Qr}},
    {"SPMDFullToShardShape", kAnnotation},
    {"SPMDShardToFullShape", kAnnotation},
    {"Sharding", kAnnotation},
    {"TopK", {TopK}},
    {"Unpin", kAnnotation},
    {"annotate_device_placement", kAnnotation},
    {"cpu_digamma_ffi", {Digamma, /*pointwise=*/true}},
    {"cpu_lgamma_ffi", {Lgamma, /*pointwise=*/true}},
    {"mhlo.erf", {ElementaryFunction, /*pointwise=*/true}},
    {"mhlo.tan", {ElementaryFunction, /*pointwise=*/true}},
    {"mhlo.topk", {TopK}},
    {"ragged_all_to_all", {LowerRaggedAllToAll}},
};

}  // namespace

const OpLowering* FindBuiltinCall(absl::string_view target) {
  const Row* row = std::ranges::find(kRows, target, &Row::target);
  return row == std::end(kRows) ? nullptr : &row->lowering;
}

}  // namespace tenon::lower
