// The float32 inner loops, in one table for each instruction set. Any thread may call a kernel.
// Every kernel carries NaN through.
#ifndef THAW_KERNELS_KERNELS_H
#define THAW_KERNELS_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Elementwise ------------------------------------------------------------------------------------

// Those with no stated error round as scalar code does. An ulp is a unit in the last place.
typedef enum {
  VECTOR_NEGATE,
  VECTOR_ABS,
  VECTOR_SQUARE,
  VECTOR_SQRT,
  VECTOR_RSQRT,
  VECTOR_RECIPROCAL,
  VECTOR_RELU,
  VECTOR_RELU6,
  VECTOR_HARD_SWISH, // x * relu6(x + 3) / 6, within 3 ulp.
  VECTOR_EXP,        // Within 2 ulp.
  VECTOR_LOG,        // Within 2 ulp.
  VECTOR_TANH,       // Within 4 ulp.
  VECTOR_SIGMOID,    // Within 4 ulp, but 0 for a result that is subnormal.
  VECTOR_SWISH,      // x * sigmoid(x), within 5 ulp.
  VECTOR_ERF,        // Within 8 ulp.
  VECTOR_GELU,       // x * (1 + erf(x / sqrt(2))) / 2, within 3e-7 * abs(x).
  VECTOR_UNARY_COUNT,
} VectorUnary;

typedef enum {
  VECTOR_ADD,
  VECTOR_SUBTRACT,
  VECTOR_MULTIPLY,
  VECTOR_DIVIDE,
  VECTOR_MAXIMUM,
  VECTOR_MINIMUM,
  VECTOR_SQUARED_DIFFERENCE,
  VECTOR_LEAKY_RELU,    // a where it is above 0, and a * b elsewhere.
  VECTOR_RELU_GRADIENT, // a where b > 0, and 0 elsewhere.
  VECTOR_BINARY_COUNT,
} VectorBinary;

// `result` may be an operand, but must not overlap one otherwise.
typedef void UnaryKernel(const float *x, float *result, int64_t count);

// A step is 1, or 0 for an operand that is one number.
typedef void BinaryKernel(const float *a, int64_t a_step, const float *b, int64_t b_step,
                          float *result, int64_t count);

// The outcomes for which a comparison is true.
typedef struct {
  bool less, equal, greater, unordered;
} Comparison;

// GEMM -------------------------------------------------------------------------------------------

// The right operand of a GEMM is packed in panels of PANEL_WIDTH columns, each row-major.
enum { PANEL_WIDTH = 16, STRIP_ROWS = 6 };

// What is done to a result before it leaves the cache, in this order. Zeroed, it does nothing.
typedef struct {
  const float *scale, *bias; // One for each column.
  bool clamps_before_residual;
  const float *residual; // Laid out as the result is, and added to it.
  bool clamps;
  float lowest, highest;
  UnaryKernel *activation;
} Epilogue;

// Up to STRIP_ROWS rows of a GEMM. Row i of the left operand is, for each segment s in turn,
// the `depth` numbers that lie `step` apart from `rows[i] + segments[s]`.
typedef struct {
  const float *rows[STRIP_ROWS];
  int32_t row_count;
  const int64_t *segments;
  int64_t segment_count, depth, step;
  const float *panels;
  int64_t panel_stride, columns;
  // In bytes: how far past a panel to start prefetching weights, and the step for each row.
  size_t fetch_distance, fetch_step;
  float *result;
  int64_t result_stride;
  bool accumulates; // The GEMM is added to what `result` holds, before the epilogue.
  Epilogue epilogue;
} Strip;

// Windows ----------------------------------------------------------------------------------------

// A cell of a window that falls inside the input. A pixel is the channels at one position.
typedef struct {
  int64_t pixel, cell;
} Tap;

// Neighbouring output pixels whose windows have the same cells inside the input. The taps are those
// of the first, and move by `step` pixels from each to the next.
typedef struct {
  int64_t first, count, step;
  const Tap *taps;
  int64_t tap_count;
} PixelRun;

typedef struct {
  float *first;
  int64_t stride;
} FloatRows;

// A line of a depthwise convolution's output, for windows that are 3, 5 or 7 cells wide and move by
// 1 or 2. At most half a window hangs over either end of the input.
enum { WIDEST_LINE_WINDOW = 7, LEAST_LINE_LENGTH = 4, LEAST_LINE_CHANNELS = 16 };

typedef struct {
  const float *inputs[WIDEST_LINE_WINDOW]; // The lines under those rows that are not padding.
  const float *kernel;                     // At the first such row.
  int64_t input_count, input_length;
  int64_t width, stride, before;
  int64_t length, channels;
  float *result;
  Epilogue epilogue;
} DepthwiseLine;

// Winograd's convolution works on tiles of 1 x 4, 2 x 2 or 4 x 4 outputs. An axis with a side of 2
// or 4 has side + 2 inputs and as many points, and there is a plane of numbers for each pair of
// points. These points keep the rounding error small.
enum { WINOGRAD_TAPS = 3, MOST_WINOGRAD_POINTS = 6 };
#define WINOGRAD_NEAR 0.625F
#define WINOGRAD_FAR 1.5F

typedef struct {
  int64_t rows, columns;
} TileSize;

static inline int64_t winograd_points(int64_t side) {
  return side == 1 ? 1 : side + 2;
}

// The pixels that a tile reads. Bit i of a mask is set if row or column i is not padding.
typedef struct {
  const float *input;
  int64_t corner, row_step, column_step, channels;
  uint32_t row_mask, column_mask;
  FloatRows planes;
} WinogradInputs;

// A GEMM for each plane: of whole strips of rows that lie together, by packed weights.
typedef struct {
  FloatRows inputs, outputs;
  const float *panels;
  int64_t plane_weights, planes, strips, depth, columns;
} WinogradProducts;

typedef struct {
  FloatRows planes;
  TileSize inside; // The part that is inside the result.
  float *result;
  int64_t row_step, column_step, filters;
  Epilogue epilogue;
} WinogradOutputs;

// Columns ----------------------------------------------------------------------------------------

// What is summed down each column of a matrix `x`.
typedef enum {
  TERM_VALUE,
  TERM_PRODUCT,          // With another matrix.
  TERM_SQUARED_DISTANCE, // From a row.
} ColumnTerm;

// Rows that were normalized, as (x - mean) * factor + offset, and the gradient of that.
typedef struct {
  int64_t rows, columns;
  const float *x, *gradient;
  float *result;                       // For the gradient of x. It may be `gradient`.
  const float *mean, *factor, *offset; // One for each column.
  bool clamps;                         // The gradient passes only between 0 and `highest`.
  float highest;
} NormalizedRows;

// Descent ----------------------------------------------------------------------------------------

// The numbers in the formula of training/descent.h.
typedef enum {
  DESCENT_RATE,
  DESCENT_WEIGHT_DECAY,
  DESCENT_BETA_1,
  DESCENT_GRADIENT_SCALE,
  DESCENT_BETA_2,
  DESCENT_SQUARE_SCALE,
  DESCENT_INNER_EPSILON,
  DESCENT_OUTER_EPSILON,
  DESCENT_TERM_COUNT,
} DescentTerm;

typedef struct {
  float terms[DESCENT_TERM_COUNT];
  bool nesterov;
  int64_t count;
  const float *gradient;          // NULL for zeros.
  float *weight, *first, *second; // A moment that is not kept is NULL.
} DescentArrays;

// Several steps with no gradient.
typedef struct {
  const float *terms; // DESCENT_TERM_COUNT for each.
  int32_t count;
  bool moves_resting_weights; // If not, one with no first moment is known to stay as it is.
} IdleSteps;

// The table --------------------------------------------------------------------------------------

typedef struct {
  const char *name;
  int64_t tile_width; // A GEMM is fastest on a multiple of this many columns.

  UnaryKernel *unary[VECTOR_UNARY_COUNT];
  BinaryKernel *binary[VECTOR_BINARY_COUNT];
  void (*compare)(Comparison comparison, const float *a, int64_t a_step, const float *b,
                  int64_t b_step, uint8_t *result, int64_t count);
  // Takes `a` where the flag is not 0, and `b` elsewhere. It only moves bits.
  void (*select)(const uint8_t *flags, const float *a, int64_t a_step, const float *b,
                 int64_t b_step, float *result, int64_t count);
  void (*clamp)(const float *x, float lowest, float highest, float *result, int64_t count);

  float (*sum)(const float *x, int64_t count);
  float (*largest)(const float *x, int64_t count); // Minus infinity, of no numbers.
  void (*softmax)(const float *x, float *result, int64_t count);
  // Shifts and scales to mean 0 and variance 1.
  void (*normalize)(const float *x, float epsilon, const Epilogue *epilogue, float *result,
                    int64_t count);

  // `source` has `rows` rows and `columns` columns, and `target` the reverse.
  void (*transpose)(const float *source, int64_t source_stride, float *target,
                    int64_t target_stride, int64_t rows, int64_t columns);
  void (*multiply_strip)(const Strip *strip);
  // For a right operand of one column, which is a plain vector. Unused rows must be readable.
  void (*multiply_column)(const Strip *strip);

  // `result` is at the run's first pixel. A pooling needs a tap.
  void (*depthwise)(const PixelRun *run, int64_t channels, const float *input, const float *kernel,
                    const Epilogue *epilogue, float *result);
  void (*depthwise_line)(const DepthwiseLine *line);
  void (*pool_max)(const PixelRun *run, int64_t channels, const float *input, float *result);
  void (*pool_sum)(const PixelRun *run, int64_t channels, const float *input, float factor,
                   float *result);
  // For `count` channels of the run's first pixel, the number of the tap with the first maximum.
  void (*first_maximum)(const PixelRun *run, int64_t channels, const float *input, int32_t *winners,
                        int64_t count);
  // Adds each of `pooled`, which is at the run's first pixel, where its window's first maximum is.
  void (*add_at_maxima)(const PixelRun *run, int64_t channels, const float *input,
                        const float *pooled, float *target);
  // Adds a shift to each column, unless it is NULL, and applies an epilogue up to its clamp.
  void (*rescale)(FloatRows x, const float *shift, const Epilogue *epilogue, FloatRows result,
                  int64_t rows, int64_t columns);
  // These add to `target`, one row after another.
  void (*add_scaled)(FloatRows target, FloatRows x, float factor, int64_t rows, int64_t count);
  void (*add_products)(FloatRows target, FloatRows a, FloatRows b, int64_t rows, int64_t count);

  void (*winograd_input)(TileSize size, const WinogradInputs *tile);
  void (*winograd_products)(const WinogradProducts *products);
  // Tells whether the outputs were finite before their epilogue.
  bool (*winograd_output)(TileSize size, const WinogradOutputs *tile);

  // Adds to a depthwise kernel its gradient. `gradient` is at the run's first pixel.
  void (*add_tap_products)(const PixelRun *run, int64_t channels, const float *input,
                           const float *gradient, float *kernel);
  // Evaluates the gradient of a tile of 1 x 4 or 4 x 4 outputs, as a row of each plane's panels.
  void (*winograd_gradient)(TileSize size, const WinogradInputs *tile, int64_t panel_stride);
  // Interpolates `count` numbers of each of a kernel's cells from the planes, and adds them.
  void (*winograd_add_taps)(TileSize size, FloatRows planes, FloatRows cells, int64_t count);

  void (*add_columns)(ColumnTerm term, const float *x, const float *other, int64_t rows,
                      int64_t columns, float *sums);
  // Adds the gradient to a row of `sums`, and its product with x - mean to the next.
  void (*batch_norm_sums)(const NormalizedRows *rows, float *sums);
  // Takes a line in x - mean off the gradient. `line` has a row of levels, and then one of slopes.
  void (*batch_norm_gradient)(const NormalizedRows *rows, const float *line);
  // Each row has its own moments, and `factor` is only the scale. It adds the offset's gradient to
  // a row of `sums`, and the scale's to the next.
  void (*layer_norm_gradient)(const NormalizedRows *rows, float epsilon, float *sums);

  void (*descend)(const DescentArrays *arrays, int64_t begin, int64_t end);
  // As `descend` for each of the steps in turn. The arrays' own terms and gradient are not used.
  void (*descend_idle)(const DescentArrays *arrays, const IdleSteps *steps, int64_t begin,
                       int64_t end);
} Kernels;

// The best table that this processor can run.
const Kernels *kernels(void);

// For tests: makes kernels() give the next best (rank 1), and so on down to the portable table.
// Past that it gives false, and the best is back. Packed weights suit every table.
bool kernels_choose(int32_t rank);

#endif
