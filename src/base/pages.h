// What the operating system is told about memory, and tells of it.
#ifndef THAW_BASE_PAGES_H
#define THAW_BASE_PAGES_H

#include <stddef.h>
#include <stdint.h>

// Says that a fresh block is about to be filled. For a large one, being given small pages one at a
// time would take longer than the filling.
void pages_expect_filling(void *block, size_t size);

// The least of the machine's memory and the limits on this process, or INT64_MAX if none is known.
int64_t pages_usable_bytes(void);

#endif
