// The calls with which compiled code learns its rank, and exchanges arrays.
#pragma once

#include <memory>

#include "core/runtime/external/callee.h"

namespace tenon {

std::unique_ptr<Callee> BindRank();
// `call` has an exchange, and outlives the result.
std::unique_ptr<Callee> BindExchange(const ExternalCall& call);
// The same for rows whose numbers are known only at run time. A group of one has no exchange.
std::unique_ptr<Callee> BindRaggedAllToAll(const ExternalCall& call);

}  // namespace tenon
