// How a Module keeps what HLO says of a reshape whose sizes are known only at run time.
#pragma once

#include "absl/strings/string_view.h"
#include "core/compiler/stablehlo/attribute_name.h"

namespace tenon::hlo {

// On a reshape or a dynamic_reshape: the result's axes whose sizes in its type are only bounds.
inline constexpr AttributeName kDynamicAxesAttribute = "tenon.dynamic_axes";

}  // namespace tenon::hlo
