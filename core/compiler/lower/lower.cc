#include "core/compiler/lower/lower.h"

#include "core/compiler/lower/ops.h"

namespace tenon {

absl::Status Lower(const hlo::Module& module, Tf32 tf32, Graph& graph, Origins& origins) {
  const hlo::Function* main = module.Find("main");
  if (main == nullptr) return Invalid("the program has no function named @main");
  const lower::Shapes shapes = lower::FlatShapes(*main, main->body.arguments);

  lower::Program program{module, lower::ArrayBuilder(graph), origins, tf32};
  lower::ArrayBuilder& arrays = program.arrays;
  const auto body = [&](const Tensors& parameters) -> absl::StatusOr<Tensors> {
    TENON_RETURN_IF_ERROR(lower::LowerCallees(program, *main));
    lower::Arrays arguments;
    for (int i = 0; i < shapes.size(); ++i) {
      arguments.push_back(arrays.Unpack(shapes[i], parameters[i]));
    }
    TENON_ASSIGN_OR_RETURN(const lower::Arrays results,
                           lower::Scope(program, *main).Lower(main->body, arguments));
    Tensors packed;
    for (const lower::Array& result : results) packed.push_back(arrays.Pack(result));
    return packed;
  };

  std::vector<TensorType> types;
  for (const Shape& shape : shapes) types.push_back(lower::ArrayBuilder::PackedType(shape));
  return arrays.graph().Function(main->name, types, body).status();
}

}  // namespace tenon
