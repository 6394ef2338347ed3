#include "tests/simulator/cuda/decode.h"

#include <span>
#include <sstream>
#include <unordered_map>
#include <utility>

#include "tests/simulator/common/accesses.h"
#include "tests/simulator/common/flow.h"
#include "tests/simulator/common/matrix.h"
#include "tests/simulator/cuda/access_form.h"
#include "tests/simulator/cuda/arithmetic.h"
#include "tests/simulator/cuda/shared_tiles.h"
#include "tests/simulator/cuda/shuffles.h"
#include "tests/simulator/cuda/symbols.h"

namespace tenon::sim::ptx {
namespace {

using Operands = std::span<const Operand>;
using Fields = decltype(Op::fields);

void Require(bool holds, const char* otherwise) {
  if (!holds) Bug(kInvalidPtx, otherwise);
}

void RequireCount(Operands operands, size_t count) {
  Require(operands.size() == count, "wrong number of operands");
}

// A list's elements, or the one operand.
Operands Elements(const Operand& operand) {
  return operand.kind == Operand::kList ? Operands(operand.elements) : Operands(&operand, 1);
}

// Null unless `name` is a register such as %tid.x.
Handler FindSpecialRegister(std::string_view name, int& axis) {
  const std::string_view vector = TakeModifier(name);
  if (name != "x" && name != "y" && name != "z") return nullptr;
  axis = name[0] - 'x';
  if (vector == "%tid") return ReadThreadIndex;
  if (vector == "%ntid") return ReadBlockSize;
  if (vector == "%ctaid") return ReadBlockIndex;
  if (vector == "%nctaid") return ReadGridSize;
  return nullptr;
}

Handler LoadOf(const AccessForm& form) {
  return FindLoad(TypeBytes(form.type), form.lanes, form.type[0] == 's');
}

Handler StoreOf(const AccessForm& form) { return FindStore(TypeBytes(form.type), form.lanes); }

class Decoder {
 public:
  Decoder(const Module& module, DecodedKernel& kernel)
      : kernel_(kernel), symbols_(module, kernel) {}

  // Returns each op's instruction.
  std::vector<std::string_view> DecodeEntry(const Entry& entry) && {
    source_ = entry.name;
    for (const Declaration& parameter : entry.parameters) symbols_.Declare(parameter);
    std::unordered_map<std::string_view, int> labels;
    for (const Statement& statement : entry.body) {
      if (const auto* declaration = std::get_if<Declaration>(&statement)) {
        symbols_.Declare(*declaration);
      } else if (const auto* label = std::get_if<Label>(&statement)) {
        labels[label->name] = next_op();
      } else {
        DecodeOrExplain(std::get<Instruction>(statement));
      }
    }
    Emit(Exit);
    for (const auto& [op, label] : jumps_) {
      if (!labels.contains(label)) Bug(kInvalidPtx, "there is no label ", label);
      kernel_.ops[op].fields[0] = labels[label] - op;
    }
    return std::move(sources_);
  }

 private:
  int next_op() const { return static_cast<int>(kernel_.ops.size()); }

  Op& Emit(Handler run, const Fields& fields = {}) {
    sources_.push_back(source_);
    return kernel_.ops.emplace_back(Op{.run = run, .fields = fields});
  }

  void Compute(std::string_view mnemonic, const Fields& fields) {
    const Arithmetic* arithmetic = FindArithmetic(mnemonic);
    Require(arithmetic != nullptr, "unknown instruction");
    Emit(arithmetic->run, fields);
  }

  // A result, then inputs.
  Fields SlotsOf(Operands operands, size_t count) {
    RequireCount(operands, count);
    Fields fields = {symbols_.Output(operands[0])};
    for (size_t i = 1; i < count; ++i) fields[i] = symbols_.Input(operands[i]);
    return fields;
  }

  void DecodeOrExplain(const Instruction& instruction) {
    source_ = instruction.text;
    try {
      DecodeGuarded(instruction);
    } catch (const Error& error) {
      Bug(error.code, error.message, " [", kernel_.name, ": ", source_, "]");
    }
  }

  void DecodeGuarded(const Instruction& instruction) {
    const bool guarded = !instruction.guard.empty();
    const Fields guard = {0, guarded ? symbols_.Register(instruction.guard) : 0};
    const int first = next_op();
    if (instruction.mnemonic == "bra" || instruction.mnemonic == "bra.uni") {
      RequireCount(instruction.operands, 1);
      jumps_.emplace_back(first, instruction.operands[0].name);
      Emit(!guarded ? Jump : instruction.guard_negated ? JumpUnless : JumpIf, guard);
      return;
    }
    if (guarded) Emit(instruction.guard_negated ? JumpIf : JumpUnless, guard);
    DecodeInstruction(instruction.mnemonic, instruction.operands);
    if (guarded) kernel_.ops[first].fields[0] = next_op() - first;
  }

  void DecodeInstruction(std::string_view mnemonic, Operands operands) {
    std::string_view modifiers = mnemonic;
    const std::string_view opcode = TakeModifier(modifiers);
    if (opcode == "ld" || opcode == "st") {
      DecodeAccess(opcode == "ld", ParseAccess(modifiers), operands);
    } else if (opcode == "atom" || opcode == "red") {
      DecodeAtomic(opcode == "atom", ParseAccess(modifiers), operands);
    } else if (opcode == "mov") {
      DecodeMove(mnemonic, TypeBytes(modifiers), operands);
    } else if (opcode == "mma") {
      DecodeMatrixStep(mnemonic, operands);
    } else if (opcode == "cp") {
      DecodeCopy(mnemonic, operands);
    } else if (mnemonic == "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16") {
      DecodeTransposingLoad(operands);
    } else if (const Arithmetic* arithmetic = FindArithmetic(mnemonic)) {
      Emit(arithmetic->run, SlotsOf(operands, arithmetic->operands));
    } else if (opcode != "membar" && opcode != "fence") {  // Accesses are in order already.
      DecodeControl(mnemonic, operands);
    }
  }

  void DecodeControl(std::string_view mnemonic, Operands operands) {
    if (mnemonic == "ret" || mnemonic == "exit") {
      Emit(Exit);
    } else if (mnemonic == "trap") {
      Emit(Trap);
    } else if (mnemonic == "bar.sync" || mnemonic == "barrier.sync") {
      RequireCount(operands, 1);
      Emit(Barrier);
    } else {
      const Handler shuffle = FindShuffle(mnemonic);
      Require(shuffle != nullptr, "unknown instruction");
      Emit(shuffle, SlotsOf(operands, 5));
    }
  }

  // The operands are four lists: the new sums, A, B and the old sums.
  void DecodeMatrixStep(std::string_view mnemonic, Operands operands) {
    RequireCount(operands, 4);
    const int number = FindMatrixInstruction(mnemonic, Elements(operands[1]).size());
    Require(number >= 0, "unknown instruction");
    std::vector<int32_t> inputs;
    for (const Operand& list : operands.subspan(1)) {
      for (const Operand& element : Elements(list)) inputs.push_back(symbols_.Input(element));
    }
    const int32_t first = symbols_.NewSlots(inputs.size());
    int32_t slot = first;
    for (const int32_t input : inputs) Compute("mov.b64", {slot++, input});
    Emit(MatrixStep, {symbols_.NewSlots(), first, number});
    slot -= Elements(operands[0]).size();
    for (const Operand& sum : Elements(operands[0]))
      Compute("mov.b64", {symbols_.Output(sum), slot++});
  }

  // A new slot that holds the address.
  int32_t AddressIn(Space space, const Operand& address) {
    Require(address.kind == Operand::kAddress, "expected an address");
    const Symbol base = symbols_.Find(address.name);
    const bool is_register = base.space == Space::kRegister;
    Require(is_register ? base.bytes == 8 : base.space == space, "not an address in that space");
    const int32_t slot = symbols_.NewSlots();
    Compute("add.s64", {slot, is_register ? base.place : symbols_.Constant(base.place),
                        symbols_.Constant(address.number)});
    return slot;
  }

  void DecodeCopy(std::string_view mnemonic, Operands operands) {
    if (mnemonic == "cp.async.commit_group") {
      Emit(CommitCopies);
    } else if (mnemonic == "cp.async.wait_group") {
      RequireCount(operands, 1);
      Emit(AwaitCopies, {static_cast<int32_t>(operands[0].number)});
    } else {
      Require(mnemonic == "cp.async.cg.shared.global", "unknown instruction");
      RequireCount(operands, 4);
      Require(operands[2].number == 16, "this copy is of 16 bytes");
      const int32_t target = AddressIn(Space::kShared, operands[0]);
      const int32_t source = AddressIn(Space::kGlobal, operands[1]);
      Emit(StartCopy, {target, source, symbols_.Input(operands[3])});
    }
  }

  // Each lane loads the row that it names, and then the warp exchanges them.
  void DecodeTransposingLoad(Operands operands) {
    RequireCount(operands, 2);
    const AccessForm row = ParseAccess("shared.v4.b32");
    const Operands words = Elements(operands[0]);
    RequireCount(words, row.lanes);
    const int32_t first = symbols_.NewSlots(row.lanes);
    Op& load = EmitAccess(LoadOf(row), row, Access::kRead, operands[1]);
    for (int i = 0; i < row.lanes; ++i) load.fields[kDataField + i] = first + i;
    Emit(TransposeMatrices, {symbols_.NewSlots(), first});
    for (int i = 0; i < row.lanes; ++i) Compute("mov.b64", {symbols_.Output(words[i]), first + i});
  }

  void DecodeMove(std::string_view mnemonic, uint32_t bytes, Operands operands) {
    RequireCount(operands, 2);
    int axis = 0;
    if (operands[0].kind == Operand::kList) {
      Unpack(Elements(operands[0]), symbols_.Input(operands[1]), bytes);
    } else if (operands[1].kind == Operand::kList) {
      Pack(symbols_.Output(operands[0]), Elements(operands[1]), bytes);
    } else if (const Handler special = FindSpecialRegister(operands[1].name, axis)) {
      Emit(special, {symbols_.Output(operands[0]), axis});
    } else {
      Compute(mnemonic, SlotsOf(operands, 2));
    }
  }

  void Unpack(Operands parts, int32_t whole, uint32_t bytes) {
    for (size_t i = 0; i < parts.size(); ++i) {
      const int32_t start = symbols_.Constant(8 * bytes * i / parts.size());
      Compute("shr.b64", {symbols_.Output(parts[i]), whole, start});
    }
  }

  void Pack(int32_t whole, Operands parts, uint32_t bytes) {
    Require(parts.size() > 1, "wrong number of operands");
    const uint32_t bits = 8 * bytes / parts.size();
    for (size_t i = 1; i < parts.size(); ++i) {
      Compute("bfi.b64", {whole, symbols_.Input(parts[i]), i > 1 ? whole : symbols_.Input(parts[0]),
                          symbols_.Constant(i * bits), symbols_.Constant(bits)});
    }
  }

  // Emits an access, whose data fields are left to fill.
  Op& EmitAccess(Handler run, const AccessForm& form, Access access, const Operand& address) {
    Require(address.kind == Operand::kAddress, "expected an address");
    const Symbol base = symbols_.Find(address.name);
    const auto offset = static_cast<int32_t>(address.number);
    Require(offset == static_cast<int64_t>(address.number), "the offset has over 32 bits");
    Op op = {.run = run, .fields = {0, offset}, .space = form.space, .access = access};
    op.alignment = form.bytes();
    if (form.is_atomic) op.access = Access::kAtomic;
    if (base.space == Space::kRegister) {
      Require(base.bytes == 8, "an address takes a register of 64 bits");
      op.fields[kBaseField] = base.place;
    } else {
      Require(base.space == form.space, "the variable is in another space");
      op.fields[kOffsetField] += base.place;
    }
    return Emit(run) = op;
  }

  void DecodeAccess(bool is_load, const AccessForm& form, Operands operands) {
    RequireCount(operands, 2);
    Require(form.operation.empty(), "unknown instruction");
    const Operands data = Elements(operands[is_load ? 0 : 1]);
    RequireCount(data, form.lanes);
    const Access read = form.is_cached ? Access::kCachedRead : Access::kRead;
    Op& op = is_load ? EmitAccess(LoadOf(form), form, read, operands[1])
                     : EmitAccess(StoreOf(form), form, Access::kWrite, operands[0]);
    for (int lane = 0; lane < form.lanes; ++lane) {
      op.fields[kDataField + lane] =
          is_load ? symbols_.Output(data[lane]) : symbols_.Input(data[lane]);
    }
  }

  // A load, arithmetic and a store: no other thread runs between them.
  void DecodeAtomic(bool has_result, const AccessForm& form, Operands operands) {
    const Operands inputs = operands.subspan(has_result && !operands.empty() ? 1 : 0);
    RequireCount(inputs, form.operation == "cas" ? 3 : 2);
    const int32_t old = symbols_.NewSlots();
    const int32_t joined = symbols_.NewSlots();
    EmitAccess(LoadOf(form), form, Access::kAtomic, inputs[0]).fields[kDataField] = old;
    EmitJoin(form, joined, old, inputs.subspan(1));
    EmitAccess(StoreOf(form), form, Access::kAtomic, inputs[0]).fields[kDataField] = joined;
    if (has_result) Compute("mov.b64", {symbols_.Output(operands[0]), old});
  }

  void EmitJoin(const AccessForm& form, int32_t joined, int32_t old, Operands inputs) {
    const int32_t input = symbols_.Input(inputs[0]);
    if (form.operation == "exch") {
      Compute("mov.b64", {joined, input});
    } else if (form.operation == "cas") {
      Compute(Text("setp.eq.", form.type), {joined, old, input});
      Compute("selp.b64", {joined, symbols_.Input(inputs[1]), old, joined});
    } else {
      // As on hardware, a sum of 32 bits in global memory flushes subnormals.
      const bool flushes = form.type == "f32" && form.space != Space::kShared;
      const char* rounding = flushes ? ".rn.ftz." : form.type[0] == 'f' ? ".rn." : ".";
      Compute(Text(form.operation, rounding, form.type), {joined, old, input});
    }
  }

  DecodedKernel& kernel_;
  Symbols symbols_;
  std::vector<std::pair<int, std::string_view>> jumps_;  // Each op, and the label that it wants.
  std::vector<std::string_view> sources_;
  std::string_view source_;  // Of the ops that are being emitted.
};

// `source` lies within `text`.
std::string Describe(const std::string& text, std::string_view source) {
  std::string line = Text("line ", LineOf(source, text), ":");
  std::istringstream words{std::string(source)};
  for (std::string word; words >> word;) line += " " + word;
  return line;
}

}  // namespace

std::vector<std::shared_ptr<const DecodedKernel>> Decode(std::string text, Limits limits) {
  const auto shared_text = std::make_shared<const std::string>(std::move(text));
  const Module module = Parse(*shared_text);
  if (module.version > limits.version) {
    Bug(kUnsupportedPtxVersion, "PTX ", module.version / 10, ".", module.version % 10,
        " is newer than the driver");
  }
  if (module.target > limits.target) {
    Bug(kInvalidPtx, "sm_", module.target, " is newer than the device's sm_", limits.target);
  }
  std::vector<std::shared_ptr<const DecodedKernel>> kernels;
  for (const Entry& entry : module.entries) {
    auto kernel = std::make_shared<DecodedKernel>();
    kernel->name = entry.name;
    kernel->max_threads = entry.max_threads;
    const std::vector<std::string_view> sources = Decoder(module, *kernel).DecodeEntry(entry);
    kernel->describe = [=](size_t op) { return Describe(*shared_text, sources[op]); };
    kernels.push_back(std::move(kernel));
  }
  return kernels;
}

}  // namespace tenon::sim::ptx
