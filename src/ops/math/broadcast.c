#include "ops/math/broadcast.h"

#include "base/threads.h"
#include "ops/math/numbers.h"

// Threads take whole chunks of elements, so that they share no cache line.
enum { CHUNK = 1024, LONGEST_REPEATED_BYTES = 256 };

Status broadcast_infer(const Call *call, DType dtype) {
  Shape shape = call->inputs[0].shape;
  for (int32_t i = 1; i < call->input_count; i++) {
    const Shape so_far = shape;
    TRY(shape_broadcast(&so_far, &call->inputs[i].shape, &shape));
  }
  call->outputs[0] = tensor_description(dtype, &shape);
  return OK;
}

typedef struct {
  const uint8_t *bytes;
  int64_t strides[MAX_RANK]; // In bytes.
} Operand;

// Its axes run from the innermost out. Neighbours that every operand treats alike are merged.
typedef struct {
  const Call *call;
  RowTask *task;
  int64_t count;
  int32_t rank;
  int64_t sizes[MAX_RANK];
  Operand operands[MAX_OPERANDS];
} Walk;

static int64_t size_from_end(const Shape *shape, int32_t back) {
  return back < shape->rank ? shape->dims[shape->rank - 1 - back] : 1;
}

static void plan_walk(Walk *walk) {
  const Call *call = walk->call;
  const Shape *shape = &call->outputs[0].shape;
  int64_t spans[MAX_OPERANDS];
  for (int32_t i = 0; i < call->input_count; i++) {
    walk->operands[i].bytes = call->inputs[i].bytes;
    walk->operands[i].strides[0] = spans[i] = dtype_size(call->inputs[i].dtype);
  }
  walk->rank = 0;
  walk->sizes[0] = 1;
  uint32_t last_repeats = UINT32_MAX;
  for (int32_t back = 0; back < shape->rank; back++) {
    const int64_t size = size_from_end(shape, back);
    if (size == 1) continue;
    uint32_t repeats = 0;
    for (int32_t i = 0; i < call->input_count; i++) {
      if (size_from_end(&call->inputs[i].shape, back) == 1) repeats |= INPUT_BIT(i);
    }
    const bool is_new = repeats != last_repeats;
    if (is_new) walk->sizes[walk->rank++] = 1;
    walk->sizes[walk->rank - 1] *= size;
    for (int32_t i = 0; i < call->input_count; i++) {
      const bool is_repeated = (repeats & INPUT_BIT(i)) != 0;
      if (is_new) walk->operands[i].strides[walk->rank - 1] = is_repeated ? 0 : spans[i];
      if (!is_repeated) spans[i] *= size;
    }
    last_repeats = repeats;
  }
}

// A short row that meets every row of another operand, as a bias does, is laid out many times
// over, so that the kernel gets long rows. The last one may then be cut short.
static void lengthen_rows(Walk *walk, Block *repeated) {
  if (walk->rank != 2 || walk->call->input_count != 2 || walk->count < CHUNK) return;
  const int32_t short_one = walk->operands[0].strides[1] == 0 ? 0 : 1;
  Operand *row = &walk->operands[short_one], *whole = &walk->operands[1 - short_one];
  const int64_t size = walk->sizes[0] * row->strides[0];
  if (row->strides[1] != 0 || whole->strides[0] == 0 || size == 0) return;
  if (size > LONGEST_REPEATED_BYTES) return;
  const int64_t copies = (int64_t)sizeof *repeated / size;
  for (int64_t i = 0; i < copies; i++) memcpy(repeated->bytes + i * size, row->bytes, (size_t)size);
  row->bytes = repeated->bytes;
  whole->strides[1] *= copies;
  walk->sizes[0] *= copies;
  walk->sizes[1] = parts_of(walk->sizes[1], copies);
}

// Moves the rows, and `position`, `count` steps along an axis.
static void advance(const Walk *walk, int32_t axis, int64_t count, int64_t *position, Row *rows) {
  position[axis] += count;
  for (int32_t i = 0; i < MAX_OPERANDS && i < walk->call->input_count; i++) {
    rows[i].bytes += count * walk->operands[i].strides[axis];
  }
}

static void next_row(const Walk *walk, int64_t *position, Row *rows) {
  int32_t axis = 1;
  if (position[0] != 0) advance(walk, 0, -position[0], position, rows);
  for (; position[axis] + 1 == walk->sizes[axis]; axis++) {
    advance(walk, axis, -position[axis], position, rows);
  }
  advance(walk, axis, 1, position, rows);
}

static void walk_chunks(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Walk *walk = context;
  const Tensor *output = &walk->call->outputs[0];
  const int64_t size = dtype_size(output->dtype), last = piece_length(0, walk->count, end * CHUNK);
  int64_t position[MAX_RANK] = {0}, done = begin * CHUNK;
  Row rows[MAX_OPERANDS];
  for (int32_t i = 0; i < walk->call->input_count; i++) {
    rows[i] = (Row){walk->operands[i].bytes, walk->operands[i].strides[0] != 0};
  }
  for (int64_t axis = 0, rest = done; rest > 0; rest /= walk->sizes[axis++]) {
    advance(walk, (int32_t)axis, rest % walk->sizes[axis], position, rows);
  }
  while (done < last) {
    const int64_t length = piece_length(done, last, walk->sizes[0] - position[0]);
    walk->task(walk->call, rows, output->bytes + done * size, length);
    done += length;
    if (done < last) next_row(walk, position, rows);
  }
}

Status broadcast_run(const Call *call, RowTask *task, int64_t work) {
  // Not zeroed: that would cost a scalar operation more than its arithmetic.
  Walk walk;
  Block repeated;
  walk.call = call;
  walk.task = task;
  walk.count = tensor_count(&call->outputs[0]);
  plan_walk(&walk);
  lengthen_rows(&walk, &repeated);
  const int64_t chunk_work = work * piece_length(0, walk.count, CHUNK);
  return parallel_for(parts_of(walk.count, CHUNK), chunk_work, walk_chunks, &walk);
}

int64_t broadcast_index(const Shape *operand, const Shape *result, int64_t index) {
  int64_t position = 0, stride = 1;
  for (int32_t back = 0; back < operand->rank; back++) {
    const int64_t size = size_from_end(operand, back);
    position += index % size * stride;
    stride *= size;
    index /= size_from_end(result, back);
  }
  return position;
}
