// Hash tables. Abseil's own are left corrupt by a failed allocation, and then crash when destroyed.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "absl/hash/hash.h"

namespace tenon {

template <typename Key, typename Value>
using HashMap = std::unordered_map<Key, Value, absl::Hash<Key>>;

template <typename Key, typename Hash = absl::Hash<Key>, typename Equal = std::equal_to<Key>>
using HashSet = std::unordered_set<Key, Hash, Equal>;

}  // namespace tenon
