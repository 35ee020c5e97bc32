// Speaks to thaw-hdf5 as the bridge does, on a system where there is no R to test it with.
// Usage: hdf5 PROGRAM FILE    (the file is nested2.h5, of the tests' fixtures)
#include <string.h>

#include "base/memory.h"
#include "base/process.h"
#include "checks.h"
#include "hdf5/protocol.h"

static uint8_t file[1 << 20], records[1 << 20];

static Hdf5Reply ask(const char *program, size_t file_size) {
  Hdf5Reply reply = {.outcome = HDF5_OUTCOME_COUNT};
  Process *process;
  if (!CHECK_OK(process_start(program, &process))) return reply;
  uint8_t greeting = 0;
  CHECK(process_read(process, 1, &greeting) && greeting == HDF5_GREETING);
  CHECK(!process_has_answered(process));

  const Hdf5Request request = {.file_size = file_size};
  CHECK(process_write(process, BYTES_OF(request)));
  CHECK(process_write(process, (Span){file, file_size}));
  while (!process_has_answered(process)) continue;
  CHECK(process_read(process, sizeof reply, (uint8_t *)&reply) &&
        reply.records_size < sizeof records && process_read(process, reply.records_size, records));
  process_free(process);
  return reply;
}

static bool has_field(const Hdf5Reply *reply, const char *text) {
  const char *fields = (const char *)records;
  for (size_t at = 0; at < reply->records_size; at += strlen(fields + at) + 1) {
    if (strcmp(fields + at, text) == 0) return true;
  }
  return false;
}

int main(int count, char **arguments) {
  FILE *stream = count == 3 ? fopen(arguments[2], "rb") : NULL;
  if (!CHECK(stream != NULL)) return 1;
  const size_t size = fread(file, 1, sizeof file, stream);
  fclose(stream);

  const Hdf5Reply whole = ask(arguments[1], size);
  CHECK(whole.outcome == HDF5_DONE && has_field(&whole, "/model_weights/head/head/kernel:0"));
  CHECK(ask(arguments[1], size / 2).outcome == HDF5_DAMAGED);
  CHECK(fails_with(ERROR_FILE, process_start("build/missing", &(Process *){NULL})));
  CHECK(memory_live_blocks() == 0);
  return failed_checks > 0;
}
