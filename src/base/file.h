// Files, as far as they depend on the operating system. Paths are in the native encoding.
// Only the main thread uses them, except for file_read_start().
#ifndef THAW_BASE_FILE_H
#define THAW_BASE_FILE_H

#include "base/arena.h"

// Reads a file's first `most` bytes, or all of a shorter one.
MUST_USE Status file_read_start(const char *path, int64_t most, Arena *arena, Span *bytes);

// A file that is read by position. It is opened when it is used, and closed again when too many
// others are open, so there may be any number of them. None of them is mapped, because a mapped
// file that shrinks kills the process.
typedef struct InputFile InputFile;

// The file need not exist yet.
MUST_USE Status input_create(const char *path, InputFile **file);
void input_free(InputFile *file);

const char *input_path(const InputFile *file);
MUST_USE Status input_size(InputFile *file, int64_t *size);
MUST_USE Status input_read(InputFile *file, int64_t offset, size_t size, uint8_t *bytes);

// Marks a file that must stay readable even if this process replaces it: see inputs_hold().
void input_pin(InputFile *file);

// Call before replacing or removing `path`. Any pinned file at that path stays open from now on,
// and so keeps its old contents.
MUST_USE Status inputs_hold(const char *path);
int64_t inputs_held(void);

// A new file that is written from start to end.
typedef struct OutputFile OutputFile;

MUST_USE Status output_create(const char *path, OutputFile **file);
MUST_USE Status output_write(OutputFile *file, Span bytes);
int64_t output_size(const OutputFile *file);
// Returns once everything is on the disk.
MUST_USE Status output_finish(OutputFile *file);
void output_free(OutputFile *file);

// Moves a file or a folder within a file system, in one step that replaces any file at `to`. A file
// that is open can always be moved, but Windows may refuse to replace it.
MUST_USE Status file_move(const char *from, const char *to);

// Gives `path` the permissions of `original`, and its owner and group where that is allowed.
MUST_USE Status file_copy_permissions(const char *original, const char *path);

// Keeps other processes from taking the same lock, until it is released or its process ends.
typedef struct FileLock FileLock;

// Gives NULL if another has the lock. The file at `path` exists only for the lock's sake.
MUST_USE Status lock_try(const char *path, FileLock **lock);
void lock_release(FileLock *lock);

#endif
