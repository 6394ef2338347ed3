// A map whose loads lie across its vectors reads them through tiles that are transposed first.
#include "core/compiler/graph/access.h"
#include "core/compiler/kernel/cpu/nest_loops.h"
#include "core/compiler/kernel/cpu/transpose.h"

namespace tenon {
namespace {

// Transposes into `to` the plane that `load` reads at the current point, and `extra` more columns.
void Transpose(NestLoops& loops, Scalar load, int64_t extra, const Rows& to) {
  const int across = loops.schedule().transposed_axis;
  const int along = loops.schedule().vector_axis;
  const Scalar position = Position(load);
  const Rows from{LoadedTensor(load), loops.point().Rewrite()(position), *Stride(position, along)};
  const int64_t step = *Stride(position, across);
  Stretch columns = loops.box()[across];
  columns.count = (columns.count - 1) * step + 1 + extra;
  columns.size *= step;
  EmitTranspose(loops.builder(), load.type(), from, to, loops.box()[along], columns);
}

bool OnlyTransposes(const Stage& stage, const Schedule& schedule) {
  const Store& store = stage.stores[0];
  return stage.stores.size() == 1 && store.value->opcode == Opcode::kLoad &&
         IsTransposed(store.value, schedule) &&
         Stride(Position(store.value), schedule.transposed_axis) == 1 &&
         Stride(Position(store), schedule.transposed_axis).has_value() &&
         Stride(Position(store), schedule.vector_axis) == 1;
}

void TransposeIntoResult(NestLoops& loops) {
  const Store& store = loops.stage().stores[0];
  const int64_t stride = *Stride(Position(store), loops.schedule().transposed_axis);
  const Scalar corner = loops.point().Rewrite()(Position(store));
  Transpose(loops, store.value, 0, {store.tensor, corner, stride});
}

// The two parts of a complex number share a tile.
void FillTiles(NestLoops& loops) {
  const int across = loops.schedule().transposed_axis;
  const int along = loops.schedule().vector_axis;
  const int64_t height = loops.box()[across].size;
  const int64_t width = loops.box()[along].size;
  ScalarGraph& scalars = loops.builder().scalars();
  std::vector<Scalar> loads = Loads(Roots(loops.stage()));
  std::erase_if(loads, [&](Scalar load) { return !IsTransposed(load, loops.schedule()); });
  for (Scalar load : loads) {
    const int64_t step = *Stride(Position(load), across);
    const auto beside = [&](int offset) {
      return LoadAt(load.type(), LoadedTensor(load), Position(load) + offset);
    };
    const auto is_read = [&](int offset) {
      return step == 2 && std::ranges::count(loads, beside(offset)) > 0;
    };
    const bool is_second_part = is_read(-1) && !is_read(-2);
    if (is_second_part) continue;
    const bool has_second_part = is_read(1) && !is_read(-1);
    const int parts = has_second_part ? 2 : 1;
    const TensorId tile = loops.builder().Scratch(load.type(), height * step * width);
    Transpose(loops, load, parts - 1, {tile, scalars.Index(0), width});
    for (int part = 0; part < parts; ++part) {
      const Scalar row = scalars.Axis(across, height) * step + part;
      loops.point().Replace(beside(part),
                            LoadAt(load.type(), tile, row * width + scalars.Axis(along, width)));
    }
  }
  loops.builder().Fence();
}

}  // namespace

void EmitTransposingMap(NestLoops& loops) {
  const std::vector<int> plane = {loops.schedule().transposed_axis, loops.schedule().vector_axis};
  loops.Over(loops.ParallelAxes(/*except=*/plane), [&] {
    if (OnlyTransposes(loops.stage(), loops.schedule())) return TransposeIntoResult(loops);
    FillTiles(loops);
    loops.Over(plane, [&] { loops.point().Step(State()); });
  });
}

}  // namespace tenon
