#include "base/status.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

// Shared by every caller, so never changed or freed.
static Error out_of_memory = {.kind = ERROR_LIMIT, .message = "There is not enough memory."};

Status fail_memory(void) {
  return &out_of_memory;
}

typedef struct {
  char text[32];
} BytesText;

static BytesText bytes_text(double bytes) {
  static const char *const UNITS[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < COUNT_OF(UNITS); unit++) bytes /= 1024;
  BytesText result;
  snprintf(result.text, sizeof result.text, "%.*f %s", unit > 0, bytes, UNITS[unit]);
  return result;
}

Error memory_error(const char *what) {
  const MemoryRefusal refusal = memory_last_refusal();
  const BytesText asked = bytes_text(refusal.bytes);
  Error error = {.kind = ERROR_LIMIT};
  if (refusal.is_past_allowance) {
    snprintf(error.message, sizeof error.message,
             "Can't allocate %s for %s.\nOne call may use %s, and this one has used %s.\n"
             "Use a smaller `batch_size` or fewer rows, or raise the limit with "
             "`options(thaw.max_memory = bytes)`.",
             asked.text, what, bytes_text((double)refusal.allowance).text,
             bytes_text(refusal.used > 0 ? (double)refusal.used : 0).text);
  } else {
    snprintf(error.message, sizeof error.message,
             "Can't allocate %s for %s.\nThe system has no more memory to give.\n"
             "Use a smaller `batch_size` or fewer rows.",
             asked.text, what);
  }
  return error;
}

Status fail_memory_for(const char *format, ...) {
  char what[MAX_MESSAGE_BYTES / 2];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(what, sizeof what, format, arguments);
  va_end(arguments);
  const Error error = memory_error(what);
  return status_copy(&error);
}

Status fail_with_list(ErrorKind kind, const char *format, va_list arguments) {
  Error *error;
  TRY_ALLOC(error = NEW(Error, 1));
  error->kind = kind;
  vsnprintf(error->message, sizeof error->message, format, arguments);
  return error;
}

Status fail(ErrorKind kind, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  Status status = fail_with_list(kind, format, arguments);
  va_end(arguments);
  return status;
}

Status status_context(Status status, const char *format, ...) {
  if (status == OK || status == &out_of_memory) return status;
  char line[MAX_MESSAGE_BYTES / 2];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);

  // When both do not fit, the cause matters more than its context.
  const size_t added = strlen(line) + 1;
  const size_t kept = strlen(status->message) + 1;
  if (added + kept > sizeof status->message) return status;
  memmove(status->message + added, status->message, kept);
  memcpy(status->message, line, added);
  status->message[added - 1] = '\n';
  return status;
}

Status status_fact(Status status, const char *name, const char *text) {
  if (status == OK || status == &out_of_memory || status->fact_count == MAX_FACTS) return status;
  for (int32_t i = 0; i < status->fact_count; i++) {
    if (strcmp(status->facts[i].name, name) == 0) return status;
  }
  Fact *fact = &status->facts[status->fact_count++];
  fact->name = name;
  snprintf(fact->text, sizeof fact->text, "%s", text);
  return status;
}

Status status_copy(const Error *error) {
  if (error == NULL) return OK;
  Error *copy;
  TRY_ALLOC(copy = NEW(Error, 1));
  *copy = *error;
  return copy;
}

void status_free(Status status) {
  if (status != &out_of_memory) memory_free(status);
}
