// Arithmetic on counts that are known.
#ifndef THAW_BASE_COUNTS_H
#define THAW_BASE_COUNTS_H

#include <stdint.h>

static inline int64_t smaller(int64_t a, int64_t b) {
  return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b) {
  return a > b ? a : b;
}

// How many parts of that size it takes to hold `count`.
static inline int64_t parts_of(int64_t count, int64_t size) {
  return count / size + (count % size != 0);
}

// Where one of so many parts of `count` starts, if they are as even as can be. The longer come
// last.
static inline int64_t part_start(int64_t count, int64_t parts, int64_t index) {
  return index * (count / parts) + larger(index - (parts - count % parts), 0);
}

#endif
