#include "ops/text/csv.h"

#include "base/host.h"
#include "ops/independence/axis_rules.h"
#include "ops/text/numbers.h"
#include "ops/text/spans.h"

static Status infer_csv(const Call *call) {
  for (int32_t i = 0; i < call->output_count; i++) {
    const Tensor *fallback = &call->inputs[i + 1];
    if (!number_can_parse(fallback->dtype)) TRY(require_strings(fallback));
    if (tensor_count(fallback) > 1) {
      return fail(ERROR_SHAPE, "A default must be one value or none.");
    }
    call->outputs[i] = tensor_description(fallback->dtype, &call->inputs[0].shape);
  }
  return require_strings(&call->inputs[0]);
}

static Status fail_quotes(void) {
  return fail(ERROR_ARGUMENT, "A quote or a line break is out of place.");
}

static bool is_line_break(uint8_t byte) {
  return byte == '\n' || byte == '\r';
}

// These two leave `*at` at the end of the field.
static Status read_plain(const CsvParams *params, Span line, size_t *at, Span *field) {
  const size_t begin = *at;
  for (; *at < line.size && line.data[*at] != params->delimiter; ++*at) {
    const uint8_t byte = line.data[*at];
    if (is_line_break(byte) || (params->has_quotes && byte == '"')) return fail_quotes();
  }
  *field = span_part(line, begin, *at);
  return OK;
}

// The field's bytes go to the same position in `room`, which is as large as the line.
static Status read_quoted(const CsvParams *params, Span line, uint8_t *room, size_t *at,
                          Span *field) {
  uint8_t *bytes = room + *at;
  *field = (Span){bytes, 0};
  for (++*at; *at < line.size; ++*at) {
    if (line.data[*at] == '"') {
      if (++*at == line.size || line.data[*at] == params->delimiter) return OK;
      if (line.data[*at] != '"') break;
    }
    bytes[field->size++] = line.data[*at];
  }
  return fail_quotes();
}

static Status split_fields(const Call *call, Span line, SpanList *fields) {
  const CsvParams *params = call->params;
  uint8_t *room;
  TRY(span_allocate(call->scratch, (int64_t)line.size, &room));
  for (size_t at = 0; at < line.size; at++) {
    if (is_line_break(line.data[at])) continue;
    Span field = {0};
    TRY(params->has_quotes && line.data[at] == '"' ? read_quoted(params, line, room, &at, &field)
                                                   : read_plain(params, line, &at, &field));
    TRY(VECTOR_PUSH(call->scratch, fields, field));
  }
  const bool ends_empty = line.size > 0 && line.data[line.size - 1] == params->delimiter;
  return ends_empty ? VECTOR_PUSH(call->scratch, fields, (Span){0}) : OK;
}

static Status convert_field(const Call *call, Span field, int32_t column, int64_t row) {
  const Tensor *fallback = &call->inputs[column + 1], *output = &call->outputs[column];
  if (field.size == 0 || bytes_equal(field, ((const CsvParams *)call->params)->missing)) {
    if (tensor_count(fallback) == 0) return fail(ERROR_ARGUMENT, "A required field is empty.");
    const size_t size = dtype_size(output->dtype);
    memcpy(output->bytes + (size_t)row * size, fallback->bytes, size);
    return OK;
  }
  if (output->dtype != DTYPE_STRING) return number_parse(call->scratch, field, output, row);
  output->strings[row] = field;
  return OK;
}

static Status read_line(const Call *call, int64_t row, SpanList *fields) {
  const int64_t *selected = ((const CsvParams *)call->params)->selected;
  fields->count = 0;
  TRY(split_fields(call, call->inputs[0].strings[row], fields));
  for (int32_t i = 0; i < call->output_count; i++) {
    const int64_t index = selected != NULL ? selected[i] : i;
    if (index < 0 || index >= fields->count ||
        (selected == NULL && fields->count != call->output_count)) {
      return fail(ERROR_ARGUMENT, "It has %lld fields, which do not give the %d that are wanted.",
                  (long long)fields->count, call->output_count);
    }
    TRY(convert_field(call, fields->items[index], i, row));
  }
  return host_check_interrupt(call->output_count);
}

static Status run_csv(const Call *call) {
  SpanList fields = {0};
  for (int64_t row = 0, count = tensor_count(&call->inputs[0]); row < count; row++) {
    TRY(status_context(read_line(call, row, &fields), "Can't read line %lld.", (long long)row + 1));
  }
  return OK;
}

static const Op OP_PARSE_CSV = {.name = "parse_csv",
                                .infer = infer_csv,
                                .run = run_csv,
                                .any_rank = true,
                                .keeps_axis = keeps_first_input};

void op_parse_csv(Builder *b, Value lines, CsvParams params, const Value *defaults, Value *results,
                  int32_t count) {
  Value *inputs = BUILDER_NEW(b, Value, count + 1);
  for (int32_t i = 0; i <= count && inputs != NULL; i++) {
    inputs[i] = i == 0 ? lines : defaults[i - 1];
  }
  const NodeSpec spec = {&OP_PARSE_CSV, PARAMS(params), .inputs = inputs, .input_count = count + 1};
  emit_many(b, &spec, results, count);
}
