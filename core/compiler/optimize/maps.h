// Questions about Maps, for the passes that run while a Graph is indexed.
#pragma once

#include <optional>

#include "core/compiler/graph/graph.h"

namespace tenon {

// Up to so many instructions an element, computing a Map again beats storing and loading it.
inline constexpr int64_t kCheapCost = 6;

// The node's stage, if it is a Map that defines one whole tensor, element by element.
const Stage* AsPlainMap(Graph& graph, const Node& node);

// The rest take such a stage.
inline Scalar ValueOf(const Stage& map) { return map.stores[0].value; }

// Whether it only moves data to places that do not depend on data, or reads none.
bool IsView(const Stage& map);

// The tensor that `x` loads, if that has the map's dims and `x` is its element at the map's index.
std::optional<TensorId> AsSameElement(const Graph& graph, const Stage& map, Scalar x);

// The tensor that the map copies in row-major order, whatever its dims.
std::optional<TensorId> ReshapedTensor(const Graph& graph, const Stage& map);

// Whether `load` reads neighbouring elements, or nearly so, as `axis` runs.
bool WalksDensely(const Graph& graph, Scalar load, int axis);

// Whether the map takes few elements from each cache line that it reads, as a column does.
bool IsScattered(const Graph& graph, const Stage& map);

}  // namespace tenon
