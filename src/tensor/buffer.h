// Reference-counted, aligned storage for tensors. Only the main thread makes, shares or frees it.
#ifndef THAW_TENSOR_BUFFER_H
#define THAW_TENSOR_BUFFER_H

#include "base/bytes.h"
#include "base/status.h"

enum { BUFFER_ALIGNMENT = 64 };

// Something that is freed with a buffer or when the buffer is written, such as packed weights.
// It is the first member of the struct that holds it.
typedef struct Attachment Attachment;
struct Attachment {
  void (*destroy)(Attachment *attachment);
  Span key; // With `destroy`, tells it from the buffer's other attachments.
  Attachment *next;
};

// Empties a list of them.
void attachments_destroy(Attachment **list);

typedef struct Buffer Buffer;
struct Buffer {
  uint8_t *data;
  size_t capacity;
  int64_t references;
  bool lasting;        // It outlives the run, so what is derived from it is worth attaching.
  Attachment *derived; // Computed from the contents, and dropped when they are written.
  Attachment *owned;   // What the contents point to: a string's bytes, a list's items.
  Buffer *next_spare;
};

// A buffer of at least `size` uninitialized bytes, or NULL.
Buffer *buffer_create(size_t size);
void buffer_release(Buffer *buffer);

void buffer_attach(Buffer *buffer, Attachment *attachment);
Attachment *buffer_find(const Buffer *buffer, void (*destroy)(Attachment *), Span key);
void buffer_forget_derived(Buffer *buffer);

// Released buffers are kept, up to a bound, for the next run. This frees them.
void buffers_free_spares(void);

// Between these, which may nest, the bound is lifted for a run that is repeated many times. Mapping
// a training step's memory anew each time would take a tenth of the step.
void buffers_begin_repeats(void);
void buffers_end_repeats(void);

// The capacity of all buffers in use.
int64_t buffers_live_bytes(void);

#endif
