// Entry points for what the engine holds for the whole process.
#include "base/memory.h"
#include "base/threads.h"
#include "bridge/entry_points.h"

// Workers must not outlive the library's code.
Status entry_shut_down(Scope *scope) {
  (void)scope;
  threads_stop();
  buffers_free_spares();
  return OK;
}

// Gives the number of blocks that the engine holds, so that a test can see a leak.
Status entry_live_blocks(Scope *scope) {
  buffers_free_spares();
  return scope_return(scope, Rf_ScalarReal((double)memory_live_blocks()));
}

// Gives the bytes of all tensors that the engine holds.
Status entry_live_bytes(Scope *scope) {
  return scope_return(scope, Rf_ScalarReal((double)buffers_live_bytes()));
}
