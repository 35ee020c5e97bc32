#include <stdio.h>
#include <stdlib.h>

#include "base/crc32c.h"
#include "base/host.h"
#include "base/memory.h"
#include "base/threads.h"
#include "support/exercise.h"
#include "tensor/cast.h"

enum { MOST_BYTES = 48 << 20, MOST_INTERRUPT_CHECKS = 2, MADE_UP_SIZE = 3 };

static int32_t interrupt_checks;

static Status interrupt_long_work(void) {
  return ++interrupt_checks <= MOST_INTERRUPT_CHECKS ? OK : fail(ERROR_UNWINDING, "Time is up.");
}

static Status fixed_seed(uint64_t *seed) {
  *seed = 1;
  return OK;
}

static void require(bool holds, const char *problem, const char *subject) {
  if (holds) return;
  fprintf(stderr, "%s%s\n", problem, subject);
  abort();
}

Status trial_run(Exercise *exercise, Span file, uint32_t *digest) {
  static const Host host = {interrupt_long_work, fixed_seed};
  const int64_t blocks = memory_live_blocks();
  Trial trial = {0};
  interrupt_checks = 0;
  host_install(&host);
  threads_set_count(1);
  memory_allow(MOST_BYTES);
  trial_note(&trial, exercise(&trial, file));
  memory_allow(INT64_MAX);
  arena_free(&trial.arena);
  buffers_free_spares();
  const bool holds_error = trial.status != OK && trial.status != fail_memory();
  require(memory_live_blocks() == blocks + holds_error, "Memory has leaked.", "");
  if (digest != NULL) *digest = trial.digest;
  return trial.status;
}

bool trial_note(Trial *trial, Status status) {
  const bool is_ok = status == OK;
  if (trial->status == OK) {
    trial->status = status;
  } else {
    status_free(status);
  }
  return is_ok;
}

void trial_absorb(Trial *trial, Tensor *tensor) {
  require(tensor_has_data(tensor), "A result has no elements.", "");
  if (dtype_holds_bytes(tensor->dtype)) {
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++) {
      trial->digest = crc32c_extend(trial->digest, tensor->strings[i]);
    }
  } else if (dtype_size(tensor->dtype) > 0) {
    trial->digest = crc32c_extend(trial->digest, (Span){tensor->bytes, tensor_byte_size(tensor)});
  }
  tensor_release(tensor);
}

Status make_up_tensor(const Tensor *description, Tensor *tensor) {
  const DType dtype = description->dtype;
  Shape shape = description->shape.rank == UNKNOWN ? shape_of_rank(1) : description->shape;
  for (int32_t i = 0; i < shape.rank; i++) {
    if (shape.dims[i] < 0) shape.dims[i] = MADE_UP_SIZE;
  }
  if (dtype_size(dtype) == 0) return fail(ERROR_DTYPE, "A %s has no value.", dtype_name(dtype));
  TRY(tensor_zeros(dtype, &shape, tensor));
  if (!cast_is_possible(DTYPE_FLOAT32, dtype)) return OK;
  static const float FIRST[] = {1, 1.5F, 0.5F, 2, 1, -0.25F, 1};
  const int64_t count = tensor_count(tensor), most = COUNT_OF(FIRST);
  cast_elements(DTYPE_FLOAT32, FIRST, dtype, tensor->bytes, count < most ? count : most);
  return OK;
}

Span read_whole_file(Arena *arena, const char *path) {
  FILE *file = fopen(path, "rb");
  require(file != NULL && fseek(file, 0, SEEK_END) == 0, "Can't open ", path);
  const size_t size = (size_t)ftell(file);
  uint8_t *bytes = ARENA_NEW(arena, uint8_t, size);
  rewind(file);
  require(bytes != NULL && fread(bytes, 1, size, file) == size, "Can't read ", path);
  fclose(file);
  return (Span){bytes, size};
}

void write_whole_file(const char *path, Span bytes) {
  remove(path); // Some file systems wait for the disk when a file is overwritten.
  FILE *file = fopen(path, "wb");
  require(file != NULL && (bytes.size == 0 || fwrite(bytes.data, bytes.size, 1, file) == 1) &&
              fclose(file) == 0,
          "Can't write ", path);
}
