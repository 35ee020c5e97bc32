#pragma once

#include <atomic>
#include <mutex>

namespace absl {
// Not std::call_once(), which on some systems hangs or aborts once its function has thrown.
struct once_flag {
  std::atomic<bool> is_done{false};
  std::mutex mutex;
};

template <typename Function, typename... Arguments>
void call_once(once_flag &flag, Function function, Arguments... arguments) {
  if (flag.is_done) return;
  const std::lock_guard<std::mutex> lock(flag.mutex);
  if (!flag.is_done) function(arguments...);
  flag.is_done = true;
}
} // namespace absl
