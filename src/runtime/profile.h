// Where the time of runs goes. While a profile is open, the executor adds every step to it.
#ifndef THAW_RUNTIME_PROFILE_H
#define THAW_RUNTIME_PROFILE_H

#include "ops/core/op.h"

// The steps of one core op that came from one source node.
typedef struct {
  const char *node, *op, *kernel;
  Shape shape; // Of the latest first output.
  int64_t calls;
  double seconds; // Without those of steps inside it.
} ProfileEntry;

typedef struct {
  Arena arena;
  Map indices;
  VECTOR(ProfileEntry) entries; // In the order in which each first finished a step.
  double seconds;
} Profile;

// Opening one discards any other. Closing none is harmless.
void profile_open(void);
void profile_close(void);

// NULL if none is open.
const Profile *profile_current(void);

// The clock's time, less all that has been charged to steps.
double profile_time(void);

// Adds a step that began at that profile_time(), and has just ended.
MUST_USE Status profile_add_step(const Node *node, const Call *call, double start);

#endif
