// Tells whether the processes of a job run the same program.
#pragma once

#include <string>

#include "core/compiler/collective_settings.h"
#include "core/compiler/stablehlo/module.h"

namespace tenon::partition {

// The attribute of a module for several devices that holds its Fingerprint.
inline constexpr hlo::AttributeName kFingerprintAttribute = "tenon.fingerprint";

// The module's name and a hash of its ops and of who carries its collectives. That leaves out what
// may rightly differ from one machine to the next: places in the source, channels, the settings of
// custom calls, which may hold addresses, and the elements of constant tables, which a host may
// have computed.
std::string Fingerprint(const hlo::Module& module, CollectiveSettings collectives);

}  // namespace tenon::partition
