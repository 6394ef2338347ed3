// The scalar and vector loops over a nest's axes, from which each schedule is put together.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "core/compiler/kernel/cpu/boxes.h"
#include "core/compiler/kernel/cpu/schedule.h"
#include "core/compiler/kernel/point.h"

namespace tenon {

class NestLoops {
 public:
  using Body = absl::FunctionRef<void()>;

  NestLoops(KernelBuilder& builder, const Nest& nest, const Schedule& schedule);

  KernelBuilder& builder() const { return builder_; }
  const Stage& stage() const { return nest_.stage; }
  const Box& box() const { return nest_.box; }
  const Schedule& schedule() const { return schedule_; }
  // The loops that are open have set its coordinates. The others are 0.
  Point& point() { return point_; }
  int lanes() const { return lanes_; }  // Of the point.

  std::vector<int> SerialAxes() const;
  std::vector<int> ParallelAxes(absl::Span<const int> except = {}) const;
  // The lanes that the vector axis runs with: whole vectors, and each possible remainder.
  std::vector<int> LaneCounts() const { return LaneCounts(segments_[0]); }

  // Writes `body` inside loops over `axes`, once for each count of lanes.
  void Over(absl::Span<const int> axes, Body body);

 private:
  std::vector<int> LaneCounts(const Stretch& stretch) const;
  void VectorLoop(const Stretch& stretch, Body body);
  Scalar HoldsThroughout(Scalar test, Scalar first);
  void SplitOnEdges(Scalar first, Body body);
  void Prefetch(Scalar first);

  KernelBuilder& builder_;
  const Nest& nest_;
  Schedule schedule_;
  Point point_;
  std::vector<Stretch> segments_;  // Of the vector axis.
  Scalars edge_tests_;
  int lanes_ = 1;
  int row_axis_ = -1;  // Of the innermost scalar loop that is open.
  uint64_t unopened_;  // The axes whose loops the code is outside.
};

// The whole nest, for a schedule that sweeps, and for one that has a transposed axis.
void EmitRowSweep(NestLoops& loops);
void EmitTransposingMap(NestLoops& loops);

}  // namespace tenon
