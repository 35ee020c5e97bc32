#include "ops/text/tokens.h"

#include "base/host.h"
#include "ops/array/ragged_rows.h"
#include "ops/independence/row_rules.h"
#include "ops/text/spans.h"
#include "tensor/cast.h"

typedef struct {
  const SplitParams *params;
  Span separator;
  Arena *arena;
  SpanList tokens;
  bool is_in_separator[UINT8_MAX + 1];
} Splitter;

static Status split_at_bytes(Splitter *splitter, Span text) {
  const Span separator = splitter->separator;
  for (size_t begin = 0, at = 0; at <= text.size && text.size > 0; at++) {
    const bool splits =
        separator.size == 0 ? at > 0 : at == text.size || splitter->is_in_separator[text.data[at]];
    if (!splits) continue;
    if (at > begin || !splitter->params->skips_empty) {
      TRY(VECTOR_PUSH(splitter->arena, &splitter->tokens, span_part(text, begin, at)));
    }
    begin = at + (separator.size > 0);
  }
  return OK;
}

static size_t skip_while(Span text, size_t at, bool is_white) {
  while (at < text.size && is_white_space(text.data[at]) == is_white) at++;
  return at;
}

static Status split_at_white_space(Splitter *splitter, Span text) {
  size_t at = skip_while(text, 0, true);
  for (int64_t splits = 1; at < text.size; splits++) {
    const size_t end = skip_while(text, at, false);
    TRY(VECTOR_PUSH(splitter->arena, &splitter->tokens, span_part(text, at, end)));
    at = skip_while(text, end, true);
    if (splits == splitter->params->most_splits) {
      return VECTOR_PUSH(splitter->arena, &splitter->tokens, span_part(text, at, text.size));
    }
  }
  return OK;
}

static Status split_one(Splitter *splitter, Span text) {
  if (splitter->params->splits_at_bytes) return split_at_bytes(splitter, text);
  if (splitter->params->most_splits == 0) {
    return VECTOR_PUSH(splitter->arena, &splitter->tokens, text);
  }
  if (splitter->separator.size == 0) return split_at_white_space(splitter, text);
  for (int64_t splits = 1;; splits++) {
    Span token;
    const bool has_more = span_take_until(&text, splitter->separator, &token);
    TRY(VECTOR_PUSH(splitter->arena, &splitter->tokens, token));
    if (!has_more) return OK;
    if (splits == splitter->params->most_splits) {
      return VECTOR_PUSH(splitter->arena, &splitter->tokens, text);
    }
  }
}

static Status infer_split(const Call *call) {
  TRY(require_strings(&call->inputs[0]));
  TRY(require_strings(&call->inputs[1]));
  TRY(require_rank(&call->inputs[0], 1, "The strings"));
  rows_infer_sparse(DTYPE_STRING, call->outputs);
  return require_rank(&call->inputs[1], 0, "The separator");
}

static Status run_split(const Call *call) {
  const int64_t rows = tensor_count(&call->inputs[0]);
  Splitter splitter = {call->params, call->inputs[1].strings[0], .arena = call->scratch};
  for (size_t i = 0; i < splitter.separator.size; i++) {
    splitter.is_in_separator[splitter.separator.data[i]] = true;
  }
  int64_t *lengths;
  TRY(rows_allocate_lengths(call->scratch, rows, &lengths));
  for (int64_t row = 0; row < rows; row++) {
    const int64_t before = splitter.tokens.count;
    TRY(split_one(&splitter, call->inputs[0].strings[row]));
    lengths[row] = splitter.tokens.count - before;
    TRY(host_check_interrupt((int64_t)call->inputs[0].strings[row].size));
  }
  TRY(rows_make_sparse(lengths, rows, call->outputs));
  for (int64_t i = 0; i < splitter.tokens.count; i++) {
    call->outputs[1].strings[i] = splitter.tokens.items[i];
  }
  return OK;
}

static const Op OP_SPLIT_STRINGS = {.name = "split_strings",
                                    .infer = infer_split,
                                    .run = run_split,
                                    .allocates = true,
                                    .derive_rows = rows_of_split_strings};

void op_split_strings(Builder *b, Value x, Value separator, SplitParams params, Value results[3]) {
  const NodeSpec spec = {.op = &OP_SPLIT_STRINGS, PARAMS(params), INPUTS(x, separator)};
  emit_many(b, &spec, results, 3);
}

static Status require_ragged(const Call *call) {
  TRY(require_rank(&call->inputs[0], 1, "The values"));
  TRY(require_rank(&call->inputs[1], 1, "The splits"));
  return require_indices(&call->inputs[1], "The splits");
}

static Status infer_ngrams(const Call *call) {
  const NgramParams *params = call->params;
  bool valid = params->pad_width <= MAX_NGRAM_WIDTH;
  for (int64_t i = 0; i < params->width_count; i++) {
    valid = valid && params->widths[i] > 0 && params->widths[i] <= MAX_NGRAM_WIDTH;
  }
  if (!valid) return fail(ERROR_ARGUMENT, "A width must be from 1 to %d.", MAX_NGRAM_WIDTH);
  TRY(require_strings(&call->inputs[0]));
  call->outputs[0] = tensor_description(DTYPE_STRING, &SHAPE(UNKNOWN));
  call->outputs[1] = tensor_describe(&call->inputs[1]);
  return require_ragged(call);
}

static Status add_ngrams(const Call *call, const Span *tokens, int64_t count, int64_t width,
                         SpanList *ngrams) {
  const NgramParams *params = call->params;
  const int64_t pad =
      params->pad_width >= 0 && params->pad_width < width ? params->pad_width : width - 1;
  Span *padded;
  TRY_ALLOC(padded = ARENA_NEW(call->scratch, Span, count + 2 * pad));
  for (int64_t i = -pad; i < count + pad; i++) {
    padded[pad + i] = i < 0 ? params->left_pad : i < count ? tokens[i] : params->right_pad;
  }
  for (int64_t first = 0; first + width <= count + 2 * pad; first++) {
    Span ngram;
    TRY(span_join(call->scratch, padded + first, width, params->separator, &ngram));
    TRY(VECTOR_PUSH(call->scratch, ngrams, ngram));
  }
  return OK;
}

static Status add_row_ngrams(const Call *call, int64_t row, SpanList *ngrams) {
  const NgramParams *params = call->params;
  const int64_t begin = tensor_integer(&call->inputs[1], row), before = ngrams->count;
  const int64_t count = tensor_integer(&call->inputs[1], row + 1) - begin;
  const Span *tokens = call->inputs[0].strings + begin;
  for (int64_t i = 0; i < params->width_count; i++) {
    TRY(add_ngrams(call, tokens, count, params->widths[i], ngrams));
  }
  if (!params->keeps_short || count == 0 || ngrams->count > before) return OK;
  const int64_t pad = params->pad_width > 0 ? params->pad_width : 0;
  return add_ngrams(call, tokens, count, count + 2 * pad, ngrams);
}

static Status run_ngrams(const Call *call) {
  const int64_t count = tensor_count(&call->inputs[0]), rows = tensor_count(&call->inputs[1]) - 1;
  SpanList ngrams = {0};
  int64_t *lengths;
  TRY(rows_check_splits(&call->inputs[1], count));
  TRY(rows_allocate_lengths(call->scratch, rows, &lengths));
  for (int64_t row = 0; row < rows && count > 0; row++) {
    const int64_t before = ngrams.count;
    TRY(add_row_ngrams(call, row, &ngrams));
    lengths[row] = ngrams.count - before;
  }
  TRY(rows_make_ragged(lengths, rows, &call->outputs[0], &call->outputs[1]));
  for (int64_t i = 0; i < ngrams.count; i++) call->outputs[0].strings[i] = ngrams.items[i];
  return OK;
}

static const Op OP_NGRAMS = {.name = "ngrams",
                             .infer = infer_ngrams,
                             .run = run_ngrams,
                             .allocates = true,
                             .derive_rows = rows_of_ngrams};

void op_ngrams(Builder *b, Value tokens, Value splits, NgramParams params, Value results[2]) {
  emit_many(b, &(NodeSpec){.op = &OP_NGRAMS, PARAMS(params), INPUTS(tokens, splits)}, results, 2);
}

static Status infer_decode(const Call *call) {
  const DType splits = ((const UnicodeParams *)call->params)->splits_dtype;
  call->outputs[0] = tensor_description(splits, &SHAPE(size_add(tensor_count(call->inputs), 1)));
  call->outputs[1] = tensor_description(DTYPE_INT32, &SHAPE(UNKNOWN));
  call->outputs[2] = tensor_description(DTYPE_INT64, &SHAPE(UNKNOWN));
  return require_strings(&call->inputs[0]);
}

typedef struct {
  int32_t code;
  int64_t position;
} Character;

typedef VECTOR(Character) CharacterList;

static Status decode_one(const Call *call, Span text, CharacterList *characters) {
  const UnicodeParams *params = call->params;
  for (size_t at = 0; at < text.size;) {
    Character character = {.position = (int64_t)at};
    character.code = utf8_decode(text, &at);
    if (character.code < 0 && params->policy == BROKEN_FAILS) {
      return fail(ERROR_ARGUMENT, "A string is not valid UTF-8.");
    }
    if (character.code < ' ' && params->fails_at_controls) {
      return fail(ERROR_ARGUMENT, "A string holds a control character.");
    }
    if (character.code < (params->breaks_controls ? ' ' : 0)) {
      if (params->policy == BROKEN_DROPPED) continue;
      character.code = params->replacement;
    }
    TRY(VECTOR_PUSH(call->scratch, characters, character));
  }
  return OK;
}

static Status run_decode(const Call *call) {
  const int64_t rows = tensor_count(&call->inputs[0]);
  CharacterList characters = {0};
  int64_t *lengths;
  TRY(rows_allocate_lengths(call->scratch, rows, &lengths));
  for (int64_t row = 0; row < rows; row++) {
    const int64_t before = characters.count;
    TRY(decode_one(call, call->inputs[0].strings[row], &characters));
    lengths[row] = characters.count - before;
  }
  TRY(rows_make_ragged(lengths, rows, &call->outputs[1], &call->outputs[0]));
  TRY(tensor_create(DTYPE_INT64, &SHAPE(characters.count), &call->outputs[2]));
  for (int64_t i = 0; i < characters.count; i++) {
    call->outputs[1].i32[i] = characters.items[i].code;
    call->outputs[2].i64[i] = characters.items[i].position;
  }
  return OK;
}

static const Op OP_DECODE_CHARACTERS = {.name = "decode_characters",
                                        .infer = infer_decode,
                                        .run = run_decode,
                                        .allocates = true,
                                        .derive_rows = rows_of_characters};

void op_decode_characters(Builder *b, Value x, UnicodeParams params, Value results[3]) {
  emit_many(b, &(NodeSpec){.op = &OP_DECODE_CHARACTERS, PARAMS(params), INPUTS(x)}, results, 3);
}

static Status infer_encode(const Call *call) {
  TRY(require_ragged(call));
  if (call->inputs[0].dtype != DTYPE_INT32) return fail_dtype(call->inputs[0].dtype);
  const int64_t splits = tensor_count(&call->inputs[1]);
  if (splits == 0) return fail(ERROR_SHAPE, "The splits must not be empty.");
  call->outputs[0] = tensor_description(DTYPE_STRING, &SHAPE(splits > 0 ? splits - 1 : UNKNOWN));
  return OK;
}

enum { HIGH_SURROGATE = 0xD800, LOW_SURROGATE = 0xDC00, SURROGATE_BITS = 10, REPLACEMENT = 0xFFFD };

static bool is_surrogate(int32_t code, int32_t half) {
  return code >= half && code < half + (1 << SURROGATE_BITS);
}

// Besides surrogates, this leaves out the codes that Unicode keeps for a program's own use.
static bool is_character(int32_t code) {
  if (is_surrogate(code, HIGH_SURROGATE) || is_surrogate(code, LOW_SURROGATE)) return false;
  return code >= 0 && code <= 0x10FFFF && (code < 0xFDD0 || code > 0xFDEF) &&
         (code & 0xFFFE) != 0xFFFE;
}

// Told to ignore errors, TensorFlow drops only what is out of range, and reads the rest as UTF-16.
static int32_t take_unchecked(const int32_t *codes, int64_t count, int64_t *index) {
  const int32_t code = codes[*index];
  if (!is_surrogate(code, HIGH_SURROGATE))
    return is_surrogate(code, LOW_SURROGATE) ? REPLACEMENT : code;
  if (*index + 1 == count || !is_surrogate(codes[*index + 1], LOW_SURROGATE)) return REPLACEMENT;
  return 0x10000 + ((code - HIGH_SURROGATE) << SURROGATE_BITS) + codes[++*index] - LOW_SURROGATE;
}

static Status encode_one(const Call *call, const int32_t *codes, int64_t count, Span *text) {
  const UnicodeParams *params = call->params;
  uint8_t *bytes;
  TRY(span_allocate(call->scratch, 4 * count, &bytes));
  *text = (Span){bytes, 0};
  for (int64_t i = 0; i < count; i++) {
    int32_t code = codes[i];
    if (!is_character(code)) {
      if (params->policy == BROKEN_FAILS) {
        return fail(ERROR_ARGUMENT, "%d is not the code of a character.", code);
      }
      code = params->policy == BROKEN_REPLACED ? params->replacement
                                               : take_unchecked(codes, count, &i);
    }
    text->size += utf8_encode(code, bytes + text->size);
  }
  return OK;
}

static Status run_encode(const Call *call) {
  const Tensor *codes = &call->inputs[0], *splits = &call->inputs[1];
  TRY(rows_check_splits(splits, tensor_count(codes)));
  for (int64_t row = tensor_count(&call->outputs[0]) - 1; row >= 0; row--) {
    const int64_t begin = tensor_integer(splits, row), end = tensor_integer(splits, row + 1);
    TRY(encode_one(call, codes->i32 + begin, end - begin, &call->outputs[0].strings[row]));
  }
  return OK;
}

static const Op OP_ENCODE_CHARACTERS = {.name = "encode_characters",
                                        .infer = infer_encode,
                                        .run = run_encode,
                                        .derive_rows = rows_of_encoded};

Value op_encode_characters(Builder *b, Value codes, Value splits, UnicodeParams params) {
  return emit(b, &(NodeSpec){.op = &OP_ENCODE_CHARACTERS, PARAMS(params), INPUTS(codes, splits)});
}
