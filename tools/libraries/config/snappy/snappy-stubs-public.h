// What snappy's own build would write.
#pragma once

#include <cstddef>

namespace snappy {
struct iovec {
  void *iov_base;
  std::size_t iov_len;
};
} // namespace snappy
