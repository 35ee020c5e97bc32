#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier)

#include "base/pages.h"

#include <stdint.h>

#ifdef __linux__
#include <sys/mman.h>

void pages_expect_filling(void *block, size_t size) {
  const size_t huge_page = (size_t)2 << 20;
  if (size < 2 * huge_page) return;
  const size_t skipped = (0 - (uintptr_t)block) % huge_page;
  madvise((uint8_t *)block + skipped, (size - skipped) / huge_page * huge_page, MADV_HUGEPAGE);
}
#else
void pages_expect_filling(void *block, size_t size) {
  (void)block;
  (void)size;
}
#endif
