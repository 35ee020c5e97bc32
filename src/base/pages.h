// Advice to the operating system about memory.
#ifndef THAW_BASE_PAGES_H
#define THAW_BASE_PAGES_H

#include <stddef.h>

// Says that a fresh block is about to be filled. For a large one, being given small pages one at a
// time would take longer than the filling.
void pages_expect_filling(void *block, size_t size);

#endif
