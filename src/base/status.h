// How the engine reports failure. Nothing below the bridge jumps or aborts.
#ifndef THAW_BASE_STATUS_H
#define THAW_BASE_STATUS_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

// On Windows, GCC would otherwise check formats against a printf() that lacks C99's.
#if defined(__MINGW32__) && !defined(__clang__)
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(gnu_printf, format_at, first_at)))
#else
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#endif
#define MUST_USE __attribute__((warn_unused_result))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Each kind but the last is one condition class in R.
typedef enum {
  ERROR_ARGUMENT,
  ERROR_SHAPE,
  ERROR_DTYPE,
  ERROR_UNAVAILABLE,
  ERROR_FILE,
  ERROR_FORMAT,
  ERROR_LIMIT,
  ERROR_UNSUPPORTED,
  ERROR_UDF,
  ERROR_UNWINDING, // The host is leaving the call, as after an interrupt. Only pass it on.
} ErrorKind;

enum { MAX_MESSAGE_BYTES = 2048, MAX_FACT_BYTES = 1024, MAX_FACTS = 4 };

// A field of the R condition.
typedef struct {
  const char *name;
  char text[MAX_FACT_BYTES];
} Fact;

typedef struct {
  ErrorKind kind;
  char message[MAX_MESSAGE_BYTES];
  int32_t fact_count;
  Fact facts[MAX_FACTS];
} Error;

// OK, or an error that its receiver must return or free.
typedef Error *Status;
#define OK ((Status)NULL)

#define TRY(call)                                                                                  \
  do {                                                                                             \
    Status try_status = (call);                                                                    \
    if (try_status != OK) return try_status;                                                       \
  } while (0)

// As in `TRY_ALLOC(items = ARENA_NEW(arena, Item, count))`.
#define TRY_ALLOC(allocation)                                                                      \
  do {                                                                                             \
    if ((allocation) == NULL) return fail_memory();                                                \
  } while (0)

// A message is one or more whole sentences.
MUST_USE Status fail(ErrorKind kind, const char *format, ...) PRINTF_LIKE(2, 3);
MUST_USE Status fail_with_list(ErrorKind kind, const char *format, va_list arguments)
    PRINTF_LIKE(2, 0);
// It allocates nothing, and so says nothing of sizes: see memory_error().
MUST_USE Status fail_memory(void);
// For the allocation that has just failed, given what it was for, as in "an array of shape (2, 3)".
MUST_USE Status fail_memory_for(const char *format, ...) PRINTF_LIKE(1, 2);
Error memory_error(const char *what);

// These three pass OK through, so they can wrap a call.

// Puts a line that says what was being done above the message.
MUST_USE Status status_context(Status status, const char *format, ...) PRINTF_LIKE(2, 3);
// Adds a field, unless it is already there. `name` must be a literal.
MUST_USE Status status_fact(Status status, const char *name, const char *text);
MUST_USE Status status_copy(const Error *error);

void status_free(Status status);

#endif
