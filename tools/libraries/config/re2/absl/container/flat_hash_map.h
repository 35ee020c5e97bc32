#pragma once

#include <unordered_map>

namespace absl {
template <typename... Types> using flat_hash_map = std::unordered_map<Types...>;
}
