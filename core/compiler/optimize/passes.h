// The passes from Graph to Graph. compile.cc lists them in order.
#pragma once

#include "core/compiler/graph/graph.h"
#include "core/compiler/target.h"

namespace tenon {

// Computes equal nodes once, and replaces a Map that only copies by its source.
void ShareWork(Graph& graph);

// Turns a select between Updates of one tensor, and a sum with an Update of zeros, into Updates.
void NarrowUpdates(Graph& graph);

// Shrinks each Map and reduction to the box of its results that anything reads.
void TrimUnread(Graph& graph);

// Computes a costly Map or a reduction once along an axis where its operands only repeat, and
// broadcasts the result. A sum of repeats becomes a multiple.
void SinkBroadcasts(Graph& graph);

// Moves what does not change in a loop in front of it, where it runs only if the body would.
void HoistInvariants(Graph& graph);

// Lets a function that overwrites a parameter do so in its caller's memory.
void DonateParameters(Graph& graph);

// Gives each node that overwrites a large tensor of one value its own, since a fill beats a copy.
void RemakeFills(Graph& graph);

// Makes a contraction store its result transposed, where nothing reads it any other way.
void AbsorbTransposes(Graph& graph);

// Decides for each Map whether it is stored or computed where it is read, and turns every index
// into a position. A Map that only copies becomes its source, and unused stages go. Without
// `fuse`, every Map is stored.
void InlineMaps(Graph& graph, const Target& target, bool fuse);

// Makes a contraction of each sum of products that is a product of matrices.
void FindProducts(Graph& graph);

// Works out, before a loop starts, how often it will run, if it only counts up to a bound.
void CountLoops(Graph& graph);

// Lets a tensor start uninitialized if a counted loop writes every row of it, as a scan does.
void DropInitialValues(Graph& graph);

// Drops axes of extent 1, and splits an axis where that removes a division.
void SplitAxes(Graph& graph);

// Joins neighbouring axes that are only ever used together.
void JoinAxes(Graph& graph);

// Makes one loop nest of stages that visit the same points: a stage and its epilogue, a reduction
// and the Map that feeds it, and siblings that read the same data.
void MergeStages(Graph& graph, const Target& target);

// For CPUs: puts a product whose result is far larger than its factors, and the stages that use
// that result, in tiled groups.
void FuseProducts(Graph& graph);
// The same for GPUs, with a group for each sweep over that result.
void FuseSweeps(Graph& graph, const Target& target);

// For CPUs: turns a product of a few rows and a large matrix into a fold for each row.
void UnrollFewRows(Graph& graph);

// Removes the nodes, stores, carried tensors and results of branches that nothing needs.
void RemoveUnused(Graph& graph);

// Cuts a long reduction or scan into partial ones: where it has too few results to keep the device
// busy, and where its rounding errors would pile up. The cut depends on shapes alone, so results do
// not depend on the number of threads.
void SplitFolds(Graph& graph, const Target& target);

// For GPUs: makes the points of an Update that may collide parallel, with atomic stores or by
// sorting them by destination.
void ExpandScatters(Graph& graph, const Target& target);

// Turns sorts into passes of parallel merges: all on a GPU, and on a CPU those of a few long rows.
void ExpandSorts(Graph& graph, const Target& target);

// Puts the readers of a tensor before a node that would like to overwrite it, and small stages as
// early as they can go.
void OrderNodes(Graph& graph);

// Turns every Stage node into a Group. With `fuse`, stages that pass rows to each other share one,
// and so do runs of small stages.
void GroupStages(Graph& graph, const Target& target, bool fuse);

// Gives each exchange that may overlap kernels some to overlap: what needs its results waits until
// the next exchange has started. One that finds none becomes an ordinary call.
void OverlapExchanges(Graph& graph);

// Replaces each output of a Barrier by its operand. Nothing may be moved or merged afterwards. An
// empty Barrier stays, so that no launches run side by side across it.
void RemoveBarriers(Graph& graph);

}  // namespace tenon
