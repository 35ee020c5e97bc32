// A priority queue of indices that lives in an arena. A zeroed Heap is empty and ready.
#ifndef THAW_BASE_HEAP_H
#define THAW_BASE_HEAP_H

#include "base/vector.h"

typedef struct {
  double priority;
  int64_t index;
} HeapItem;

// Item 0 has the highest priority, and among equals the lowest index.
typedef VECTOR(HeapItem) Heap;

MUST_USE Status heap_push(Arena *arena, Heap *heap, double priority, int64_t index);
// The heap must not be empty.
HeapItem heap_pop(Heap *heap);

#endif
