#include "base/heap.h"

static bool comes_first(HeapItem a, HeapItem b) {
  return a.priority > b.priority || (a.priority == b.priority && a.index < b.index);
}

Status heap_push(Arena *arena, Heap *heap, double priority, int64_t index) {
  const HeapItem item = {priority, index};
  int64_t at = heap->count;
  TRY(VECTOR_PUSH(arena, heap, item));
  for (; at > 0 && comes_first(item, heap->items[(at - 1) / 2]); at = (at - 1) / 2) {
    heap->items[at] = heap->items[(at - 1) / 2];
  }
  heap->items[at] = item;
  return OK;
}

HeapItem heap_pop(Heap *heap) {
  HeapItem *items = heap->items;
  const HeapItem top = items[0], last = items[--heap->count];
  int64_t at = 0;
  for (int64_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
    if (child + 1 < heap->count && comes_first(items[child + 1], items[child])) child++;
    if (!comes_first(items[child], last)) break;
    items[at] = items[child];
  }
  items[at] = last;
  return top;
}
