#include "ops/nn/recurrence.h"

#include "base/counts.h"
#include "base/threads.h"
#include "ops/nn/packing.h"

enum {
  // Few rows keep a block's matrices in the first-level cache. But each block reads all the
  // weights at each step, so it takes more rows if those are too many for the second.
  BLOCK_ROWS = 4 * STRIP_ROWS,
  TALL_BLOCK_ROWS = 8 * STRIP_ROWS,
  CACHED_WEIGHTS = 96 << 10,
  MOST_AHEAD_FLOATS = 64 << 10,
  ROUND_WORK = 1 << 24, // Of one block, between looks for an interrupt.
};

// A cell, with its rows cut into blocks.
typedef struct {
  CellRun run;
  int64_t steps, blocks;
  int64_t weights[CELL_STAGE_COUNT]; // How many each stage's matmuls read.
} Job;

typedef struct {
  Job jobs[MOST_CELLS];
  int32_t count;
  int64_t begin, end; // Steps.
  float *memory;
  int64_t floats_per_thread;
} Round;

static Status pack_stage(Job *job, CellStage stage, Arena *scratch) {
  const CellRun *run = &job->run;
  for (int64_t i = 0; i < run->cell->code[stage].count; i++) {
    const CellInstruction *matmul = &run->cell->code[stage].items[i];
    if (matmul->action != CELL_MATMUL) continue;
    const Tensor *weights = &run->inputs[matmul->weights];
    const Matrix matrix = matrix_of(weights, matmul->transposes_weights);
    const int64_t count = matrix.rows * matrix.columns;
    TRY(pack_matrices(weights, &matrix, 1, count, scratch, &run->panels[matmul->weights]));
    job->weights[stage] += count;
  }
  return OK;
}

// What no step will write is zero, as an item of a list that was never set.
static Status prepare_job(Job *job, Tensor *outputs, Arena *scratch) {
  CellRun *run = &job->run;
  const Cell *cell = run->cell;
  job->steps = run->inputs[CELL_STEPS_INPUT].i64[0];
  for (int32_t i = 0; i < cell->output_count; i++) {
    TRY(tensor_allocate(&outputs[i]));
    const size_t size = tensor_byte_size(&outputs[i]);
    if (i < cell->states.count) {
      memcpy(outputs[i].bytes, run->inputs[cell->states.items[i].initial].bytes, size);
    } else if (job->steps < cell->length) {
      memset(outputs[i].bytes, 0, size);
    }
  }
  TRY_ALLOC(run->panels = ARENA_NEW(scratch, const float *, cell->input_count));
  TRY(pack_stage(job, CELL_AHEAD, scratch));
  return pack_stage(job, CELL_STEP, scratch);
}

static int64_t count_weights(const Job *job) {
  return job->weights[CELL_AHEAD] + job->weights[CELL_STEP];
}

static int64_t block_rows(const Job *job) {
  return parts_of(job->run.cell->rows, job->blocks);
}

// Into a multiple of `threads` blocks, if there are rows enough. Gives the memory that one needs.
static int64_t cut_rows(Job *job, int64_t threads) {
  const Cell *cell = job->run.cell;
  const int64_t most = count_weights(job) > CACHED_WEIGHTS ? TALL_BLOCK_ROWS : BLOCK_ROWS;
  job->blocks = smaller(parts_of(cell->rows, most * threads) * threads, cell->rows);
  const int64_t rows_ahead = smaller(most, MOST_AHEAD_FLOATS / (cell->widths[CELL_AHEAD] + 1));
  job->run.steps_ahead = larger(rows_ahead / block_rows(job), 1);
  return block_rows(job) * cell_floats_per_row(&job->run);
}

static CellBlock block_of(const Job *job, int64_t index, float *memory) {
  const int64_t rows = job->run.cell->rows, first = rows * index / job->blocks;
  return (CellBlock){.run = &job->run,
                     .first_row = first,
                     .rows = rows * (index + 1) / job->blocks - first,
                     .memory = memory};
}

// With few rows and many weights, it is better that each thread read only some of the weights.
static bool shares_matmuls(const Job *job, int32_t threads) {
  const int64_t rows = job->run.cell->rows, weights = job->weights[CELL_STEP];
  return weights > CACHED_WEIGHTS &&
         (rows < (int64_t)STRIP_ROWS * threads || rows < weights / MOST_WEIGHTS_PER_ROW);
}

static Status run_sharing_matmuls(Job *job, Arena *scratch) {
  float *memory;
  TRY(scratch_floats(scratch, cut_rows(job, 1), &memory));
  for (int64_t i = 0; i < job->blocks; i++) {
    CellBlock block = block_of(job, i, memory);
    block.shares_matmuls = true;
    cell_take_steps(&block, 0, job->steps);
    TRY(block.status);
  }
  return OK;
}

static void run_blocks(const void *context, int64_t begin, int64_t end, int32_t thread) {
  const Round *round = context;
  for (int64_t item = begin; item < end; item++) {
    const Job *job = round->jobs;
    int64_t index = item;
    for (; index >= job->blocks; job++) index -= job->blocks;
    CellBlock block = block_of(job, index, round->memory + thread * round->floats_per_thread);
    cell_take_steps(&block, round->begin, smaller(round->end, job->steps));
  }
}

static Status run_sharing_blocks(Round *round, int32_t threads, Arena *scratch) {
  int64_t blocks = 0, steps = 0, step_work = 1;
  for (Job *job = round->jobs; job < round->jobs + round->count; job++) {
    const int64_t floats = cut_rows(job, parts_of(threads, round->count));
    const int64_t *widths = job->run.cell->widths;
    const int64_t work = gemm_work(block_rows(job), count_weights(job), 1) +
                         block_rows(job) * (widths[CELL_AHEAD] + widths[CELL_STEP]);
    round->floats_per_thread = larger(round->floats_per_thread, floats);
    step_work = larger(step_work, work);
    steps = larger(steps, job->steps);
    blocks += job->blocks;
  }
  TRY(scratch_floats(scratch, threads * round->floats_per_thread, &round->memory));
  for (; round->begin < steps; round->begin = round->end) {
    round->end = smaller(round->begin + parts_of(ROUND_WORK, step_work), steps);
    TRY(parallel_for_threads(threads, blocks, (round->end - round->begin) * step_work, run_blocks,
                             round));
  }
  return OK;
}

static Status run_recurrence(const Call *call) {
  const RecurrenceParams *params = call->params;
  const int32_t threads = threads_count();
  const Tensor *inputs = call->inputs;
  Tensor *outputs = call->outputs;
  Round round = {0};
  for (int32_t i = 0; i < params->count; i++) {
    const Cell *cell = params->cells[i];
    Job job = {.run = {.cell = cell, .inputs = inputs, .outputs = outputs}};
    TRY(prepare_job(&job, outputs, call->scratch));
    if (shares_matmuls(&job, threads)) {
      TRY(run_sharing_matmuls(&job, call->scratch));
    } else {
      round.jobs[round.count++] = job;
    }
    inputs += cell->input_count;
    outputs += cell->output_count;
  }
  return run_sharing_blocks(&round, threads, call->scratch);
}

const Op OP_RECURRENCE = {.name = "recurrence", .run = run_recurrence, .allocates = true};
