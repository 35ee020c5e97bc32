// thaw's side of hdf5/protocol.h.
#include "base/host.h"
#include "base/limits.h"
#include "base/process.h"
#include "bridge/entry_points.h"
#include "bridge/formats/extents.h"
#include "bridge/values.h"
#include "hdf5/protocol.h"

// As much work as makes host_check_interrupt() ask the host.
static const int64_t LONG_WORK = INT32_MAX;

static const char *const OUTCOME_NAMES[HDF5_OUTCOME_COUNT] = {
    [HDF5_DONE] = "done",          [HDF5_DAMAGED] = "damaged", [HDF5_NO_MEMORY] = "no memory",
    [HDF5_LINK] = "link",          [HDF5_FILTER] = "filter",   [HDF5_TOO_DEEP] = "too deep",
    [HDF5_TOO_LARGE] = "too large"};

static void free_process(void *process) {
  process_free(process);
}

static Status await_answer(Process *process) {
  while (!process_has_answered(process)) TRY(host_check_interrupt(LONG_WORK));
  return OK;
}

static Status start_program(Scope *scope, const char *path, Process **process) {
  TRY(process_start(path, process));
  TRY(scope_defer(scope, free_process, *process));
  TRY(await_answer(*process));
  uint8_t greeting = 0;
  if (process_read(*process, 1, &greeting) && greeting == HDF5_GREETING) return OK;
  return fail(ERROR_UNAVAILABLE,
              "thaw's program '%s' did not start.\n"
              "Memory is short, or the HDF5 library has changed and thaw must be installed again.",
              path);
}

// If the program has stopped listening, its reply says why.
static Status send_piece(Span piece, void *process) {
  process_write(process, piece);
  return OK;
}

static bool read_part(Process *process, SEXP reply, R_xlen_t index, uint64_t size) {
  SEXP bytes = list_add_vector(reply, index, RAWSXP, (R_xlen_t)size);
  return process_read(process, size, RAW(bytes));
}

// The last three arguments are extents. Gives list(outcome, records, data).
Status entry_hdf5_request(Scope *scope, SEXP program, SEXP file, SEXP records, SEXP data) {
  Hdf5Request request;
  Process *process;
  TRY(extents_size(file, &request.file_size));
  TRY(extents_size(records, &request.records_size));
  TRY(extents_size(data, &request.data_size));
  TRY(start_program(scope, path_at(program, 0), &process));
  process_write(process, BYTES_OF(request));
  TRY(extents_visit(scope, file, send_piece, process));
  TRY(extents_visit(scope, records, send_piece, process));
  TRY(extents_visit(scope, data, send_piece, process));
  TRY(await_answer(process));

  // A library that has gone astray may have written anything.
  const uint64_t most =
      (request.file_size + request.records_size + request.data_size) * 2 * MAX_KERAS_GROWTH;
  SEXP reply = scope_keep(scope, NAMED_LIST("outcome", "records", "data"));
  Hdf5Reply header;
  Hdf5Outcome outcome = HDF5_DAMAGED;
  if (!process_read(process, sizeof header, (uint8_t *)&header)) {
    if (process_was_killed(process)) outcome = HDF5_NO_MEMORY;
  } else if (header.outcome < HDF5_OUTCOME_COUNT && header.records_size <= most &&
             header.data_size <= most) {
    if (read_part(process, reply, 1, header.records_size) &&
        read_part(process, reply, 2, header.data_size)) {
      outcome = (Hdf5Outcome)header.outcome;
    } else if (process_was_killed(process)) {
      outcome = HDF5_NO_MEMORY;
    }
  }
  SET_VECTOR_ELT(reply, 0, text_to_r(OUTCOME_NAMES[outcome]));
  return scope_return(scope, reply);
}
