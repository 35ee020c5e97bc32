// The profile of runs, for R.
#include "runtime/profile.h"
#include "bridge/entry_points.h"
#include "bridge/values.h"

Status entry_profile_switch(Scope *scope, SEXP is_open) {
  (void)scope;
  if (Rf_asLogical(is_open) == TRUE) {
    profile_open();
  } else {
    profile_close();
  }
  return OK;
}

// Gives the columns `node`, `op`, `kernel`, `shape`, `calls` and `seconds`.
Status entry_profile_read(Scope *scope) {
  const Profile *profile = profile_current();
  if (profile == NULL) return fail(ERROR_UNAVAILABLE, "A profile was started inside this one.");
  const R_xlen_t count = profile->entries.count;
  SEXP result = scope_keep(scope, NAMED_LIST("node", "op", "kernel", "shape", "calls", "seconds"));
  for (int32_t column = 0; column < 3; column++) list_add_vector(result, column, STRSXP, count);
  SEXP shapes = list_add_vector(result, 3, VECSXP, count);
  double *calls = REAL(list_add_vector(result, 4, REALSXP, count));
  double *seconds = REAL(list_add_vector(result, 5, REALSXP, count));
  for (R_xlen_t i = 0; i < count; i++) {
    const ProfileEntry *entry = &profile->entries.items[i];
    const char *texts[] = {entry->node, entry->op, entry->kernel};
    for (int32_t column = 0; column < 3; column++) {
      set_text(VECTOR_ELT(result, column), i, texts[column]);
    }
    SET_VECTOR_ELT(shapes, i, shape_to_r(&entry->shape));
    calls[i] = (double)entry->calls;
    seconds[i] = entry->seconds;
  }
  return scope_return(scope, result);
}
