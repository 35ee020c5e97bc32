#define _FILE_OFFSET_BITS 64 // NOLINT(bugprone-reserved-identifier)
#define _DEFAULT_SOURCE      // NOLINT(bugprone-reserved-identifier)

#include "base/system_files.h"

#ifndef _WIN32
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

Status system_open(const char *path, Descriptor *descriptor, int64_t *size) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const int opened = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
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

void system_close(Descriptor descriptor) {
  close((int)descriptor);
}

Status system_read(const char *path, Descriptor descriptor, int64_t offset, size_t size,
                   uint8_t *bytes, size_t *count) {
  ssize_t result;
  do {
    result = pread((int)descriptor, bytes, size, (off_t)offset);
  } while (result < 0 && errno == EINTR);
  if (result < 0) return fail_on(path, "read", strerror(errno));
  *count = (size_t)result;
  return OK;
}

bool system_same_file(const char *path, const char *other) {
  struct stat a, b;
  return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}

Status system_create(const char *path, FILE **stream) {
  *stream = fopen(path, "wb");
  return *stream != NULL ? OK : fail_on(path, "create", strerror(errno));
}

// Some file systems have no way to do it, and say so with EINVAL.
bool system_sync(FILE *stream) {
  return fsync(fileno(stream)) == 0 || errno == EINVAL;
}

Status system_move(const char *from, const char *to) {
  return rename(from, to) == 0 ? OK : fail_on(to, "write", strerror(errno));
}
#endif
