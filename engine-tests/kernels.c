// Each table's kernels against their formulas in double precision, within their stated errors.
#include <float.h>

#include "kernels/gemm.h"
#include "numbers.h"

static double unary_formula(VectorUnary kind, double x) {
  switch (kind) {
  case VECTOR_NEGATE: return -x;
  case VECTOR_ABS: return fabs(x);
  case VECTOR_SQUARE: return x * x;
  case VECTOR_SQRT: return sqrt(x);
  case VECTOR_RSQRT: return 1 / sqrt(x);
  case VECTOR_RECIPROCAL: return 1 / x;
  case VECTOR_RELU: return x < 0 ? 0 : x;
  case VECTOR_RELU6: return x < 0 ? 0 : x > 6 ? 6 : x;
  case VECTOR_HARD_SWISH: return x * fmin(fmax(x + 3, 0), 6) / 6;
  case VECTOR_EXP: return exp(x);
  case VECTOR_LOG: return log(x);
  case VECTOR_TANH: return tanh(x);
  case VECTOR_SIGMOID: return 1 / (1 + exp(-x));
  case VECTOR_SWISH: return x / (1 + exp(-x));
  case VECTOR_ERF: return erf(x);
  default: return x * erfc(-x * sqrt(0.5)) / 2;
  }
}

static double stated_error(VectorUnary kind, double x, double wanted) {
  const double ulp = fmax(ldexp(1, ilogb(fmax(fabs(wanted), FLT_MIN)) - 23), FLT_TRUE_MIN);
  switch (kind) {
  case VECTOR_RSQRT:
  case VECTOR_LOG:
  case VECTOR_EXP: return 2 * ulp;
  case VECTOR_HARD_SWISH: return 3 * ulp;
  case VECTOR_TANH: return 4 * ulp;
  case VECTOR_SIGMOID: return fmax(4 * ulp, wanted < FLT_MIN ? FLT_MIN : 0);
  case VECTOR_SWISH: return fmax(5 * ulp, x < -87 ? -x * FLT_MIN : 0);
  case VECTOR_ERF: return 8 * ulp;
  case VECTOR_GELU: return fmax(3e-7 * fabs(x), ulp);
  default: return ulp / 2;
  }
}

static void check_unary(VectorUnary kind, const float *x, int64_t count) {
  float y[64];
  kernels()->unary[kind](x, y, count);
  for (int64_t i = 0; i < count; i++) {
    const double wanted = unary_formula(kind, x[i]);
    if (y[i] == (float)wanted || is_close(y[i], wanted, stated_error(kind, x[i], wanted))) continue;
    char text[100];
    snprintf(text, sizeof text, "function %d of %.9g is %.9g, not %.9g", kind, x[i], y[i], wanted);
    expect(false, text);
  }
}

static const float SPECIAL[] = {0, -0.0F, 1, -2, INFINITY, -INFINITY, NAN, FLT_MAX, FLT_TRUE_MIN};

// Every 8191st float, in rows of every length up to 37.
static void test_unary(void) {
  for (VectorUnary kind = 0; kind < VECTOR_UNARY_COUNT; kind++) {
    check_unary(kind, SPECIAL, COUNT_OF(SPECIAL));
    int64_t count = 1;
    for (uint64_t bits = 0; bits <= UINT32_MAX; count = count % 37 + 1) {
      float x[64];
      for (int64_t i = 0; i < count; i++, bits += 8191) memcpy(&x[i], &(uint32_t){bits}, sizeof *x);
      check_unary(kind, x, count);
    }
  }
}

static float binary_formula(VectorBinary kind, float a, float b) {
  switch (kind) {
  case VECTOR_ADD: return a + b;
  case VECTOR_SUBTRACT: return a - b;
  case VECTOR_MULTIPLY: return a * b;
  case VECTOR_DIVIDE: return a / b;
  case VECTOR_MAXIMUM: return a > b || isnan(a) ? a : b;
  case VECTOR_MINIMUM: return a < b || isnan(a) ? a : b;
  case VECTOR_SQUARED_DIFFERENCE: return (a - b) * (a - b);
  case VECTOR_LEAKY_RELU: return a > 0 ? a : a * b;
  default: return b > 0 ? a : 0;
  }
}

// Selects by the outcome of a comparison.
static void check_choice(const float *a, const float *b, const int64_t steps[2], int64_t count) {
  const Comparison comparison = {random_integer(0, 1), random_integer(0, 1), random_integer(0, 1),
                                 random_integer(0, 1)};
  uint8_t flags[31];
  float y[31] = {0};
  memset(flags, 7, sizeof flags);
  kernels()->compare(comparison, a, steps[0], b, steps[1], flags, count);
  kernels()->select(flags, a, steps[0], b, steps[1], y, count);
  for (int64_t i = 0; i < count; i++) {
    const float left = a[i * steps[0]], right = b[i * steps[1]];
    const bool holds = left < right    ? comparison.less
                       : left > right  ? comparison.greater
                       : left == right ? comparison.equal
                                       : comparison.unordered;
    expect(flags[i] == holds, "a comparison");
    expect(is_close(y[i], holds ? left : right, 0), "a selection");
  }
  expect(flags[count] == 7 && y[count] == 0, "no flag or choice is written past the end");
}

static void test_binary(void) {
  for (int32_t trial = 0; trial < 2000; trial++) {
    const VectorBinary kind = trial % VECTOR_BINARY_COUNT;
    const int64_t count = random_integer(1, 30),
                  steps[] = {random_integer(0, 1), random_integer(0, 1)};
    float operands[60], y[31] = {0};
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
      const size_t special = (size_t)random_integer(0, 30);
      operands[i] = special < COUNT_OF(SPECIAL) ? SPECIAL[special] : random_float();
    }
    kernels()->binary[kind](operands, steps[0], operands + 30, steps[1], y, count);
    for (int64_t i = 0; i < count; i++) {
      const float wanted =
          binary_formula(kind, operands[i * steps[0]], operands[30 + i * steps[1]]);
      expect(is_close(y[i], wanted, 0), "a binary function");
    }
    expect(y[count] == 0, "nothing is written past the end");
    check_choice(operands, operands + 30, steps, count);
  }
}

static void check_row(const float *x, float *y, int64_t count) {
  double sum = 0, squares = 0, largest = -INFINITY, exponentials = 0;
  for (int64_t i = 0; i < count; i++) sum += x[i];
  const double mean = sum / (double)count;
  for (int64_t i = 0; i < count; i++) {
    squares += (x[i] - mean) * (x[i] - mean);
    exponentials += exp((double)x[i]);
    if (x[i] > largest || isnan(x[i])) largest = x[i];
  }
  expect(is_close(kernels()->sum(x, count), sum, 1e-4), "a sum");
  expect(is_close(kernels()->largest(x, count), largest, 0), "the largest");
  kernels()->softmax(x, y, count);
  for (int64_t i = 0; i < count; i++) {
    const double wanted = exp((double)x[i]) / exponentials;
    expect(is_close(y[i], wanted, 1e-6 * wanted), "a softmax");
  }
  kernels()->normalize(x, 0.5F, &(Epilogue){.bias = x}, y, count);
  for (int64_t i = 0; i < count; i++) {
    const double wanted = (x[i] - mean) / sqrt(squares / (double)count + 0.5) + x[i];
    expect(is_close(y[i], wanted, 1e-6), "a normalization");
  }
}

static void test_rows(void) {
  for (int64_t count = 1; count < 6000; count += count < 70 ? 1 : 2500) {
    Tensor rows[] = {random_tensor(&SHAPE(count)), random_tensor(&SHAPE(count))};
    check_row(rows[0].f32, rows[1].f32, count);
    rows[0].f32[random_integer(0, count - 1)] = NAN;
    check_row(rows[0].f32, rows[1].f32, count);
    tensors_release(rows, COUNT_OF(rows));
  }
}

static double gemm_element(const Gemm *gemm, const Matrix *right, int64_t row, int64_t column) {
  const Epilogue *epilogue = &gemm->epilogue;
  double sum = 0;
  for (int64_t k = 0; k < gemm->depth; k++) {
    sum += (double)gemm->left[row * gemm->row_stride + k * gemm->step] *
           right->elements[k * right->row_stride + column * right->column_stride];
  }
  if (epilogue->scale != NULL) sum *= epilogue->scale[column];
  if (epilogue->bias != NULL) sum += epilogue->bias[column];
  if (epilogue->clamps_before_residual) sum = fmin(fmax(sum, epilogue->lowest), epilogue->highest);
  if (epilogue->residual != NULL) sum += epilogue->residual[row * gemm->columns + column];
  if (epilogue->clamps) sum = fmin(fmax(sum, epilogue->lowest), epilogue->highest);
  return epilogue->activation != NULL ? tanh(sum) : sum;
}

static void check_gemm(int64_t rows, int64_t depth, int64_t columns) {
  enum { LEFT, RIGHT, SCALE, BIAS, RESIDUAL, RESULT, PANELS, TENSORS };
  const Shape shapes[] = {SHAPE(rows, depth),
                          SHAPE(depth, columns),
                          SHAPE(columns),
                          SHAPE(columns),
                          SHAPE(rows, columns),
                          SHAPE(rows, columns),
                          SHAPE(packed_count(&(Matrix){.rows = depth, .columns = columns}))};
  Tensor t[TENSORS];
  for (int32_t i = 0; i < TENSORS; i++) t[i] = random_tensor(&shapes[i]);
  const int64_t choices = random_integer(0, 255);
  const Matrix right = {t[RIGHT].f32, depth, columns, choices & 1 ? 1 : columns,
                        choices & 1 ? depth : 1};
  pack_rows(&right, 0, depth, t[PANELS].f32);
  const Gemm gemm = {.left = t[LEFT].f32,
                     .rows = rows,
                     .row_stride = choices & 2 ? 1 : depth,
                     .depth = depth,
                     .step = choices & 2 ? rows : 1,
                     .panels = t[PANELS].f32,
                     .columns = columns,
                     .result = t[RESULT].f32,
                     .result_stride = columns,
                     .epilogue = {choices & 4 ? t[SCALE].f32 : NULL,
                                  choices & 8 ? t[BIAS].f32 : NULL, choices & 128,
                                  choices & 16 ? t[RESIDUAL].f32 : NULL, choices & 32, -1, 2,
                                  choices & 64 ? kernels()->unary[VECTOR_TANH] : NULL}};
  expect_ok(gemm_parallel(&gemm));
  for (int64_t i = 0; i < rows * columns; i++) {
    const double wanted = gemm_element(&gemm, &right, i / columns, i % columns);
    expect(is_close(gemm.result[i], wanted, 1e-6 + 1e-7 * (double)depth), "a GEMM");
  }
  tensors_release(t, TENSORS);
}

// Every edge of a tile, and then sizes that need several blocks and passes.
static void test_gemm(void) {
  for (int64_t rows = 1; rows <= 2 * STRIP_ROWS + 1; rows++) {
    for (int64_t columns = 1; columns <= 180; columns += 1 + columns / 90 * 6) {
      check_gemm(rows, random_integer(0, 20), columns);
    }
  }
  for (int32_t trial = 0; trial < 20; trial++) {
    check_gemm(random_integer(1, trial % 2 ? 3 : 50), random_integer(300, 2000),
               trial < 4 ? 1 : random_integer(1, 300));
  }
}

static void test_transposes(void) {
  for (int32_t trial = 0; trial < 100; trial++) {
    const int64_t rows = random_integer(1, 40), columns = random_integer(1, 40);
    Tensor t[] = {random_tensor(&SHAPE(rows, columns)), random_tensor(&SHAPE(columns, rows))};
    kernels()->transpose(t[0].f32, columns, t[1].f32, rows, rows, columns);
    for (int64_t i = 0; i < rows * columns; i++) {
      expect(t[1].f32[i % columns * rows + i / columns] == t[0].f32[i], "a transpose");
    }
    tensors_release(t, COUNT_OF(t));
  }
}

// Elements may lack either moment, or both.
static void test_idle_descent(void) {
  enum { STEPS = 3, COUNT = 67 };
  for (int32_t trial = 0; trial < 16; trial++) {
    Tensor t[] = {random_tensor(&SHAPE(3, COUNT)), random_tensor(&SHAPE(3, COUNT)),
                  random_tensor(&SHAPE(STEPS, DESCENT_TERM_COUNT))};
    float *idle = t[0].f32, *in_turn = t[1].f32, *terms = t[2].f32;
    const IdleSteps steps = {terms, STEPS, trial & 1};
    for (int32_t i = 0; i < STEPS * DESCENT_TERM_COUNT; i++) {
      const bool is_off = i % DESCENT_TERM_COUNT == DESCENT_WEIGHT_DECAY && !(trial & 1);
      terms[i] = is_off ? 0 : fabsf(terms[i]) + 0.1F;
    }
    for (int32_t i = 0; i < COUNT; i++) {
      if (i < 40) idle[COUNT + i] = 0;
      idle[2 * COUNT + i] = i < 20 ? 0 : fabsf(idle[2 * COUNT + i]);
    }
    memcpy(in_turn, idle, sizeof(float[3][COUNT]));
    DescentArrays arrays[2];
    for (int32_t i = 0; i < 2; i++) {
      arrays[i] = (DescentArrays){.nesterov = trial & 2, .weight = t[i].f32};
      if (trial & 4) arrays[i].first = arrays[i].weight + COUNT;
      if (trial & 8) arrays[i].second = arrays[i].weight + COUNT + COUNT;
    }
    kernels()->descend_idle(&arrays[0], &steps, 0, COUNT);
    for (int64_t step = 0; step < STEPS; step++) {
      memcpy(arrays[1].terms, terms + step * DESCENT_TERM_COUNT, sizeof arrays[1].terms);
      kernels()->descend(&arrays[1], 0, COUNT);
    }
    for (int32_t i = 0; i < 3 * COUNT; i++) expect(idle[i] == in_turn[i], "idle steps");
    tensors_release(t, COUNT_OF(t));
  }
}

static void test_all(void) {
  test_unary();
  test_binary();
  test_rows();
  test_transposes();
  test_gemm();
  test_idle_descent();
}

int main(void) {
  return run_with_each_table(test_all);
}
