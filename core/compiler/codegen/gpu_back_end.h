// All that differs between GPU vendors in code generation through LLVM. A plugin implements it.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/compiler/codegen/object_file.h"
#include "core/compiler/matrix_units.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Support/CodeGen.h"

namespace llvm {
class TargetMachine;
}

namespace tenon {

// Both vendors number them so.
inline constexpr unsigned kGlobalAddressSpace = 1;
inline constexpr unsigned kSharedAddressSpace = 3;

// Until a module is optimised, a conversion is a call of a function that has this name and then the
// number of its Native. LLVM would otherwise do the arithmetic between two of them in 16 bits.
inline constexpr char kNativePrefix[] = "tenon.native.";

class GpuBackEnd : public LlvmGenerator {
 public:
  // Makes `function` an entry point, for blocks of exactly `threads` threads.
  virtual void MarkKernel(llvm::Function& function, int threads) const = 0;

  // The operations of the same names in kernel.h. Every value is an i32.
  virtual llvm::Value* Task(llvm::IRBuilder<>& ir) const = 0;
  virtual llvm::Value* Thread(llvm::IRBuilder<>& ir) const = 0;
  virtual void Barrier(llvm::IRBuilder<>& ir) const = 0;
  virtual llvm::Value* WarpShuffle(llvm::IRBuilder<>& ir, llvm::Value* word,
                                   int distance) const = 0;

  // The sums are a vector, and the words an i32 or a vector of them. Null for another vendor's
  // unit.
  virtual llvm::Value* MatrixStep(llvm::IRBuilder<>& ir, MatrixUnit::Id unit, llvm::Value* sums,
                                  llvm::Value* row_words, llvm::Value* column_words) const = 0;

  // These too are those of kernel.h, for a back end whose units come with them. The last gives a
  // vector.
  virtual void CopyAsync(llvm::IRBuilder<>& /*ir*/, llvm::Value* /*to*/, llvm::Value* /*from*/,
                         llvm::Value* /*guard*/) const {}
  virtual void AwaitCopies(llvm::IRBuilder<>& /*ir*/, int /*groups_left*/) const {}
  virtual llvm::Value* LoadTransposed(llvm::IRBuilder<>& /*ir*/, llvm::Value* /*row*/) const {
    return nullptr;
  }

  // LLVM's name for the scope of an atomic operation that all of a device's threads share.
  virtual const char* DeviceScope() const = 0;
  virtual bool HasAtomicDoubleAdd() const = 0;

  // A module is prepared, then LLVM writes a file of this type, and that is made loadable.
  virtual absl::Status Prepare(llvm::Module& module, llvm::TargetMachine& machine) const = 0;
  virtual llvm::CodeGenFileType FileType() const = 0;
  virtual absl::StatusOr<std::string> MakeLoadable(std::string file) const = 0;

 private:
  const GpuBackEnd* gpu() const final { return this; }
};

}  // namespace tenon
