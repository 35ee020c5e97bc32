#include "tensor/buffer.h"

#include "base/memory.h"
#include "base/pages.h"

// Sizes are rounded up to one of four steps between powers of two. Each size has a stack of spare
// buffers, so a repeated run gets memory that is already mapped, and the warmest first.
enum { SMALLEST_POWER = 6, STEPS = 4, SIZE_CLASSES = 64 * STEPS };

// Under the address sanitizer, reusing a buffer would hide a use after release, and rounding its
// size would hide an overrun.
#ifdef THAW_SANITIZE
static const size_t MOST_SPARE_BYTES = 0;
#else
static const size_t MOST_SPARE_BYTES = (size_t)192 << 20;
#endif

static Buffer *spares[SIZE_CLASSES];
static size_t spare_bytes = 0;
static int64_t live_bytes = 0;
static int32_t repeating_runs = 0;

// However often a run is repeated, its spares leave as much of the allowance free as they take.
static size_t most_spare_bytes(void) {
  const int64_t room = repeating_runs > 0 && MOST_SPARE_BYTES > 0 ? memory_room() : 0;
  return room > (int64_t)MOST_SPARE_BYTES ? (size_t)room : MOST_SPARE_BYTES;
}

// Rounds `size` up, and gives its class.
static size_t round_to_class(size_t *size) {
  if (*size <= (size_t)1 << SMALLEST_POWER) {
    *size = (size_t)1 << SMALLEST_POWER;
    return 0;
  }
  const size_t power = 63 - (size_t)__builtin_clzll(*size - 1);
  const size_t step = ((size_t)1 << power) / STEPS;
  const size_t steps = (*size + step - 1) / step;
  *size = steps * step;
  return (power - SMALLEST_POWER) * STEPS + steps - STEPS;
}

static Buffer *take_spare(size_t size_class) {
  Buffer *buffer = spares[size_class];
  if (buffer == NULL) return NULL;
  spares[size_class] = buffer->next_spare;
  spare_bytes -= buffer->capacity;
  return buffer;
}

static Buffer *allocate(size_t size) {
  if (size > (size_t)memory_room()) buffers_free_spares();
  Buffer *buffer = memory_uninitialized(sizeof *buffer + BUFFER_ALIGNMENT + size);
  if (buffer != NULL && repeating_runs > 0) pages_expect_filling(buffer, size);
  return buffer;
}

Buffer *buffer_create(size_t size) {
  size_t rounded = size;
  const size_t size_class = round_to_class(&rounded);
  if (rounded < most_spare_bytes()) size = rounded;
  Buffer *buffer = size == rounded ? take_spare(size_class) : NULL;
  if (buffer == NULL) buffer = allocate(size);
  if (buffer == NULL) return NULL;
  uint8_t *start = (uint8_t *)(buffer + 1);
  start += BUFFER_ALIGNMENT - (uintptr_t)start % BUFFER_ALIGNMENT;
  *buffer = (Buffer){.data = start, .capacity = size, .references = 1};
  live_bytes += (int64_t)size;
  return buffer;
}

void attachments_destroy(Attachment **list) {
  while (*list != NULL) {
    Attachment *attachment = *list;
    *list = attachment->next;
    attachment->destroy(attachment);
  }
}

void buffer_release(Buffer *buffer) {
  if (buffer == NULL || --buffer->references > 0) return;
  attachments_destroy(&buffer->derived);
  attachments_destroy(&buffer->owned);
  live_bytes -= (int64_t)buffer->capacity;
  size_t rounded = buffer->capacity;
  const size_t size_class = round_to_class(&rounded);
  if (rounded != buffer->capacity || spare_bytes + rounded >= most_spare_bytes()) {
    memory_free(buffer);
    return;
  }
  buffer->next_spare = spares[size_class];
  spares[size_class] = buffer;
  spare_bytes += buffer->capacity;
}

void buffer_attach(Buffer *buffer, Attachment *attachment) {
  attachment->next = buffer->derived;
  buffer->derived = attachment;
}

Attachment *buffer_find(const Buffer *buffer, void (*destroy)(Attachment *), Span key) {
  for (Attachment *found = buffer->derived; found != NULL; found = found->next) {
    if (found->destroy == destroy && bytes_equal(found->key, key)) return found;
  }
  return NULL;
}

void buffer_forget_derived(Buffer *buffer) {
  attachments_destroy(&buffer->derived);
}

void buffers_free_spares(void) {
  for (size_t size_class = 0; size_class < SIZE_CLASSES; size_class++) {
    while (spares[size_class] != NULL) memory_free(take_spare(size_class));
  }
}

void buffers_begin_repeats(void) {
  repeating_runs++;
}

void buffers_end_repeats(void) {
  if (--repeating_runs == 0 && spare_bytes >= MOST_SPARE_BYTES) buffers_free_spares();
}

int64_t buffers_live_bytes(void) {
  return live_bytes;
}
