#include "core/compiler/lower/lower.h"

#include "core/base/dense.h"
#include "core/compiler/lower/ops.h"

namespace tenon {
namespace {

using lower::Array;
using lower::ArrayBuilder;

TensorType TypeOnDevice(const Shape& shape) {
  const std::optional<DenseForm> form = DenseFormOf(shape);
  if (!form) return ArrayBuilder::PackedType(shape);
  return {ScalarType::kI8, {form->rows / form->rows_in_byte(), form->row_length}};
}

Array ReadArgument(ArrayBuilder& arrays, const Shape& shape, TensorId tensor) {
  const std::optional<DenseForm> form = DenseFormOf(shape);
  if (!form) return arrays.Unpack(shape, tensor);
  return arrays.Map(shape, [&](const Index& index) {
    const Index at =
        Delinearize(Linearize(arrays.scalars(), index, shape.dims), {form->rows, form->row_length});
    const Scalar byte = arrays.graph().Load(tensor, {FloorDiv(at[0], form->rows_in_byte()), at[1]});
    const Scalar shift = FloorMod(at[0], form->rows_in_byte()) * form->bits;
    return Stored{shape.type,
                  {ShrU(byte, Convert(shift, ScalarType::kI8)) & ((1 << form->bits) - 1)}};
  });
}

TensorId WriteResult(ArrayBuilder& arrays, const Array& array) {
  const std::optional<DenseForm> form = DenseFormOf(array.shape);
  if (!form) return arrays.Pack(array);
  const Array rows = arrays.Reshape(array, {form->rows, form->row_length});
  const auto byte_at = [&](const Index& at) {
    Scalar byte = arrays.scalars().Bits(ScalarType::kI8, 0);
    for (int row = 0; row < form->rows_in_byte(); ++row) {
      const Scalar element =
          arrays.Load(rows, {at[0] * form->rows_in_byte() + row, at[1]}).parts[0];
      byte = byte | Shl(element & ((1 << form->bits) - 1), row * form->bits);
    }
    return Stored{ElementType::kU8, {byte}};
  };
  return arrays.Map({ElementType::kU8, TypeOnDevice(array.shape).dims}, byte_at).parts[0];
}

}  // namespace

absl::Status Lower(const hlo::Module& module, Tf32 tf32, CollectiveSettings collectives,
                   Graph& graph, Origins& origins) {
  const hlo::Function* main = module.Find("main");
  if (main == nullptr) return Invalid("the program has no function named @main");
  const lower::Shapes shapes = lower::FlatShapes(*main, main->body.arguments);

  lower::Program program{module, lower::ArrayBuilder(graph), origins, tf32, collectives};
  lower::ArrayBuilder& arrays = program.arrays;
  const auto body = [&](const Tensors& parameters) -> absl::StatusOr<Tensors> {
    TENON_RETURN_IF_ERROR(lower::LowerCallees(program, *main));
    lower::Arrays arguments;
    for (int i = 0; i < shapes.size(); ++i) {
      arguments.push_back(ReadArgument(arrays, shapes[i], parameters[i]));
    }
    TENON_ASSIGN_OR_RETURN(const lower::Arrays results,
                           lower::Scope(program, *main).Lower(main->body, arguments));
    Tensors packed;
    for (const lower::Array& result : results) packed.push_back(WriteResult(arrays, result));
    return packed;
  };

  std::vector<TensorType> types;
  for (const Shape& shape : shapes) types.push_back(TypeOnDevice(shape));
  return arrays.graph().Function(main->name, types, body).status();
}

}  // namespace tenon
