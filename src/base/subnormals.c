#include "base/subnormals.h"

#if defined(__x86_64__)
#include <xmmintrin.h>

enum { FLUSH_BITS = 1 << 15 | 1 << 6 }; // MXCSR's "flush to zero" and "denormals are zero".

static uint64_t read_control(void) {
  return _mm_getcsr();
}

static void write_control(uint64_t control) {
  _mm_setcsr((uint32_t)control);
}

#elif defined(__aarch64__)
enum { FLUSH_BITS = 1 << 24 }; // FPCR's "flush to zero", which also covers operands.

static uint64_t read_control(void) {
  uint64_t control;
  __asm__ volatile("mrs %0, fpcr" : "=r"(control));
  return control;
}

static void write_control(uint64_t control) {
  __asm__ volatile("msr fpcr, %0" : : "r"(control));
}

#else
enum { FLUSH_BITS = 0 };

static uint64_t read_control(void) {
  return 0;
}

static void write_control(uint64_t control) {
  (void)control;
}
#endif

SubnormalMode subnormals_mode(void) {
  return read_control() & FLUSH_BITS;
}

// Writing the register stalls the processor, so it is done only for a change.
SubnormalMode subnormals_set_mode(SubnormalMode mode) {
  const uint64_t control = read_control();
  const SubnormalMode before = control & FLUSH_BITS;
  if (mode != before) write_control(control ^ before ^ mode);
  return before;
}

SubnormalMode subnormals_flush(void) {
  return subnormals_set_mode(FLUSH_BITS);
}
