#include "bridge/host.h"

#include <R_ext/Random.h>
#include <R_ext/Utils.h>

#include "base/host.h"
#include "bridge/lapack.h"
#include "bridge/scope.h"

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

typedef struct {
  Status (*body)(void *context);
  void *context;
} Guarded;

static Status run_guarded(Scope *scope, void *data) {
  (void)scope;
  const Guarded *guarded = data;
  return guarded->body(guarded->context);
}

// R turns LAPACK's complaint about an argument into an R error.
static Status guard_lapack(Status (*body)(void *context), void *context) {
  return scope_protect_jumps(run_guarded, &(Guarded){body, context});
}

void install_r_host(void) {
  static const Host host = {check_interrupt, random_seed};
  host_install(&host);
  install_r_lapack(guard_lapack);
}
