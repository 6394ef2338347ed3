// Plan: an executable as plain data. The compiler writes it and the runtime walks it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/base/grid.h"
#include "core/base/shape.h"
#include "core/plan/external_call.h"

namespace tenon {

// Arenas and scratch start on a multiple of this. Kernels need their other buffers aligned only
// to the element, and never touch a byte outside them.
inline constexpr int64_t kBufferAlignment = 64;

// The room to give an array of `bytes`, so that its neighbour starts aligned, and in another set of
// a cache. Arrays of a power-of-two size are often walked side by side.
inline int64_t Staggered(int64_t bytes) {
  constexpr int64_t kCacheWay = 4096;
  const bool collides = bytes >= 4 * kCacheWay && bytes % kCacheWay == 0;
  return RoundUp(bytes + (collides ? 5 * 64 : 0), kBufferAlignment);
}

// Where a buffer lies, relative to the running function.
struct Place {
  enum class Space : uint8_t { kParameter, kResult, kConstant, kArena };

  Space space = Space::kArena;
  int64_t index = 0;  // Which parameter, result or constant; in the arena, a byte offset.

  auto operator<=>(const Place&) const = default;
};

struct Step;
using Steps = std::vector<Step>;

struct LaunchStep {
  int kernel = 0;
  std::vector<Place> arguments;
};

// The two ranges do not overlap.
struct CopyStep {
  Place from;
  Place to;
  int64_t bytes = 0;
};

// The callee's arena starts `arena_offset` bytes into the caller's.
struct CallStep {
  int function = 0;
  std::vector<Place> parameters;
  std::vector<Place> results;
  int64_t arena_offset = 0;
};

// Runs `condition`, and then `body` and the whole step again if the byte at `predicate` is not 0.
struct WhileStep {
  Steps condition;
  Place predicate;
  Steps body;
  std::optional<LaunchStep> whole;  // A kernel that does the same, faster.
};

// Runs `body` as many times as the int64 at `count` says when the step starts.
struct RepeatStep {
  Place count;
  Steps body;
  std::optional<LaunchStep> whole;  // A kernel that does the same, faster.
};

// Launches of which none writes memory that another uses.
struct SideBySideStep {
  Steps launches;
  std::optional<LaunchStep> whole;  // A kernel that does the same, faster.
};

// Runs the branch that the int32 at `index` names, or the last one if it names none.
struct CaseStep {
  Place index;
  std::vector<Steps> branches;
};

// Makes one of the plan's external calls. A result may have the place of an operand.
struct ExternalStep {
  int call = 0;
  std::vector<Place> operands;
  std::vector<Place> results;
};

// Waits for the exchanges that have been started, but for the latest `pending` of them.
struct AwaitStep {
  int pending = 0;
};

struct Step {
  std::variant<LaunchStep, CopyStep, CallStep, WhileStep, RepeatStep, CaseStep, ExternalStep,
               AwaitStep, SideBySideStep>
      action;
  std::optional<int> label;  // In the plan's. All but control flow have one.
};

struct PlanFunction {
  Steps steps;
  int64_t arena_bytes = 0;  // Its temporaries, and those of the functions that it calls.
};

// Element (b, i, j) lies `b * batch_stride + i * row_stride + j * column_stride` elements into one
// of a launch's arguments. One of the last two strides is 1, and rows and columns do not overlap.
struct PlanMatrix {
  int argument = 0;
  ElementType type = ElementType::kF32;
  int64_t batch_stride = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 0;
};

// c = a * b for each batch, summed in f64 if the factors are, and else in f32. The type of c is
// that of the sums or of the factors, and its columns are consecutive. Every size and stride but
// those of batches fits in an int32.
struct PlanProduct {
  PlanMatrix a;  // rows x depth
  PlanMatrix b;  // depth x columns
  PlanMatrix c;
  int64_t batches = 0;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
};

struct PlanKernel {
  std::string symbol;
  int64_t tasks = 1;          // Independent pieces of work, which may run in any order or at once.
  int64_t scratch_bytes = 0;  // Private memory that a running task needs.
  int threads = 1;            // On a GPU, a task is a block of so many threads, with no scratch.
  std::optional<PlanProduct> product;  // Set if this is all that it does, so a library may do it.
};

// The kinds of memory that a program may name. The runtime alone acts on them.
enum class MemoryKind : uint8_t { kDevice, kPinnedHost, kUnpinnedHost };
inline constexpr const char* kMemoryKindNames[] = {"device", "pinned_host", "unpinned_host"};

// A token is passed as an empty array of booleans.
struct PlanParameter {
  Shape shape;
  bool donated = false;  // An execution consumes the argument.
  MemoryKind memory = MemoryKind::kDevice;
};

struct PlanResult {
  Shape shape;
  // A donated parameter of the same byte size, whose value must be in this result's memory when
  // the plan starts: the runtime hands the argument's memory over, or else copies it. No step
  // refers to that parameter's own place.
  std::optional<int> donor;
  MemoryKind memory = MemoryKind::kDevice;
  std::optional<int> label;
};

// Estimates for people to read. A loop counts once, and a choice as its costliest branch.
struct PlanCost {
  double flops = 0;
  double bytes_accessed = 0;
};

// What profiles, traces and dumps call a step or an array.
struct PlanLabel {
  std::string name;    // "kernel_1f2e3d4c dot_general, tanh"; for an array, the op that makes it.
  std::string source;  // "/home/me/train.py:12,14", or empty.
  PlanCost cost;       // Of one run of the step.
};

// The part of an arena that the arrays with one label take.
struct PlanTemporary {
  int label = 0;
  int64_t bytes = 0;
};

struct Plan {
  std::string name;
  std::vector<PlanParameter> parameters;
  std::vector<PlanResult> results;
  Grid grid;  // Each of its devices runs the whole plan, and shapes are those on one device.
  // The parameters', then the results'. Empty unless the compiler partitioned the program.
  std::vector<TileAssignment> tile_assignments;
  std::vector<PlanFunction> functions;  // The first is the entry.
  std::vector<PlanKernel> kernels;
  std::vector<std::string> constants;  // Raw bytes, never written to.
  // Machine code for the target. The objects are loaded together, and may refer to each other.
  std::vector<std::string> objects;
  std::vector<ExternalCall> external_calls;
  PlanCost cost;
  int64_t work = 0;  // A rough count of operations; INT64_MAX when a loop's length is unknown.
  bool has_matrix_steps = false;  // Some kernel runs a matrix unit's instruction on vectors.
  std::vector<PlanLabel> labels;
  std::vector<PlanTemporary> temporaries;  // Those in the entry's arena when it is fullest.
};

}  // namespace tenon
