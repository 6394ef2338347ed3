// The collectives that come as custom calls.
#pragma once

#include "core/compiler/lower/ops.h"

namespace tenon::lower {

Lowered LowerRaggedAllToAll(const Site& site);

}  // namespace tenon::lower
