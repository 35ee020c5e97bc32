#include "ops/state/vocabulary.h"

#include "ops/text/numbers.h"
#include "ops/text/spans.h"

static Status infer_vocabulary(const Call *call) {
  const VocabularyParams *params = call->params;
  const bool fits = params->column == COLUMN_LINE_NUMBER
                        ? params->dtype == DTYPE_INT64
                        : params->dtype == DTYPE_STRING || number_can_parse(params->dtype);
  if (!fits) return fail_dtype(params->dtype);
  call->outputs[0] = tensor_description(params->dtype, &SHAPE(UNKNOWN));
  TRY(require_strings(&call->inputs[0]));
  return require_rank(&call->inputs[0], 0, "The text");
}

static Status read_lines(const Call *call, SpanList *lines) {
  const int64_t wanted = ((const VocabularyParams *)call->params)->line_count;
  Span rest = call->inputs[0].strings[0], line;
  while (rest.size > 0 && lines->count != wanted) {
    const bool is_ended = span_take_until(&rest, bytes_of("\n"), &line);
    // As in TensorFlow, one carriage return goes, and a byte order mark stays.
    if (line.size > 0 && line.data[line.size - 1] == '\r') line.size--;
    if (line.size == 0 && !is_ended) break;
    if (line.size == 0) {
      return fail(ERROR_FORMAT, "Line %lld of the file is empty.", (long long)lines->count + 1);
    }
    TRY(VECTOR_PUSH(call->scratch, lines, line));
  }
  if (lines->count >= wanted) return OK;
  return fail(ERROR_FORMAT, "The file has %lld lines, where the model expects %lld.",
              (long long)lines->count, (long long)wanted);
}

static Status read_field(const Call *call, Span line, int64_t index) {
  const VocabularyParams *params = call->params;
  const Tensor *column = &call->outputs[0];
  if (params->column == COLUMN_LINE_NUMBER) {
    column->u64[index] = (uint64_t)params->first_number + (uint64_t)index;
    return OK;
  }
  Span field = line;
  for (int64_t i = 0; i <= params->column; i++) {
    if (!span_take_until(&line, (Span){&params->delimiter, 1}, &field) && i < params->column) {
      return fail(ERROR_FORMAT, "Line %lld of the file has too few columns.", (long long)index + 1);
    }
  }
  if (params->dtype != DTYPE_STRING) return number_parse(call->scratch, field, column, index);
  column->strings[index] = field;
  return OK;
}

static Status run_vocabulary(const Call *call) {
  SpanList lines = {0};
  TRY(read_lines(call, &lines));
  TRY(tensor_create(call->outputs[0].dtype, &SHAPE(lines.count), &call->outputs[0]));
  for (int64_t i = 0; i < lines.count; i++) TRY(read_field(call, lines.items[i], i));
  return OK;
}

static const Op OP_VOCABULARY = {
    .name = "vocabulary", .infer = infer_vocabulary, .run = run_vocabulary, .allocates = true};

Value op_vocabulary_column(Builder *b, Value text, VocabularyParams params) {
  return emit(b, &(NodeSpec){.op = &OP_VOCABULARY, PARAMS(params), INPUTS(text)});
}
