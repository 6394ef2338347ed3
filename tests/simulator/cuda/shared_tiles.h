// The instructions that move tiles through shared memory: cp.async and ldmatrix.
#pragma once

#include "tests/simulator/common/machine.h"

namespace tenon::sim::ptx {

// Copies 16 bytes. The fields are the slots of the target, the source and the bytes to read.
const Op* StartCopy(const Op* op, Slot* frame, Thread& thread);
const Op* CommitCopies(const Op* op, Slot* frame, Thread& thread);
// Field 0 is the number of groups that may stay pending.
const Op* AwaitCopies(const Op* op, Slot* frame, Thread& thread);

// Field 0 is a slot to spare. From the slot in field 1 on come the four words of the row that this
// lane has named, which are replaced by its word of each of the four transposed matrices.
const Op* TransposeMatrices(const Op* op, Slot* frame, Thread& thread);

}  // namespace tenon::sim::ptx
