// How the calling thread treats subnormal numbers, on which many processors are very slow. A run
// flushes them as TensorFlow does: in float32 and float64, as operands and as results, they count
// as zero. Only x86-64 and 64-bit ARM have such a mode here.
#ifndef THAW_BASE_SUBNORMALS_H
#define THAW_BASE_SUBNORMALS_H

#include <stdint.h>

typedef uint64_t SubnormalMode; // Some bits of the processor's floating-point control register.

SubnormalMode subnormals_mode(void);

// Both give the mode that the thread had before.
SubnormalMode subnormals_set_mode(SubnormalMode mode);
SubnormalMode subnormals_flush(void);

#endif
