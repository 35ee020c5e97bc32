// How the process ends when it crashes.
#ifndef THAW_BASE_SIGNALS_H
#define THAW_BASE_SIGNALS_H

// Takes away the host's handlers for crashes. It is for a fork, in which R's would delete the
// temporary folder that it shares with its parent.
void signals_forget_crash_handlers(void);

#endif
