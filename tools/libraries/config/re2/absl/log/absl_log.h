#pragma once

namespace absl {
struct SilentLog {
  template <typename T> SilentLog &operator<<(const T &) {
    return *this;
  }
};
} // namespace absl

// RE2 logs only errors that it also returns. Its messages are never built.
#define ABSL_LOG(severity)                                                                         \
  while (false) absl::SilentLog()
