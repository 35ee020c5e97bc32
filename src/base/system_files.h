// What base/file.c needs of the operating system. A file for each system implements it.
#ifndef THAW_BASE_SYSTEM_FILES_H
#define THAW_BASE_SYSTEM_FILES_H

#include <stdbool.h>
#include <stdio.h>

#include "base/status.h"

typedef intptr_t Descriptor;
enum { CLOSED = -1 };

// macOS refuses to read 2 GiB at once, and Windows counts bytes in 32 bits.
enum { MOST_BYTES_PER_READ = 1 << 30 };

// Opens an ordinary file for reading. It stays readable if it is replaced or removed.
MUST_USE Status system_open(const char *path, Descriptor *descriptor, int64_t *size);
void system_close(Descriptor descriptor);
// Reads up to `size` bytes. `count` is 0 only at the end of the file.
MUST_USE Status system_read(const char *path, Descriptor descriptor, int64_t offset, size_t size,
                            uint8_t *bytes, size_t *count);
bool system_same_file(const char *path, const char *other);

MUST_USE Status system_create(const char *path, FILE **stream);
// Sets errno if it fails.
bool system_sync(FILE *stream);

MUST_USE Status system_move(const char *from, const char *to);
MUST_USE Status system_copy_permissions(const char *original, const char *path);

// Gives CLOSED if another has the lock. Unlocking removes the file.
MUST_USE Status system_lock(const char *path, Descriptor *descriptor);
void system_unlock(const char *path, Descriptor descriptor);

MUST_USE static inline Status fail_on(const char *path, const char *action, const char *reason) {
  return status_fact(fail(ERROR_FILE, "Can't %s '%s': %s.", action, path, reason), "path", path);
}

#endif
