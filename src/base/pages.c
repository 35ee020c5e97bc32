#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier)

#include "base/pages.h"

#ifdef _WIN32
#include <windows.h>

#include "base/counts.h"

// Containers and cluster schedulers put a process in a job, which holds its limits.
static int64_t job_memory_limit(void) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION job;
  if (!QueryInformationJobObject(NULL, JobObjectExtendedLimitInformation, &job, sizeof job, NULL)) {
    return INT64_MAX;
  }
  const DWORD flags = job.BasicLimitInformation.LimitFlags;
  return smaller(flags & JOB_OBJECT_LIMIT_PROCESS_MEMORY ? (int64_t)job.ProcessMemoryLimit
                                                         : INT64_MAX,
                 flags & JOB_OBJECT_LIMIT_JOB_MEMORY ? (int64_t)job.JobMemoryLimit : INT64_MAX);
}

int64_t pages_usable_bytes(void) {
  MEMORYSTATUSEX status = {.dwLength = sizeof status};
  const int64_t machine = GlobalMemoryStatusEx(&status) ? (int64_t)status.ullTotalPhys : INT64_MAX;
  return smaller(machine, job_memory_limit());
}
#else
#include <sys/resource.h>
#include <unistd.h>

#include "base/cgroup.h"

int64_t pages_usable_bytes(void) {
  struct rlimit cap = {0};
  getrlimit(RLIMIT_AS, &cap);
  const int64_t limits[] = {(int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
                            cap.rlim_cur == RLIM_INFINITY ? 0 : (int64_t)cap.rlim_cur,
                            cgroup_memory_limit("")};
  int64_t least = INT64_MAX;
  for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
    if (limits[i] > 0 && limits[i] < least) least = limits[i];
  }
  return least;
}
#endif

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
