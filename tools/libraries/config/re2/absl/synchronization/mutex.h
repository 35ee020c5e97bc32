#pragma once

#include <shared_mutex>

namespace absl {
struct Mutex : std::shared_mutex {
  void ReaderLock() {
    lock_shared();
  }
  void ReaderUnlock() {
    unlock_shared();
  }
  void WriterLock() {
    lock();
  }
  void WriterUnlock() {
    unlock();
  }
};

class MutexLock {
public:
  explicit MutexLock(Mutex *mutex) : mutex_(mutex) {
    mutex_->lock();
  }
  MutexLock(const MutexLock &) = delete;
  ~MutexLock() {
    mutex_->unlock();
  }

private:
  Mutex *mutex_;
};
} // namespace absl
