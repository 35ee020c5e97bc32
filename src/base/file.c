// Everything that touches the system is in the first part, which is all that another one needs.
#define _FILE_OFFSET_BITS 64 // NOLINT(bugprone-reserved-identifier)
#define _DEFAULT_SOURCE      // NOLINT(bugprone-reserved-identifier)

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/memory.h"

typedef int Descriptor;
enum { CLOSED = -1 };

static Status fail_on(const char *path, const char *action, const char *reason) {
  return status_fact(fail(ERROR_FILE, "Can't %s '%s': %s.", action, path, reason), "path", path);
}

static Status system_open(const char *path, Descriptor *descriptor, int64_t *size) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const Descriptor opened = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (opened == CLOSED) return fail_on(path, "open", strerror(errno));
  struct stat facts;
  if (fstat(opened, &facts) != 0 || !S_ISREG(facts.st_mode)) {
    close(opened);
    return fail_on(path, "read", "it is not an ordinary file");
  }
  *descriptor = opened;
  *size = facts.st_size;
  return OK;
}

static void system_close(Descriptor descriptor) {
  close(descriptor);
}

static Status system_read(const char *path, Descriptor descriptor, int64_t offset, size_t size,
                          uint8_t *bytes) {
  const size_t most = (size_t)1 << 30; // macOS refuses 2 GiB at once.
  for (size_t done = 0; done < size;) {
    const ssize_t count = pread(descriptor, bytes + done, size - done < most ? size - done : most,
                                (off_t)(offset + (int64_t)done));
    if (count == 0) return fail_on(path, "read", "it has become shorter since it was opened");
    if (count < 0 && errno != EINTR) return fail_on(path, "read", strerror(errno));
    if (count > 0) done += (size_t)count;
  }
  return OK;
}

static bool system_same_file(const char *path, const char *other) {
  struct stat a, b;
  return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}

// Some file systems have no way to do it, and say so with EINVAL.
static bool system_sync(FILE *stream) {
  return fsync(fileno(stream)) == 0 || errno == EINVAL;
}

struct InputFile {
  Descriptor descriptor;
  int64_t size;
  bool cherished, held;
  InputFile *previous, *next; // Among the cherished ones.
  char path[];
};

// The open files that are not held, which take these places in turn.
static InputFile *open_files[MAX_OPEN_FILES];
static size_t next_place = 0;

static InputFile *cherished_files = NULL;
static int64_t held_count = 0;

Status input_create(const char *path, InputFile **file) {
  const size_t path_size = strlen(path) + 1;
  TRY_ALLOC(*file = memory_zeroed(1, sizeof(InputFile) + path_size));
  (*file)->descriptor = CLOSED;
  memcpy((*file)->path, path, path_size);
  return OK;
}

static void give_up_place(const InputFile *file) {
  for (size_t i = 0; i < MAX_OPEN_FILES; i++) {
    if (open_files[i] == file) open_files[i] = NULL;
  }
}

static void close_input(InputFile *file) {
  if (file == NULL || file->descriptor == CLOSED) return;
  give_up_place(file);
  system_close(file->descriptor);
  file->descriptor = CLOSED;
}

static Status open_input(InputFile *file) {
  if (file->descriptor != CLOSED) return OK;
  close_input(open_files[next_place]);
  TRY(system_open(file->path, &file->descriptor, &file->size));
  open_files[next_place] = file;
  next_place = (next_place + 1) % MAX_OPEN_FILES;
  return OK;
}

void input_free(InputFile *file) {
  if (file == NULL) return;
  close_input(file);
  held_count -= file->held;
  if (file->next != NULL) file->next->previous = file->previous;
  if (file->previous != NULL) file->previous->next = file->next;
  if (cherished_files == file) cherished_files = file->next;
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

Status input_read(InputFile *file, int64_t offset, size_t size, uint8_t *bytes) {
  TRY(open_input(file));
  return system_read(file->path, file->descriptor, offset, size, bytes);
}

void input_cherish(InputFile *file) {
  if (file->cherished) return;
  file->cherished = true;
  file->next = cherished_files;
  if (file->next != NULL) file->next->previous = file;
  cherished_files = file;
}

Status inputs_hold(const char *path) {
  for (InputFile *file = cherished_files; file != NULL; file = file->next) {
    if (file->held || !system_same_file(file->path, path)) continue;
    TRY(open_input(file));
    give_up_place(file);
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
  (*file)->stream = fopen(path, "wb");
  if ((*file)->stream != NULL) return OK;
  Status status = fail_on(path, "create", strerror(errno));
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
