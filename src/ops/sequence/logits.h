// What the CTC operators share. Their first inputs are logits of shape (steps, rows, classes), and
// the int64 number of steps that each row uses.
#ifndef THAW_OPS_SEQUENCE_LOGITS_H
#define THAW_OPS_SEQUENCE_LOGITS_H

#include <math.h>

#include "ops/core/op.h"

enum { CTC_LOGITS, CTC_STEPS };

// In the units of host_check_interrupt().
enum { WORK_PER_LOGARITHM = 20 };

MUST_USE Status ctc_check_inputs(const Call *call);
MUST_USE Status ctc_read_steps(const Call *call, int64_t row, int64_t *steps);
bool has_logits_by_row(const RowCall *rows); // And steps.

// The logarithm of each class's probability.
void ctc_log_softmax(const Tensor *logits, int64_t step, int64_t row, double *logs);

// log(exp(a) + exp(b))
static inline double log_add(double a, double b) {
  if (a == -INFINITY || b == -INFINITY) return a == -INFINITY ? b : a;
  return (a > b ? a : b) + log1p(exp(-fabs(a - b)));
}

#endif
