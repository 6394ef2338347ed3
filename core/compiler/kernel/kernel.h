// Kernel: structured loops over vector values, with every decision about loops and memory made.
// It names no instruction set: a task is a slice of work for a CPU thread or a GPU block.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/base/hash_table.h"
#include "core/compiler/graph/scalar.h"
#include "core/plan/plan.h"

namespace tenon {

struct ValueType {
  ScalarType element = ScalarType::kI64;  // Never kIndex. A boolean is a byte in memory.
  int lanes = 1;                          // Any number; 1 is a scalar.
  bool is_pointer = false;

  bool operator==(const ValueType&) const = default;
};

inline constexpr ValueType kPointerType{.is_pointer = true};

// An index into Kernel::instructions.
using Value = int32_t;
using Values = absl::InlinedVector<Value, 4>;

// Operands are in parentheses, and `n` is the immediate. A guard is optional, and has as many lanes
// as the access; only kLoad also takes a scalar one. The address of a kLoad or kStore is a multiple
// of `n` bytes.
enum class Operation : uint8_t {
  kUnbound,      // An axis or a placeholder with no value. No valid kernel has one.
  kConstant,     // The bits `n` in every lane.
  kParameter,    // A routine's parameter `n`.
  kArgument,     // The address of a kernel's buffer `n`.
  kScratch,      // The address of the task's private memory.
  kCompute,      // `opcode` on its operands, lane by lane.
  kNative,       // (arguments...) of the function `n` from natives.h, if the target has it.
  kSplat,        // (scalar)
  kLaneNumbers,  // 0, 1, 2 ...
  kShuffle,      // (a, b): lane k is lane `selection[k]` of the two laid end to end.
  kLookUp,       // (table, indices): of 16 f32, by the low four bits of each i32. For AVX-512.
  kAddress,      // (pointer, count): `count * n` bytes further on.
  kLoad,         // (pointer, guard): consecutive elements; 0 where the guard is false.
  kGather,       // (pointer, positions, guard)
  kStore,        // (pointer, value, guard)
  kScatter,      // (pointer, positions, value, guard)
  kCopy,         // (to, from): `n` bytes.
  kPrefetch,     // (pointer), which need not be valid. Only for a CPU.
  kVariable,     // (initial value)
  kGet,          // (variable)
  kSet,          // (variable, value)
  kForTasks,     // Runs its block for the tasks given to this thread. Its value is the task.
  kFor,          // (count): runs its block so many times. Its value is the counter. If `n` is
                 // 1, it should not be unrolled.
  kWhile,        // (condition): runs block 0, which defines the condition, and if it holds block 1.
  kIf,           // (condition)
  kCall,         // (arguments...) of the routine `callee`.
  kCallIf,       // (condition, otherwise, arguments...): the scalar routine, for each true lane.
  kReturn,       // (value)
  kArgumentList,   // (pointers...): the buffers for a launch.
  kLaunch,         // (list): runs all `n` tasks of the kernel `callee`.
  kRunTask,        // (list, task): runs one of them, on this thread.
  kMultiplyBlock,  // (fields...) of a BlockProduct, by the tile routine `callee`. Only for a CPU.
  kMatrixStep,     // (sums, row words, column words): the new sums, by the matrix unit `n`.
  kAmx,            // The AmxStep `n`.

  // On a GPU, a task is a block of threads that all run the body, and scratch is memory that they
  // share. The only calls are kCallIf's.
  kTask,         // The block's number.
  kThread,       // The thread's number in its block.
  kBarrier,      // Waits for the block's threads, and orders their accesses to all memory.
  kWarpShuffle,  // (scalar): its value in the thread whose number is this one's xor `n`, which is
                 // less than the warp size. Every thread of the block takes part.
  kAtomic,  // (pointer, scalar): joins it into the element with `opcode`, in one step. For 32 and
            // 64 bits: add, and for integers also the minima and maxima, and, or and xor.

  // Only where the matrix units are NVIDIA's. Addresses are multiples of 16.
  kCopyAsync,    // (to, from, guard): starts to copy 16 bytes to scratch; zeros if the guard is
                 // false.
  kAwaitCopies,  // Ends this thread's group of such copies, and waits for all but the last `n`
                 // groups.
  // (pointer): each thread of a warp names a row of eight i16 in scratch, and each eight rows are a
  // matrix. Thread t gets a word of each: its column t / 4, in the two rows from 2 * (t % 4) on.
  kLoadTransposed,

  // For the cooperative unit `n`, by a whole warp. A matrix is two operands: its corner in scratch,
  // and the words from one line to the next.
  kMatrixSums,  // (initial value): a variable that holds a matrix of sums, in an unknown layout.
  kMatrixMultiply,  // (sums, rows, columns): adds a product to it.
  kMatrixStore,     // (sums, to)
};

// AMX holds 32 x 32 sums, and multiplies 16 words of depth at a step. A matrix is two operands: its
// corner, and the bytes from one row to the next.
enum class AmxStep : uint8_t {
  kRequest,  // Whether this process may use AMX. Nothing else may run unless it does.
  kConfigure,
  kClearSums,
  kLoadSums,          // (c)
  kMultiplyInt8,      // (a, b)
  kMultiplyBFloat16,  // (a, b)
  kStoreSums,         // (c)
  kRelease,
};

struct Instruction {
  Operation operation;
  ValueType type;
  Values operands;
  int64_t immediate = 0;
  Opcode opcode = Opcode::kConstant;
  int callee = -1;  // In the KernelLibrary.
  std::vector<int> selection;
  std::vector<std::vector<Value>> blocks;
};

struct Kernel {
  // A routine's name says all that it does, given the target. Other kernels are named by the
  // library, after their contents.
  std::string symbol;
  bool is_routine = false;
  std::vector<ValueType> parameters;  // Of a routine.
  int arguments = 0;                  // How many buffers any other kernel takes.
  int64_t tasks = 1;
  int threads = 1;
  int64_t scratch_bytes = 0;
  std::optional<PlanProduct> product;
  std::vector<Instruction> instructions;
  std::vector<Value> body;  // A value is visible from its definition to the end of its block.
};

// The distinct kernels of a program. A callee comes before its callers.
class KernelLibrary {
 public:
  // The number of the kernel equal to this one, which is added if it is new.
  int Add(Kernel kernel);
  // The number of the routine called `name`, which `build` makes at the first request.
  int Routine(const std::string& name, absl::FunctionRef<Kernel()> build);

  const Kernel& operator[](int number) const { return kernels_[number]; }
  int size() const { return static_cast<int>(kernels_.size()); }

 private:
  std::string Fingerprint(const Kernel& kernel) const;

  std::deque<Kernel> kernels_;
  HashMap<std::string, int> numbers_;
};

absl::string_view Name(Operation operation);
std::string Print(const KernelLibrary& library);

// Checks that each value is visible where it is used, and has the type that its user needs.
absl::Status Verify(const KernelLibrary& library);

}  // namespace tenon
