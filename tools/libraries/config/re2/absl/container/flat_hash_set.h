#pragma once

#include <unordered_set>

namespace absl {
template <typename... Types> using flat_hash_set = std::unordered_set<Types...>;
}
