#include "bridge/host.h"

#include <R_ext/Random.h>
#include <R_ext/Utils.h>

#include "base/host.h"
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

void install_r_host(void) {
  static const Host host = {check_interrupt, random_seed};
  host_install(&host);
}
