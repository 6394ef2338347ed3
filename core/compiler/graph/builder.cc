// GraphBuilder: maps, folds and control flow. Update and SortOrder have files of their own.
#include "core/compiler/graph/builder.h"

#include "core/base/status.h"
#include "core/compiler/graph/partial_folds.h"

namespace tenon {
namespace {

// A fold this short is written out as a Map, which fuses with more.
constexpr int64_t kUnrolledFoldLength = 4;

std::optional<Opcode> FindJoin(const Combiner& combiner) {
  using enum Opcode;
  const Scalar result = combiner.results[0];
  const Scalar left = combiner.left[0];
  const Scalar right = combiner.right[0];
  if (result->operands != Scalars{left, right} && result->operands != Scalars{right, left}) {
    return std::nullopt;
  }
  for (Opcode join : {kAdd, kMul, kMin, kMax, kMinU, kMaxU, kAnd, kOr, kXor}) {
    if (result->opcode == join) return join;
  }
  return std::nullopt;
}

// Accumulators that each have a join, as the parts of a complex sum do, become separate folds.
std::vector<Fold> MakeFolds(const Combiner& combiner, const Scalars& initial,
                            const Scalars& elements) {
  std::vector<Fold> folds;
  for (size_t i = 0; i < initial.size(); ++i) {
    const Combiner own{{combiner.left[i]}, {combiner.right[i]}, {combiner.results[i]}};
    const std::optional<Opcode> join = FindJoin(own);
    if (!join) return {{WithNewPlaceholders(combiner), initial, elements}};
    folds.push_back({WithNewPlaceholders(own), {initial[i]}, {elements[i]}, join});
  }
  return folds;
}

Scalars Unroll(const Fold& fold, const Index& axes, const Dims& extents) {
  Scalars accumulators = fold.initial;
  for (int64_t step = 0; step < Product(extents); ++step) {
    Rewriter at_step;
    at_step.Bind(axes, Delinearize(accumulators[0].graph().Index(step), extents));
    accumulators = Combine(fold.combiner, accumulators, at_step(fold.elements));
  }
  return accumulators;
}

}  // namespace

Scalar GraphBuilder::Load(TensorId tensor, const Index& index, Scalar guard) {
  if (graph_.elements(tensor) == 0) guard = scalars().Bool(false);
  Index inside = index;
  for (size_t axis = 0; axis < inside.size(); ++axis) {
    if (dims(tensor)[axis] == 1) inside[axis] = scalars().Index(0);
  }
  return tenon::Load(type(tensor).element, tensor, inside, guard);
}

Scalar GraphBuilder::Load(TensorId tensor, const Index& index) {
  return Load(tensor, index, scalars().Bool(true));
}

TensorId GraphBuilder::Constant(TensorType type, std::shared_ptr<const std::string> bytes) {
  const TensorId tensor = graph_.AddTensor(std::move(type));
  graph_.tensors[tensor].constant = std::move(bytes);
  return tensor;
}

TensorId GraphBuilder::Map(const TensorType& type, Indexed element) {
  if (Product(type.dims) == 0) return Constant(type, std::make_shared<std::string>());
  const Index axes = Axes(scalars(), type.dims);
  const Scalar value = element(axes);
  const TensorId tensor = graph_.AddTensor(type);
  Add(StageNode({.parallel = type.dims, .stores = {{tensor, axes, value, scalars().Bool(true)}}}));
  return tensor;
}

Tensors GraphBuilder::Maps(const Dims& dims, const Scalars& values) {
  Tensors tensors;
  for (Scalar value : values) {
    tensors.push_back(Map({value.type(), dims}, [&](const Index&) { return value; }));
  }
  return tensors;
}

Tensors GraphBuilder::AddReduction(const Dims& kept, const Dims& reduced, std::vector<Fold> folds) {
  if (Product(reduced) <= kUnrolledFoldLength) {
    Scalars results;
    for (const Fold& fold : folds) {
      for (Scalar result : Unroll(fold, Axes(scalars(), reduced, kept.size()), reduced))
        results.push_back(result);
    }
    return Maps(kept, results);
  }
  Stage stage{.kind = Stage::Kind::kReduction,
              .parallel = kept,
              .serial = reduced,
              .folds = std::move(folds)};
  for (Scalar accumulator : Accumulators(stage.folds)) {
    stage.final_stores.push_back({graph_.AddTensor({accumulator.type(), kept}),
                                  Axes(scalars(), kept), accumulator, scalars().Bool(true)});
  }
  Add(StageNode(std::move(stage)));
  return open_blocks_.back()->nodes.back().outputs;
}

Tensors GraphBuilder::Reduce(const Dims& kept, const Dims& reduced, const Scalars& initial,
                             ReducedMany elements, const Combiner& combiner) {
  if (Product(kept) == 0 || Product(reduced) == 0) return Maps(kept, initial);
  const Scalars values = elements(Axes(scalars(), kept), Axes(scalars(), reduced, kept.size()));
  return AddReduction(kept, reduced, MakeFolds(combiner, initial, values));
}

Tensors GraphBuilder::Scan(const Dims& dims, int axis, bool reverse, const Scalars& initial,
                           IndexedMany elements, const Combiner& combiner) {
  if (Product(dims) == 0) return Maps(dims, initial);
  Stage stage{.kind = Stage::Kind::kScan, .parallel = dims, .serial = {dims[axis]}};
  stage.parallel.erase(stage.parallel.begin() + axis);
  Index index = Axes(scalars(), stage.parallel);
  const Scalar step = scalars().Axis(stage.parallel.size(), dims[axis]);
  index.insert(index.begin() + axis, reverse ? dims[axis] - 1 - step : step);
  stage.folds = MakeFolds(combiner, initial, elements(index));
  for (Scalar accumulator : Accumulators(stage.folds)) {
    stage.stores.push_back(
        {graph_.AddTensor({accumulator.type(), dims}), index, accumulator, scalars().Bool(true)});
  }
  Add(StageNode(std::move(stage)));
  return open_blocks_.back()->nodes.back().outputs;
}

TensorId GraphBuilder::Contract(const TensorType& type, const Dims& reduced, Summand lhs,
                                Summand rhs) {
  const Scalar zero = scalars().Bits(type.element, 0);
  if (Product(type.dims) == 0 || Product(reduced) == 0) return Maps(type.dims, {zero})[0];
  const Index kept = Axes(scalars(), type.dims);
  const Index summed = Axes(scalars(), reduced, type.dims.size());
  const Scalar sum = scalars().Placeholder(type.element);
  const Scalars factors = {lhs(kept, summed), rhs(kept, summed)};
  return AddReduction(type.dims, reduced, {SumOfProducts(sum, factors)})[0];
}

Tensors GraphBuilder::Generate(const std::vector<TensorType>& types, const Dims& space,
                               absl::FunctionRef<std::vector<Element>(const Index&)> elements) {
  Tensors results;
  const bool is_empty = Product(space) == 0;
  for (const TensorType& type : types) {
    results.push_back(is_empty ? Constant(type, std::make_shared<std::string>())
                               : graph_.AddTensor(type));
  }
  if (is_empty) return results;
  Stage stage{.parallel = space};
  for (Element& element : elements(Axes(scalars(), space))) {
    stage.stores.push_back(
        {results[element.result], std::move(element.index), element.value, scalars().Bool(true)});
  }
  Add(StageNode(std::move(stage)));
  return results;
}

Tensors GraphBuilder::Uninitialized(const std::vector<TensorType>& types) {
  Tensors outputs;
  for (const TensorType& type : types) outputs.push_back(graph_.AddTensor(type));
  being_filled_.insert(outputs.begin(), outputs.end());
  Add({.op = tenon::Uninitialized{}, .outputs = outputs});
  return outputs;
}

Tensors GraphBuilder::Barrier(const Tensors& operands) {
  Tensors outputs = AddTensorsLike(operands);
  Add({.op = tenon::Barrier{}, .operands = operands, .outputs = outputs});
  return outputs;
}

Tensors GraphBuilder::AddTensorsLike(const Tensors& tensors) {
  Tensors added;
  for (TensorId tensor : tensors) added.push_back(graph_.AddTensor(type(tensor)));
  return added;
}

absl::StatusOr<Block> GraphBuilder::BuildBlock(const BlockBody& body, const Tensors& parameters) {
  Block block;
  open_blocks_.push_back(&block);
  absl::StatusOr<Tensors> results = body(parameters);
  open_blocks_.pop_back();
  TENON_ASSIGN_OR_RETURN(block.results, std::move(results));
  return block;
}

Node GraphBuilder::CopyNode(TensorId tensor, TensorId source) {
  const Index axes = Axes(scalars(), dims(tensor));
  const Store store{tensor, axes, Load(source, axes), scalars().Bool(true)};
  return StageNode({.parallel = dims(tensor), .stores = {store}});
}

absl::StatusOr<Tensors> GraphBuilder::While(const Tensors& initial, const BlockBody& condition,
                                            const BlockBody& body) {
  Tensors parameters = AddTensorsLike(initial);
  for (size_t i = 0; i < initial.size(); ++i) {
    if (graph_.elements(initial[i]) == 0) parameters[i] = initial[i];
  }
  TENON_ASSIGN_OR_RETURN(Block test, BuildBlock(condition, parameters));
  TENON_ASSIGN_OR_RETURN(Block step, BuildBlock(body, parameters));
  Node node;
  tenon::While loop;
  Tensors results = initial;
  const Tensors next = std::exchange(step.results, {});
  for (size_t i = 0; i < initial.size(); ++i) {
    if (parameters[i] == initial[i]) continue;
    if (next[i] == parameters[i] || next[i] == initial[i]) {  // It never changes.
      Add(CopyNode(parameters[i], initial[i]));
      continue;
    }
    loop.carried.push_back(parameters[i]);
    step.results.push_back(next[i]);
    node.operands.push_back(initial[i]);
    results[i] = node.outputs.emplace_back(graph_.AddTensor(type(initial[i])));
  }
  node.op = std::move(loop);
  node.blocks.push_back(std::move(test));
  node.blocks.push_back(std::move(step));
  Add(std::move(node));
  return results;
}

absl::StatusOr<Tensors> GraphBuilder::Case(TensorId index, const std::vector<BlockBody>& branches) {
  Node node{.op = tenon::Case{}, .operands = {index}};
  for (const BlockBody& branch : branches) {
    TENON_ASSIGN_OR_RETURN(node.blocks.emplace_back(), BuildBlock(branch, {}));
  }
  Tensors results = node.outputs = AddTensorsLike(node.blocks[0].results);
  Add(std::move(node));
  return results;
}

absl::StatusOr<int> GraphBuilder::Function(std::string name,
                                           const std::vector<TensorType>& parameters,
                                           const BlockBody& body) {
  const int number = static_cast<int>(graph_.functions.size());
  GraphFunction& function = graph_.functions.emplace_back();
  function.name = std::move(name);
  for (const TensorType& type : parameters) function.parameters.push_back(graph_.AddTensor(type));
  TENON_ASSIGN_OR_RETURN(function.body, BuildBlock(body, function.parameters));
  return number;
}

Tensors GraphBuilder::Call(int function, const Tensors& arguments) {
  const Block& body = graph_.functions[function].body;
  Tensors results = AddTensorsLike(body.results);
  Add({.op = tenon::Call{function, HasEffects(body)}, .operands = arguments, .outputs = results});
  return results;
}

Tensors GraphBuilder::External(tenon::External external, const Tensors& operands,
                               const std::vector<TensorType>& results) {
  Tensors outputs;
  for (const TensorType& type : results) outputs.push_back(graph_.AddTensor(type));
  Add({.op = std::move(external), .operands = operands, .outputs = outputs});
  return outputs;
}

}  // namespace tenon
