// The memory limit of a Linux control group. A process that passes it is killed, however much
// memory the machine has.
#ifndef THAW_BASE_CGROUP_H
#define THAW_BASE_CGROUP_H

#include <stdint.h>

// The least limit on this process's group and on those around it, under cgroup v1 or v2; INT64_MAX
// if there is none. `root` leads every path that is read, and is empty outside of tests.
int64_t cgroup_memory_limit(const char *root);

#endif
