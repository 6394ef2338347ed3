// From tensors and positions to addresses, loads and stores. The stride of a position along the
// lanes decides between a plain access, a wider load and a shuffle, and a gather or scatter.
#pragma once

#include <optional>
#include <vector>

#include "core/base/hash_table.h"
#include "core/compiler/graph/stage.h"
#include "core/compiler/kernel/expression_emitter.h"

namespace tenon {

// Up to this stride, lanes are picked out of a wider load rather than gathered.
inline constexpr int64_t kMaxShuffledStride = 4;

// How many stores, from the first on, together fill the gaps that each leaves along `axis`; or 1.
int InterleavedCount(absl::Span<const Store> stores, int axis);

class MemoryEmitter {
 public:
  MemoryEmitter(const KernelContext& context, InstructionWriter& writer,
                ExpressionEmitter& expressions)
      : context_(context), writer_(writer), expressions_(expressions) {}

  // The tensors that have been used without being placed, which are the kernel's buffers.
  const Tensors& arguments() const { return arguments_; }

  // A tensor that starts at `pointer`. Such tensors have negative numbers.
  TensorId NewTensorAt(Value pointer);
  // Keeps the elements of `tensor`, from position `origin` on, in the memory of `holder`.
  void PlaceIn(TensorId holder, TensorId tensor, Scalar origin);

  Value AddressOf(ScalarType type, TensorId tensor, Scalar position);
  // It is hoisted no further out than `least_depth`.
  Value EmitLoad(Scalar load, int least_depth);
  void EmitStore(const Store& store);
  // Stores whose lanes interleave, as the parts of complex numbers do, become one.
  void EmitStores(absl::Span<const Store> stores);

 private:
  struct Memory {
    Value base;
    Scalar origin;  // The position at `base`; null for 0.
  };

  // An address for lane 0 and a stride between lanes; or else an address and a vector of positions.
  struct Access {
    Value pointer;
    int lanes = 1;
    int64_t stride = 0;
    std::optional<Value> positions;
    int64_t alignment = 0;     // Of the address, in bytes.
    std::vector<int> offsets;  // Of each lane, where one wide load can serve them all.
  };

  Value Emit(Scalar x) { return expressions_.Emit(x); }
  Scalar Lane(int lanes) const { return context_.scalars.Axis(kLaneAxis, lanes); }
  const Memory& MemoryOf(TensorId tensor);
  Access EmitAccess(ScalarType type, TensorId tensor, Scalar position);
  Value OffsetByTerms(Value pointer, const Affine& sum, int64_t bytes);
  Value StridedPositions(const Access& access);
  Value SpreadGuard(Value guard, absl::Span<const int> offsets);
  Scalar Interleave(Scalars vectors, int lanes);

  const KernelContext& context_;
  InstructionWriter& writer_;
  ExpressionEmitter& expressions_;
  HashMap<TensorId, Memory> memory_;
  Tensors arguments_;
  TensorId next_tensor_ = -1;
};

}  // namespace tenon
