#include "tensor/intern.h"

#include "base/memory.h"

enum {
  LEAST_BYTES = 1024,
  BUCKETS = 4096,
  SAMPLES = 64,          // Words that a hash reads.
  MOST_COMPARISONS = 16, // With tensors of the same hash, so that the time stays linear.
};

typedef struct Entry Entry;
struct Entry {
  Attachment attachment;
  Tensor tensor; // Borrowed.
  uint64_t hash;
  Entry *next, **link; // `link` points to this entry.
};

static Entry *buckets[BUCKETS];

static void destroy_entry(Attachment *attachment) {
  Entry *entry = (Entry *)attachment;
  *entry->link = entry->next;
  if (entry->next != NULL) entry->next->link = entry->link;
  memory_free(entry);
}

static uint64_t hash_samples(const Tensor *tensor) {
  const size_t size = tensor_byte_size(tensor);
  uint64_t hash = size, word;
  for (size_t i = 0; i < SAMPLES; i++) {
    memcpy(&word, tensor->bytes + i * (size / SAMPLES), sizeof word);
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    hash ^= hash >> 32;
  }
  return hash;
}

static const Entry *find_equal(const Tensor *tensor, uint64_t hash) {
  int32_t comparisons = 0;
  for (const Entry *entry = buckets[hash % BUCKETS]; entry != NULL; entry = entry->next) {
    const Tensor *known = &entry->tensor;
    // A view must not keep alive more than the tensor's own buffer does.
    if (entry->hash != hash || known->buffer->capacity > tensor->buffer->capacity) continue;
    if (tensor_identical(known, tensor)) return entry;
    if (++comparisons == MOST_COMPARISONS) break;
  }
  return NULL;
}

Status tensor_intern(Tensor *tensor) {
  if (!dtype_is_number(tensor->dtype) || tensor_byte_size(tensor) < LEAST_BYTES) return OK;
  const uint64_t hash = hash_samples(tensor);
  const Entry *equal = find_equal(tensor, hash);
  if (equal != NULL) {
    const Tensor shared = tensor_share(&equal->tensor);
    tensor_release(tensor);
    *tensor = shared;
    return OK;
  }
  Entry *entry, **first = &buckets[hash % BUCKETS];
  TRY_ALLOC(entry = NEW(Entry, 1));
  *entry = (Entry){{.destroy = destroy_entry}, *tensor, hash, *first, first};
  if (*first != NULL) (*first)->link = &entry->next;
  *first = entry;
  buffer_attach(tensor->buffer, &entry->attachment);
  return OK;
}
