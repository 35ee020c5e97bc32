#include "ops/sequence/logits.h"

#include "ops/array/movement.h"
#include "ops/independence/facts.h"
#include "tensor/cast.h"

Status ctc_check_inputs(const Call *call) {
  const Tensor *logits = &call->inputs[CTC_LOGITS];
  if (logits->dtype != DTYPE_FLOAT32 && logits->dtype != DTYPE_FLOAT64) {
    return fail_dtype(logits->dtype);
  }
  TRY(require_rank(logits, 3, "The logits"));
  if (logits->shape.dims[2] == 0) return fail(ERROR_SHAPE, "There must be a class for the blank.");
  return require_integer_vector(&call->inputs[CTC_STEPS], logits->shape.dims[1], "The lengths");
}

Status ctc_read_steps(const Call *call, int64_t row, int64_t *steps) {
  const int64_t most = call->inputs[CTC_LOGITS].shape.dims[0];
  *steps = tensor_integer(&call->inputs[CTC_STEPS], row);
  if (*steps >= 0 && *steps <= most) return OK;
  return fail(ERROR_ARGUMENT, "A sequence's length is %lld, which is not from 0 to %lld.",
              (long long)*steps, (long long)most);
}

bool has_logits_by_row(const RowCall *rows) {
  return fact_fits_layout(&rows->inputs[CTC_LOGITS], layout_moved(ONE_PER_ROW, 1)) &&
         fact_fits_layout(&rows->inputs[CTC_STEPS], ONE_PER_ROW);
}

void ctc_log_softmax(const Tensor *logits, int64_t step, int64_t row, double *logs) {
  const int64_t classes = logits->shape.dims[2];
  const size_t first = (size_t)((step * logits->shape.dims[1] + row) * classes);
  cast_elements(logits->dtype, logits->bytes + first * dtype_size(logits->dtype), DTYPE_FLOAT64,
                logs, classes);
  double largest = -INFINITY, sum = 0;
  for (int64_t i = 0; i < classes; i++) largest = fmax(largest, logs[i]);
  for (int64_t i = 0; i < classes; i++) sum += exp(logs[i] - largest);
  const double log_sum = largest + log(sum);
  for (int64_t i = 0; i < classes; i++) logs[i] -= log_sum;
}
