#pragma once

#include <cstddef>
#include <cstdint>

namespace absl {
// RE2 hashes one type, a state of its automaton, which is some flags and a list of integers.
struct HashState {
  std::uint64_t value;

  template <typename List> static HashState combine(HashState, std::uint32_t flags, List list) {
    std::uint64_t value = flags;
    for (const int item : list) {
      value = (value ^ (value >> 32) ^ static_cast<std::uint32_t>(item)) * 0x9E3779B97F4A7C15;
    }
    return {value ^ (value >> 32)};
  }
};

template <typename T> struct Hash {
  std::size_t operator()(const T &item) const {
    return AbslHashValue(HashState{}, item).value;
  }
};
} // namespace absl
