#define _FILE_OFFSET_BITS 64 // NOLINT(bugprone-reserved-identifier)
#define _DEFAULT_SOURCE      // NOLINT(bugprone-reserved-identifier)

#include "base/system_files.h"

#ifndef _WIN32
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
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

static bool is_file_at(const struct stat *facts, const char *path) {
  struct stat found;
  return stat(path, &found) == 0 && found.st_dev == facts->st_dev && found.st_ino == facts->st_ino;
}

bool system_same_file(const char *path, const char *other) {
  struct stat facts;
  return stat(path, &facts) == 0 && is_file_at(&facts, other);
}

Status system_create(const char *path, FILE **stream) {
  *stream = fopen(path, "wb");
  return *stream != NULL ? OK : fail_on(path, "create", strerror(errno));
}

// Some file systems have no way to do it, and say so with EINVAL.
bool system_sync(FILE *stream) {
  return fsync(fileno(stream)) == 0 || errno == EINVAL;
}

// So that moves reach the disk in their order. Not every folder or file system allows it.
static void sync_folder_of(const char *path) {
  char folder[PATH_MAX];
  const char *slash = strrchr(path, '/');
  snprintf(folder, sizeof folder, "%.*s.", slash != NULL ? (int)(slash - path) + 1 : 0, path);
  const int opened = open(folder, O_RDONLY | O_CLOEXEC);
  if (opened == CLOSED) return;
  fsync(opened);
  close(opened);
}

Status system_move(const char *from, const char *to) {
  if (rename(from, to) != 0) return fail_on(to, "write", strerror(errno));
  sync_folder_of(to);
  return OK;
}

Status system_copy_permissions(const char *original, const char *path) {
  struct stat old, new;
  if (stat(original, &old) != 0 || stat(path, &new) != 0) {
    return fail_on(original, "replace", strerror(errno));
  }
  const bool keeps_group = chown(path, old.st_uid, old.st_gid) == 0 || new.st_gid == old.st_gid ||
                           chown(path, (uid_t)-1, old.st_gid) == 0;
  // Another group gets only what everyone had.
  const mode_t group = keeps_group ? old.st_mode & S_IRWXG : (old.st_mode & S_IRWXO) << 3;
  const mode_t mode = (old.st_mode & (S_IRWXU | S_IRWXO)) | group;
  // A file system without permissions gives all files the same, and may refuse to set even those.
  if (mode == (new.st_mode & ~S_IFMT) || chmod(path, mode) == 0) return OK;
  return fail_on(original, "keep the permissions of", strerror(errno));
}

Status system_lock(const char *path, Descriptor *descriptor) {
  const int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  *descriptor = CLOSED;
  int opened = open(path, flags | O_CREAT | O_EXCL, 0666);
  const bool is_new = opened != CLOSED;
  if (!is_new && errno == EEXIST) {
    opened = open(path, flags);
    if (opened == CLOSED && errno == ENOENT) return OK;
  }
  if (opened == CLOSED) return fail_on(path, "create", strerror(errno));
  // On a file system without locks, whoever made the file has it.
  const bool is_taken = flock(opened, LOCK_EX | LOCK_NB) == 0 || (errno != EWOULDBLOCK && is_new);
  // The last holder may have removed the file since it was opened here.
  struct stat facts;
  if (is_taken && fstat(opened, &facts) == 0 && is_file_at(&facts, path)) {
    *descriptor = opened;
  } else {
    close(opened);
  }
  return OK;
}

void system_unlock(const char *path, Descriptor descriptor) {
  unlink(path);
  close((int)descriptor);
}
#endif
