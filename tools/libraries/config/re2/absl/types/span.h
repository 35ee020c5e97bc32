#pragma once

#include <algorithm>
#include <cstddef>

namespace absl {
template <typename T> class Span {
public:
  Span(T *items, std::size_t count) : begin_(items), end_(items + count) {}
  T *begin() const {
    return begin_;
  }
  T *end() const {
    return end_;
  }
  bool operator==(Span other) const {
    return std::equal(begin_, end_, other.begin_, other.end_);
  }

private:
  T *begin_, *end_;
};
} // namespace absl
