#pragma once

#include <cstddef>
#include <vector>

namespace absl {
template <typename T, std::size_t> using InlinedVector = std::vector<T>;
}
