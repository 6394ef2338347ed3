// What all the kernels of one program are built with.
#pragma once

#include "core/compiler/graph/scalar.h"
#include "core/compiler/kernel/kernel.h"
#include "core/compiler/target.h"

namespace tenon {

struct KernelContext {
  ScalarGraph& scalars;
  const Target& target;
  KernelLibrary& library;
  bool optimize = true;  // Otherwise every stage gets the trivial schedule.
};

}  // namespace tenon
