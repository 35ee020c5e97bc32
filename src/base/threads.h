// A small pool of threads, started on first use. Call all of these on the main thread.
#ifndef THAW_BASE_THREADS_H
#define THAW_BASE_THREADS_H

#include "base/status.h"

// The most threads that work at once, the main one included. A count below 1 restores the
// default: two, or one if there is only one processor.
void threads_set_count(int32_t count);
int32_t threads_count(void);

// Ends the workers, as before the library is unloaded. The next parallel loop starts new ones.
void threads_stop(void);

// Does the items from `begin` up to `end`. Calls that overlap in time have different values of
// `thread`, all below threads_count(). It must not call the host or touch a buffer's references.
// Every thread treats subnormal numbers as the main one does.
typedef void ParallelTask(const void *context, int64_t begin, int64_t end, int32_t thread);

// Does `count` independent items, on several threads if that pays, and looks for an interrupt now
// and then. `item_work` is the cost of one, in roughly elements read and written.
MUST_USE Status parallel_for(int64_t count, int64_t item_work, ParallelTask *task,
                             const void *context);

// The same, for tasks with scratch memory for each of `threads`, which is 1 or threads_count().
MUST_USE Status parallel_for_threads(int32_t threads, int64_t count, int64_t item_work,
                                     ParallelTask *task, const void *context);

#endif
