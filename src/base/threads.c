#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier): asks for POSIX under -std=c11
#include "base/threads.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

#include "base/counts.h"
#include "base/host.h"
#include "base/limits.h"
#include "base/subnormals.h"

enum {
  LEAST_GRAIN_WORK = 1 << 13, // Less work takes longer to hand over than to do.
  MOST_ROUND_WORK = 1 << 26,  // Interrupts are checked between rounds, with the workers idle.
  MOST_SHARE_GRAINS = 64,
  CACHE_LINE = 64,
  SPINS_BEFORE_YIELD = 1 << 7,
  SPINS_BEFORE_SLEEP = 1 << 13, // A few hundred microseconds: the gap between two operators.
};

// A round is cut into grains, the least that a thread takes at once.
typedef struct {
  _Alignas(int32_t) int16_t begin;
  int16_t end;
} Grains;

_Static_assert(MAX_THREADS *MOST_SHARE_GRAINS <= INT16_MAX, "Grains are numbered in 16 bits.");

// Each thread starts at the front of its own share, so that the same data stay in the same cache
// from one loop to the next, and then helps the others from the back of theirs. Nobody waits for a
// worker that is late.
typedef struct {
  _Alignas(CACHE_LINE) _Atomic Grains unclaimed;
} Share;

// Only a thread that has claimed grains reads this, and the round lasts until they are done.
typedef struct {
  ParallelTask *task;
  const void *context;
  int64_t begin, count;
  int32_t grains_per_share;
  SubnormalMode subnormal_mode; // The main thread's.
} Round;

static struct {
  Share shares[MAX_THREADS];
  _Alignas(CACHE_LINE) _Atomic int32_t unfinished;
  _Alignas(CACHE_LINE) _Atomic uint32_t round_number; // Workers fetch it and the round together.
  _Atomic int32_t sleepers;
  _Atomic bool stopping;
  Round round;
  _Alignas(CACHE_LINE) pthread_mutex_t lock;
  pthread_cond_t wake;
  pthread_t threads[MAX_THREADS]; // The first stands for the main thread.
  int32_t size;                   // 0 until the pool starts.
  int32_t asked_size;
  pid_t process;
} pool;

static bool was_helped = false; // In the latest round.

static int32_t wanted_threads = 0;

static int64_t processor_count(void) {
#ifdef _WIN32
  return pthread_num_processors_np();
#else
  return sysconf(_SC_NPROCESSORS_ONLN);
#endif
}

void threads_set_count(int32_t count) {
  wanted_threads = count < MAX_THREADS ? count : MAX_THREADS;
}

int32_t threads_count(void) {
  static int32_t by_default = 0;
  if (by_default == 0) by_default = processor_count() > 1 ? 2 : 1;
  return wanted_threads > 0 ? wanted_threads : by_default;
}

static void relax(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("isb");
#endif
}

// On a busy machine the thread that is waited for may be in line for this very processor.
static void spin(uint32_t spins) {
  if (spins % SPINS_BEFORE_YIELD == 0) {
    sched_yield();
  } else {
    relax();
  }
}

// Takes a third of what is left: large pieces run faster, and small last ones even out the threads.
static bool claim(Share *share, bool from_front, Grains *taken) {
  for (Grains left = share->unclaimed; left.begin < left.end; relax()) {
    const int32_t count = (left.end - left.begin + 2) / 3;
    const int16_t cut = (int16_t)(from_front ? left.begin + count : left.end - count);
    const Grains front = {left.begin, cut}, back = {cut, left.end};
    *taken = from_front ? front : back;
    if (atomic_compare_exchange_weak(&share->unclaimed, &left, from_front ? back : front)) {
      return true;
    }
  }
  return false;
}

static int64_t first_item(int64_t grain) {
  const int64_t grains = (int64_t)pool.round.grains_per_share * pool.size;
  return pool.round.begin + pool.round.count * grain / grains;
}

// Gives the number of grains that this thread did.
static int32_t work_on_round(int32_t thread) {
  int32_t total = 0;
  for (int32_t i = 0; i < pool.size; i++) {
    Share *share = &pool.shares[(thread + i) % pool.size];
    int32_t done = 0;
    for (Grains taken; claim(share, i == 0, &taken); done += taken.end - taken.begin) {
      const int64_t begin = first_item(taken.begin), end = first_item(taken.end);
      subnormals_set_mode(pool.round.subnormal_mode);
      if (begin < end) pool.round.task(pool.round.context, begin, end, thread);
    }
    if (done > 0) pool.unfinished -= done;
    total += done;
  }
  return total;
}

static uint32_t wait_for_round_after(uint32_t seen) {
  for (uint32_t spins = 1; spins < SPINS_BEFORE_SLEEP && pool.round_number == seen; spins++)
    spin(spins);
  if (pool.round_number == seen) {
    pthread_mutex_lock(&pool.lock);
    pool.sleepers++;
    while (pool.round_number == seen) pthread_cond_wait(&pool.wake, &pool.lock);
    pool.sleepers--;
    pthread_mutex_unlock(&pool.lock);
  }
  return pool.round_number;
}

static void announce_round(void) {
  pool.round_number++;
  if (pool.sleepers == 0) return;
  pthread_mutex_lock(&pool.lock);
  pthread_cond_broadcast(&pool.wake);
  pthread_mutex_unlock(&pool.lock);
}

static void *worker_main(void *own_share) {
  const int32_t thread = (int32_t)((Share *)own_share - pool.shares);
  for (uint32_t seen = 0;; work_on_round(thread)) {
    seen = wait_for_round_after(seen);
    if (pool.stopping) return NULL;
  }
}

// A new thread inherits the signal mask, and signals are the host's to handle.
static bool start_worker(int32_t thread) {
#ifndef _WIN32
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
#endif
  const int error = pthread_create(&pool.threads[thread], NULL, worker_main, &pool.shares[thread]);
#ifndef _WIN32
  pthread_sigmask(SIG_SETMASK, &before, NULL);
#endif
  return error == 0;
}

void threads_stop(void) {
  // After a fork the workers exist only in the parent.
  if (pool.size > 0 && pool.process == getpid()) {
    pool.stopping = true;
    announce_round();
    for (int32_t i = 1; i < pool.size; i++) pthread_join(pool.threads[i], NULL);
    pthread_cond_destroy(&pool.wake);
    pthread_mutex_destroy(&pool.lock);
  }
  pool.size = 0;
}

// False in a fork. getpid() costs as much as a small loop, so it is skipped while workers are
// helping and none is asleep. A fork has no workers, so it calls getpid() before it could need the
// lock to wake one.
static bool is_in_own_process(void) {
  return (was_helped && pool.sleepers == 0) || pool.process == getpid();
}

// If the system refuses a thread, the pool is that much smaller.
static void ensure_pool(int32_t threads) {
  if (pool.size > 0 && pool.asked_size == threads && is_in_own_process()) return;
  threads_stop();
  pool.process = getpid();
  pool.asked_size = threads;
  pool.stopping = false;
  pool.sleepers = 0;
  pool.round_number = 0;
  pthread_mutex_init(&pool.lock, NULL);
  pthread_cond_init(&pool.wake, NULL);
  for (pool.size = 1; pool.size < threads && start_worker(pool.size);) pool.size++;
}

static void run_round(const Round *round) {
  pool.round = *round;
  const int32_t grains = round->grains_per_share;
  atomic_store_explicit(&pool.unfinished, grains * pool.size, memory_order_relaxed);
  for (int32_t i = 0; i < pool.size; i++) {
    const Grains own = {(int16_t)(i * grains), (int16_t)((i + 1) * grains)};
    atomic_store_explicit(&pool.shares[i].unclaimed, own, memory_order_release);
  }
  announce_round();
  was_helped = work_on_round(0) < grains * pool.size;
  for (uint32_t spins = 1; pool.unfinished > 0; spins++) spin(spins);
}

static int64_t clamp(int64_t value, int64_t lowest, int64_t highest) {
  return value < lowest ? lowest : value > highest ? highest : value;
}

Status parallel_for_threads(int32_t threads, int64_t count, int64_t item_work, ParallelTask *task,
                            const void *context) {
  const int64_t work = clamp(item_work, 1, MOST_ROUND_WORK);
  const int64_t round_items = MOST_ROUND_WORK / work * threads;
  for (int64_t begin = 0; begin < count; begin += round_items) {
    const int64_t items = clamp(count - begin, 1, round_items);
    const int64_t grains = smaller(items * work / LEAST_GRAIN_WORK / threads,
                                   smaller(parts_of(items, threads), MOST_SHARE_GRAINS));
    if (threads > 1 && items > 1 && grains > 0) {
      ensure_pool(threads);
      run_round(&(Round){task, context, begin, items, (int32_t)grains, subnormals_mode()});
    } else {
      task(context, begin, begin + items, 0);
    }
    TRY(host_check_interrupt(items * work));
  }
  return OK;
}

Status parallel_for(int64_t count, int64_t item_work, ParallelTask *task, const void *context) {
  return parallel_for_threads(threads_count(), count, item_work, task, context);
}
