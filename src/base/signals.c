#include "base/signals.h"

#include <signal.h>

void signals_forget_crash_handlers(void) {
  signal(SIGSEGV, SIG_DFL);
  signal(SIGILL, SIG_DFL);
#ifdef SIGBUS
  signal(SIGBUS, SIG_DFL);
#endif
}
