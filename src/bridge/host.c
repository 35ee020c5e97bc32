#include "bridge/host.h"

#include <R_ext/Random.h>
#include <R_ext/Utils.h>

#include "base/host.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/threads.h"
#include "bridge/entry_points.h"

static Status poll_interrupt(Scope *scope, void *data) {
  (void)scope;
  (void)data;
  R_CheckUserInterrupt();
  return OK;
}

static Status check_interrupt(void) {
  return scope_protect_jumps(poll_interrupt, NULL);
}

static Status draw_seed(Scope *scope, void *data) {
  (void)scope;
  uint64_t *seed = data;
  GetRNGstate();
  *seed = (uint64_t)(unif_rand() * 0x1p32) << 32;
  *seed |= (uint64_t)(unif_rand() * 0x1p32);
  PutRNGstate();
  return OK;
}

static Status random_seed(uint64_t *seed) {
  return scope_protect_jumps(draw_seed, seed);
}

static SEXP threads_option, memory_option;

void install_r_host(void) {
  static const Host host = {check_interrupt, random_seed};
  host_install(&host);
  threads_option = Rf_install("thaw.threads");
  memory_option = Rf_install("thaw.max_memory");
}

Status apply_thread_option(void) {
  SEXP option = Rf_GetOption1(threads_option);
  const double count = Rf_isNumeric(option) && XLENGTH(option) == 1 ? Rf_asReal(option) : 0;
  if (option != R_NilValue && !(count >= 1 && count <= INT32_MAX)) {
    return fail(ERROR_ARGUMENT, "The option `thaw.threads` must be a number of at least 1.");
  }
  threads_set_count((int32_t)count);
  return OK;
}

Status apply_memory_option(void) {
  SEXP option = Rf_GetOption1(memory_option);
  const double bytes = Rf_isNumeric(option) && XLENGTH(option) == 1 ? Rf_asReal(option) : 0;
  memory_allow(bytes > 0x1p62 ? INT64_MAX
               : bytes >= 1   ? (int64_t)bytes
                              : memory_default_allowance());
  if (option == R_NilValue || bytes >= 1) return OK;
  return fail(ERROR_ARGUMENT, "The option `thaw.max_memory` must be a number of bytes, or `Inf`.");
}

// () -> NULL. Workers must not outlive the library's code.
Status entry_shut_down(Scope *scope, const SEXP args[]) {
  (void)scope;
  (void)args;
  threads_stop();
  buffers_free_spares();
  return OK;
}

// () -> NULL. Only a fork may call it.
Status entry_forget_crash_handlers(Scope *scope, const SEXP args[]) {
  (void)scope;
  (void)args;
  signals_forget_crash_handlers();
  return OK;
}

// () -> the number of blocks that the engine holds, so that a test can see a leak
Status entry_live_blocks(Scope *scope, const SEXP args[]) {
  (void)args;
  buffers_free_spares();
  return scope_return(scope, Rf_ScalarReal((double)memory_live_blocks()));
}

// () -> the bytes of all tensors that the engine holds
Status entry_live_bytes(Scope *scope, const SEXP args[]) {
  (void)args;
  return scope_return(scope, Rf_ScalarReal((double)buffers_live_bytes()));
}
