#include "tests/simulator/common/flow.h"

namespace tenon::sim {
namespace {

const Op* Give(uint32_t value, const Op* op, Slot* frame, Thread& thread) {
  frame[op->fields[0]] = value;
  return Next(op, frame, thread);
}

}  // namespace

const Op* Jump(const Op* op, Slot* /*frame*/, Thread& /*thread*/) { return op + op->fields[0]; }

const Op* JumpIf(const Op* op, Slot* frame, Thread& thread) {
  return frame[op->fields[1]] != 0 ? op + op->fields[0] : Next(op, frame, thread);
}

const Op* JumpUnless(const Op* op, Slot* frame, Thread& thread) {
  return frame[op->fields[1]] == 0 ? op + op->fields[0] : Next(op, frame, thread);
}

const Op* Exit(const Op* op, Slot* /*frame*/, Thread& thread) {
  return Halt(op, thread, Stop::kExit);
}

const Op* Trap(const Op* op, Slot* /*frame*/, Thread& thread) {
  thread.at = op;
  Bug(kLaunchFailed, "trap");
}

const Op* Barrier(const Op* op, Slot* /*frame*/, Thread& thread) {
  return Halt(op, thread, Stop::kBarrier);
}

const Op* Halt(const Op* op, Thread& thread, Stop::Kind kind) {
  thread.at = op;
  thread.stop.kind = kind;
  thread.stop.matrix = nullptr;
  thread.stop.exchange = nullptr;
  thread.stop.site = reinterpret_cast<uint64_t>(op);
  return nullptr;
}

const Op* ReadThreadIndex(const Op* op, Slot* frame, Thread& thread) {
  const int axis = op->fields[1];
  const bool in_first_row = thread.number < thread.block->launch().block[0];
  if (in_first_row) return Give(axis == 0 ? thread.number : 0, op, frame, thread);
  return Give(thread.block->ThreadIndex(thread.number)[axis], op, frame, thread);
}

const Op* ReadBlockSize(const Op* op, Slot* frame, Thread& thread) {
  return Give(thread.block->launch().block[op->fields[1]], op, frame, thread);
}

const Op* ReadBlockIndex(const Op* op, Slot* frame, Thread& thread) {
  return Give(thread.block->index()[op->fields[1]], op, frame, thread);
}

const Op* ReadGridSize(const Op* op, Slot* frame, Thread& thread) {
  return Give(thread.block->launch().grid[op->fields[1]], op, frame, thread);
}

}  // namespace tenon::sim
