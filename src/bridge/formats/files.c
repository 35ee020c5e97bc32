// What R/file-replacement.R needs of the system.
#include "bridge/formats/files.h"

#include "bridge/entry_points.h"
#include "bridge/pointers.h"
#include "bridge/values.h"

// Makes the stores that still need these files keep them open.
Status entry_files_hold(Scope *scope, SEXP paths) {
  (void)scope;
  for (R_xlen_t i = 0; i < XLENGTH(paths); i++) TRY(inputs_hold(path_at(paths, i)));
  return OK;
}

Status entry_file_move(Scope *scope, SEXP from, SEXP to) {
  (void)scope;
  return file_move(path_at(from, 0), path_at(to, 0));
}

static void free_output(void *file) {
  output_free(file);
}

Status output_for_scope(Scope *scope, SEXP path, OutputFile **file) {
  TRY(output_create(path_at(path, 0), file));
  return scope_defer(scope, free_output, *file);
}

// Returns once the bytes are on the disk.
Status entry_file_write(Scope *scope, SEXP path, SEXP bytes) {
  OutputFile *file;
  TRY(output_for_scope(scope, path, &file));
  TRY(output_write(file, raw_bytes(bytes)));
  return output_finish(file);
}

Status entry_file_copy_permissions(Scope *scope, SEXP from, SEXP to) {
  (void)scope;
  return file_copy_permissions(path_at(from, 0), path_at(to, 0));
}

static void release_lock(SEXP pointer) {
  lock_release(pointer_take(pointer));
}

static PointerKind lock_kind = {.name = "thaw_lock", .finalize = release_lock};

// Gives a pointer, or NULL if another process has the lock.
Status entry_lock_try(Scope *scope, SEXP path) {
  SEXP pointer = pointer_create(scope, &lock_kind, R_NilValue);
  FileLock *lock;
  TRY(lock_try(path_at(path, 0), &lock));
  R_SetExternalPtrAddr(pointer, lock);
  return lock != NULL ? scope_return(scope, pointer) : OK;
}

Status entry_lock_release(Scope *scope, SEXP pointer) {
  (void)scope;
  pointer_close(pointer, &lock_kind);
  return OK;
}
