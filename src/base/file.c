#include "base/file.h"

#include <errno.h>

#include "base/counts.h"
#include "base/limits.h"
#include "base/memory.h"
#include "base/system_files.h"

struct InputFile {
  Descriptor descriptor;
  int64_t size;
  bool pinned, held;
  InputFile *previous, *next; // Among the pinned ones.
  char path[];
};

// The open files that are not held. They take these slots in turn, and a new one closes the oldest.
static InputFile *open_files[MAX_OPEN_FILES];
static size_t next_slot = 0;

static InputFile *pinned_files = NULL;
static int64_t held_count = 0;

Status input_create(const char *path, InputFile **file) {
  const size_t path_size = strlen(path) + 1;
  TRY_ALLOC(*file = memory_zeroed(1, sizeof(InputFile) + path_size));
  (*file)->descriptor = CLOSED;
  memcpy((*file)->path, path, path_size);
  return OK;
}

static void leave_slot(const InputFile *file) {
  for (size_t i = 0; i < MAX_OPEN_FILES; i++) {
    if (open_files[i] == file) open_files[i] = NULL;
  }
}

static void close_input(InputFile *file) {
  if (file == NULL || file->descriptor == CLOSED) return;
  leave_slot(file);
  system_close(file->descriptor);
  file->descriptor = CLOSED;
}

static Status open_input(InputFile *file) {
  if (file->descriptor != CLOSED) return OK;
  close_input(open_files[next_slot]);
  TRY(system_open(file->path, &file->descriptor, &file->size));
  open_files[next_slot] = file;
  next_slot = (next_slot + 1) % MAX_OPEN_FILES;
  return OK;
}

void input_free(InputFile *file) {
  if (file == NULL) return;
  close_input(file);
  held_count -= file->held;
  if (file->next != NULL) file->next->previous = file->previous;
  if (file->previous != NULL) file->previous->next = file->next;
  if (pinned_files == file) pinned_files = file->next;
  memory_free(file);
}

const char *input_path(const InputFile *file) {
  return file->path;
}

Status input_size(InputFile *file, int64_t *size) {
  TRY(open_input(file));
  *size = file->size;
  return OK;
}

static Status read_exactly(const char *path, Descriptor descriptor, int64_t offset, size_t size,
                           uint8_t *bytes) {
  for (size_t done = 0, count = 0; done < size; done += count) {
    const size_t wanted = size - done < MOST_BYTES_PER_READ ? size - done : MOST_BYTES_PER_READ;
    TRY(system_read(path, descriptor, offset + (int64_t)done, wanted, bytes + done, &count));
    if (count == 0) return fail_on(path, "read", "it has become shorter since it was opened");
  }
  return OK;
}

Status input_read(InputFile *file, int64_t offset, size_t size, uint8_t *bytes) {
  TRY(open_input(file));
  return read_exactly(file->path, file->descriptor, offset, size, bytes);
}

Status file_read_start(const char *path, int64_t most, Arena *arena, Span *bytes) {
  Descriptor descriptor;
  int64_t size;
  TRY(system_open(path, &descriptor, &size));
  const size_t count = (size_t)smaller(size, most);
  uint8_t *data = arena_uninitialized(arena, count, 1);
  Status status = data != NULL ? read_exactly(path, descriptor, 0, count, data)
                               : fail_memory_for("the file '%s'", path);
  system_close(descriptor);
  *bytes = (Span){data, count};
  return status;
}

void input_pin(InputFile *file) {
  if (file->pinned) return;
  file->pinned = true;
  file->next = pinned_files;
  if (file->next != NULL) file->next->previous = file;
  pinned_files = file;
}

Status inputs_hold(const char *path) {
  for (InputFile *file = pinned_files; file != NULL; file = file->next) {
    if (file->held || !system_same_file(file->path, path)) continue;
    TRY(open_input(file));
    leave_slot(file);
    file->held = true;
    held_count++;
  }
  return OK;
}

int64_t inputs_held(void) {
  return held_count;
}

struct OutputFile {
  FILE *stream;
  int64_t size;
  char path[];
};

Status output_create(const char *path, OutputFile **file) {
  const size_t path_size = strlen(path) + 1;
  TRY_ALLOC(*file = memory_zeroed(1, sizeof(OutputFile) + path_size));
  memcpy((*file)->path, path, path_size);
  Status status = system_create(path, &(*file)->stream);
  if (status == OK) return OK;
  memory_free(*file);
  *file = NULL;
  return status;
}

Status output_write(OutputFile *file, Span bytes) {
  if (bytes.size > 0 && fwrite(bytes.data, 1, bytes.size, file->stream) != bytes.size) {
    return fail_on(file->path, "write", strerror(errno));
  }
  file->size += (int64_t)bytes.size;
  return OK;
}

int64_t output_size(const OutputFile *file) {
  return file->size;
}

Status output_finish(OutputFile *file) {
  if (fflush(file->stream) == 0 && system_sync(file->stream)) return OK;
  return fail_on(file->path, "write", strerror(errno));
}

void output_free(OutputFile *file) {
  if (file != NULL) fclose(file->stream);
  memory_free(file);
}

Status file_move(const char *from, const char *to) {
  return system_move(from, to);
}

Status file_copy_permissions(const char *original, const char *path) {
  return system_copy_permissions(original, path);
}

struct FileLock {
  Descriptor descriptor;
  char path[];
};

Status lock_try(const char *path, FileLock **lock) {
  const size_t path_size = strlen(path) + 1;
  TRY_ALLOC(*lock = memory_zeroed(1, sizeof(FileLock) + path_size));
  memcpy((*lock)->path, path, path_size);
  Status status = system_lock(path, &(*lock)->descriptor);
  if (status != OK || (*lock)->descriptor == CLOSED) {
    memory_free(*lock);
    *lock = NULL;
  }
  return status;
}

void lock_release(FileLock *lock) {
  if (lock != NULL) system_unlock(lock->path, lock->descriptor);
  memory_free(lock);
}
