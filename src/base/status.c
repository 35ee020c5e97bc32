#include "base/status.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

// Shared by every caller, so never changed or freed.
static Error out_of_memory = {
    .kind = ERROR_LIMIT,
    .message = "There is not enough memory, or more is needed than one call may use.\n"
               "Use smaller batches, or raise the option `thaw.max_memory`."};

Status fail_memory(void) {
  return &out_of_memory;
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
