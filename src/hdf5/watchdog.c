// Ends the program when the library is stuck on a damaged file.
// Time is the processor's, so a busy machine or one that sleeps is not taken for a hang.
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "hdf5/program.h"

typedef struct {
  double seconds, peak_bytes;
} Usage;

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#define PSAPI_VERSION 2
#include <windows.h>
// It needs windows.h first.
#include <psapi.h>

static double seconds_of(FILETIME time) {
  return (time.dwHighDateTime * 0x1p32 + time.dwLowDateTime) * 1e-7;
}

static Usage usage_now(void) {
  FILETIME created, ended, kernel = {0}, user = {0};
  PROCESS_MEMORY_COUNTERS memory = {0};
  GetProcessTimes(GetCurrentProcess(), &created, &ended, &kernel, &user);
  GetProcessMemoryInfo(GetCurrentProcess(), &memory, sizeof memory);
  return (Usage){seconds_of(kernel) + seconds_of(user), (double)memory.PeakWorkingSetSize};
}

static void crash_quietly(void) {
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
}
#else
#include <sys/resource.h>

#ifdef __APPLE__
enum { RSS_UNIT = 1 };
#else
enum { RSS_UNIT = 1024 };
#endif

static Usage usage_now(void) {
  struct rusage usage = {0};
  getrusage(RUSAGE_SELF, &usage);
  return (Usage){(double)clock() / CLOCKS_PER_SEC, (double)usage.ru_maxrss * RSS_UNIT};
}

static void crash_quietly(void) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0});
}
#endif

enum { WATCH_NANOSECONDS = 20 * 1000 * 1000 };

// One step, such as opening an entry, may take this much, and more for each byte that it works on.
static const double STEP_SECONDS = 2, STEP_MEMORY = 256 << 20;
static const double SECONDS_PER_BYTE = 1e-6, MEMORY_PER_BYTE = 16;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static Usage allowed;

void watchdog_allow(uint64_t bytes) {
  const Usage used = usage_now();
  pthread_mutex_lock(&mutex);
  allowed.seconds = used.seconds + STEP_SECONDS + (double)bytes * SECONDS_PER_BYTE;
  allowed.peak_bytes = used.peak_bytes + STEP_MEMORY + (double)bytes * MEMORY_PER_BYTE;
  pthread_mutex_unlock(&mutex);
}

// thaw takes an end with no reply for damage.
static void *watch(void *unused) {
  (void)unused;
  for (;;) {
    nanosleep(&(struct timespec){.tv_nsec = WATCH_NANOSECONDS}, NULL);
    const Usage used = usage_now();
    pthread_mutex_lock(&mutex);
    if (used.seconds > allowed.seconds || used.peak_bytes > allowed.peak_bytes) _Exit(EXIT_FAILURE);
    pthread_mutex_unlock(&mutex);
  }
  return NULL;
}

void watchdog_start(void) {
  crash_quietly();
  watchdog_allow(0);
  pthread_t thread;
  if (pthread_create(&thread, NULL, watch, NULL) != 0) give_up(HDF5_NO_MEMORY);
}
