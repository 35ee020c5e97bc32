// Another program, which is spoken to through its standard input and output. This process is not
// forked to start it. A file for each system implements this.
#ifndef THAW_BASE_PROCESS_H
#define THAW_BASE_PROCESS_H

#include "base/bytes.h"
#include "base/status.h"

typedef struct Process Process;

// It gets no arguments, and what it writes to its standard error is dropped.
MUST_USE Status process_start(const char *path, Process **process);

// Both wait, and give false if the program has ended.
bool process_write(Process *process, Span bytes);
bool process_read(Process *process, size_t size, uint8_t *bytes);

// Waits a moment at most. It gives true once a read would find output, or the end of it.
bool process_has_answered(Process *process);

// For a program whose output has ended: whether the system killed it, as when memory runs out.
bool process_was_killed(Process *process);

// Ends the program if it still runs, and leaves nothing of it behind.
void process_free(Process *process);

#endif
