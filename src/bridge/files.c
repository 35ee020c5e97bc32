// What R/file-replacement.R needs of the system.
#include "bridge/files.h"

#include "bridge/entry_points.h"
#include "bridge/values.h"

// (paths) -> NULL. Stores that still need these files keep them open.
Status entry_files_hold(Scope *scope, const SEXP args[]) {
  (void)scope;
  for (R_xlen_t i = 0; i < XLENGTH(args[0]); i++) TRY(inputs_hold(path_at(args[0], i)));
  return OK;
}

// (from, to) -> NULL
Status entry_file_move(Scope *scope, const SEXP args[]) {
  (void)scope;
  return file_move(path_at(args[0], 0), path_at(args[1], 0));
}

static void free_output(void *file) {
  output_free(file);
}

Status output_for_scope(Scope *scope, SEXP path, OutputFile **file) {
  TRY(output_create(path_at(path, 0), file));
  return scope_defer(scope, free_output, *file);
}

// (path, raw) -> NULL, once the bytes are on the disk
Status entry_file_write(Scope *scope, const SEXP args[]) {
  OutputFile *file;
  TRY(output_for_scope(scope, args[0], &file));
  TRY(output_write(file, raw_bytes(args[1])));
  return output_finish(file);
}

// (the original's path, the new file's) -> NULL
Status entry_file_copy_permissions(Scope *scope, const SEXP args[]) {
  (void)scope;
  return file_copy_permissions(path_at(args[0], 0), path_at(args[1], 0));
}

static void release_lock(SEXP pointer) {
  lock_release(R_ExternalPtrAddr(pointer));
  R_ClearExternalPtr(pointer);
}

// (path) -> a pointer, or NULL if another process has the lock
Status entry_lock_try(Scope *scope, const SEXP args[]) {
  SEXP pointer = scope_keep(scope, R_MakeExternalPtr(NULL, R_NilValue, R_NilValue));
  R_RegisterCFinalizerEx(pointer, release_lock, FALSE);
  FileLock *lock;
  TRY(lock_try(path_at(args[0], 0), &lock));
  R_SetExternalPtrAddr(pointer, lock);
  return lock != NULL ? scope_return(scope, pointer) : OK;
}

// (pointer) -> NULL
Status entry_lock_release(Scope *scope, const SEXP args[]) {
  (void)scope;
  release_lock(args[0]);
  return OK;
}
