#include "ops/text/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/host.h"
#include "ops/independence/axis_rules.h"
#include "ops/text/spans.h"
#include "ops/text/strings.h"

// In the units of host_check_interrupt(). A match may take up to MAX_REGEX_STEPS, unseen.
enum { WORK_PER_MATCH = 1 << 14 };

// All that PCRE2 allocates is in the call's scratch, so none of it needs to be freed.
typedef struct {
  // The second also takes broken UTF-8, but checks all the rest of a string at every match.
  pcre2_code *for_valid, *for_any;
  pcre2_match_context *limits;
  pcre2_match_data *groups;
} Regex;

static void *allocate_in(size_t size, void *arena) {
  return arena_uninitialized(arena, size, 1);
}

static void leave_in(void *block, void *arena) {
  (void)block, (void)arena;
}

static Status fail_regex(ErrorKind kind, const char *problem, int code) {
  if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED) return fail_memory();
  PCRE2_UCHAR reason[256];
  pcre2_get_error_message(code, reason, sizeof reason);
  return fail(kind, "The regular expression %s: %s.", problem, (const char *)reason);
}

// PCRE2 refuses a null pointer, even to no bytes.
static PCRE2_SPTR start_of(Span text) {
  return text.size > 0 ? text.data : (PCRE2_SPTR) "";
}

static Status compile(Arena *arena, Span pattern, uint32_t options, Regex *regex) {
  pcre2_general_context *memory;
  pcre2_compile_context *context;
  TRY_ALLOC(memory = pcre2_general_context_create(allocate_in, leave_in, arena));
  TRY_ALLOC(context = pcre2_compile_context_create(memory));
  TRY_ALLOC(regex->limits = pcre2_match_context_create(memory));
  pcre2_set_newline(context, PCRE2_NEWLINE_LF);
  pcre2_set_match_limit(regex->limits, MAX_REGEX_STEPS);
  pcre2_set_heap_limit(regex->limits, MAX_REGEX_BYTES / 1024);
  options |= PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_BACKSLASH_C | PCRE2_ALT_CIRCUMFLEX;
  int code;
  PCRE2_SIZE position;
  regex->for_valid =
      pcre2_compile(start_of(pattern), pattern.size, options, &code, &position, context);
  if (regex->for_valid == NULL) return fail_regex(ERROR_ARGUMENT, "is not valid", code);
  TRY_ALLOC(regex->for_any =
                pcre2_compile(start_of(pattern), pattern.size, options | PCRE2_MATCH_INVALID_UTF,
                              &code, &position, context));
  TRY_ALLOC(regex->groups = pcre2_match_data_create_from_pattern(regex->for_valid, memory));
  return OK;
}

typedef struct {
  Span text;
  bool is_valid;
} Subject;

static Subject subject_of(Span text) {
  return (Subject){text, bytes_are_utf8(text)};
}

// Gives the bounds of each group of the first match from a position on, or NULL.
static Status search(const Regex *regex, Subject subject, size_t from, const PCRE2_SIZE **bounds) {
  const int code =
      pcre2_match(subject.is_valid ? regex->for_valid : regex->for_any, start_of(subject.text),
                  subject.text.size, from, subject.is_valid ? PCRE2_NO_UTF_CHECK : 0, regex->groups,
                  regex->limits);
  *bounds = code < 0 ? NULL : pcre2_get_ovector_pointer(regex->groups);
  if (code < 0 && code != PCRE2_ERROR_NOMATCH) return fail_regex(ERROR_LIMIT, "gave up", code);
  return host_check_interrupt(WORK_PER_MATCH);
}

static Status infer_regex(const Call *call, DType dtype) {
  for (int32_t i = 0; i < call->input_count; i++) {
    TRY(require_strings(&call->inputs[i]));
    if (i > 0) TRY(require_rank(&call->inputs[i], 0, "A pattern or a rewrite"));
  }
  call->outputs[0] = tensor_description(dtype, &call->inputs[0].shape);
  return OK;
}

static Status infer_matches(const Call *call) {
  return infer_regex(call, DTYPE_BOOL);
}

static Status run_matches(const Call *call) {
  Regex regex;
  TRY(compile(call->scratch, call->inputs[1].strings[0], PCRE2_ANCHORED | PCRE2_ENDANCHORED,
              &regex));
  for (int64_t i = tensor_count(&call->inputs[0]) - 1; i >= 0; i--) {
    const Span text = call->inputs[0].strings[i];
    const PCRE2_SIZE *bounds;
    TRY(search(&regex, subject_of(text), 0, &bounds));
    call->outputs[0].u8[i] = bounds != NULL && bounds[0] == 0 && bounds[1] == text.size;
  }
  return OK;
}

static const Op OP_REGEX_MATCHES = {.name = "regex_matches",
                                    .infer = infer_matches,
                                    .run = run_matches,
                                    .any_rank = true,
                                    .keeps_axis = keeps_first_input};

Value op_regex_matches(Builder *b, Value x, Value pattern) {
  return emit(b, &(NodeSpec){.op = &OP_REGEX_MATCHES, INPUTS(x, pattern)});
}

// The group that the escape at a position of a rewrite names, or NOT_FOUND.
static int32_t group_at(Span rewrite, size_t at) {
  const bool is_group = rewrite.data[at] == '\\' && at + 1 < rewrite.size &&
                        rewrite.data[at + 1] >= '0' && rewrite.data[at + 1] <= '9';
  return is_group ? rewrite.data[at + 1] - '0' : NOT_FOUND;
}

static bool names_missing_group(Span rewrite, const Regex *regex) {
  for (size_t at = 0; at < rewrite.size; at += rewrite.data[at] == '\\' ? 2 : 1) {
    if (group_at(rewrite, at) >= (int64_t)pcre2_get_ovector_count(regex->groups)) return true;
  }
  return false;
}

static Status add_rewrite(const Call *call, Span text, const PCRE2_SIZE *bounds, SpanList *pieces) {
  const Span rewrite = call->inputs[2].strings[0];
  size_t begin = 0, at = 0;
  for (; at < rewrite.size; at++) {
    if (rewrite.data[at] != '\\') continue;
    TRY(VECTOR_PUSH(call->scratch, pieces, span_part(rewrite, begin, at)));
    const int64_t group = group_at(rewrite, at++);
    // RE2 ends a rewrite at an escape that it does not know.
    if (group == NOT_FOUND && (at == rewrite.size || rewrite.data[at] != '\\')) return OK;
    begin = group == NOT_FOUND ? at : at + 1;
    if (group == NOT_FOUND) continue;
    TRY(VECTOR_PUSH(call->scratch, pieces,
                    span_part(text, bounds[2 * group], bounds[2 * group + 1])));
  }
  return VECTOR_PUSH(call->scratch, pieces, span_part(rewrite, begin, rewrite.size));
}

static Status replace_in(const Call *call, const Regex *regex, Span text, SpanList *pieces) {
  const Subject subject = subject_of(text);
  size_t copied = 0, from = 0;
  for (bool is_first = true; from <= text.size;) {
    const PCRE2_SIZE *bounds;
    TRY(search(regex, subject, from, &bounds));
    if (bounds == NULL) break;
    // An empty match does not count where the last one ended.
    if (!is_first && bounds[1] <= copied) {
      from = from < text.size ? utf8_skip(text, from, 1) : from + 1;
      continue;
    }
    TRY(VECTOR_PUSH(call->scratch, pieces, span_part(text, copied, bounds[0])));
    TRY(add_rewrite(call, text, bounds, pieces));
    copied = from = bounds[1];
    is_first = false;
    if (!*(const bool *)call->params) break;
  }
  return VECTOR_PUSH(call->scratch, pieces, span_part(text, copied, text.size));
}

static Status infer_replace(const Call *call) {
  return infer_regex(call, DTYPE_STRING);
}

static Status run_replace(const Call *call) {
  Regex regex;
  TRY(compile(call->scratch, call->inputs[1].strings[0], 0, &regex));
  const bool replaces = !names_missing_group(call->inputs[2].strings[0], &regex);
  SpanList pieces = {0};
  for (int64_t i = tensor_count(&call->inputs[0]) - 1; i >= 0; i--) {
    Span *result = &call->outputs[0].strings[i];
    *result = call->inputs[0].strings[i];
    if (!replaces) continue;
    pieces.count = 0;
    TRY(replace_in(call, &regex, *result, &pieces));
    TRY(span_join(call->scratch, pieces.items, pieces.count, (Span){0}, result));
  }
  return OK;
}

static const Op OP_REGEX_REPLACE = {.name = "regex_replace",
                                    .infer = infer_replace,
                                    .run = run_replace,
                                    .any_rank = true,
                                    .keeps_axis = keeps_first_input};

Value op_regex_replace(Builder *b, Value x, Value pattern, Value rewrite, bool replaces_all) {
  return emit(
      b, &(NodeSpec){.op = &OP_REGEX_REPLACE, PARAMS(replaces_all), INPUTS(x, pattern, rewrite)});
}

// Roman numerals and circled letters have a case, though PCRE2 does not count them as letters.
static void lower_symbols(uint8_t *bytes, size_t size) {
  for (size_t at = 0; at < size;) {
    uint8_t *start = bytes + at;
    const int32_t code = utf8_decode((Span){bytes, size}, &at);
    if (code >= 0x2160 && code <= 0x216F) utf8_encode(code + 16, start);
    if (code >= 0x24B6 && code <= 0x24CF) utf8_encode(code + 26, start);
  }
}

static Status run_lower(const Call *call) {
  Regex regex;
  TRY(compile(call->scratch, bytes_of(".+"), PCRE2_DOTALL | PCRE2_UCP, &regex));
  for (int64_t i = tensor_count(&call->inputs[0]) - 1; i >= 0; i--) {
    const Span text = call->inputs[0].strings[i];
    PCRE2_SIZE size = 2 * text.size + 1;
    uint8_t *bytes;
    TRY(span_allocate(call->scratch, (int64_t)size, &bytes));
    const int code =
        pcre2_substitute(regex.for_any, start_of(text), text.size, 0,
                         PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_EXTENDED, regex.groups,
                         regex.limits, (PCRE2_SPTR) "\\L$0", PCRE2_ZERO_TERMINATED, bytes, &size);
    if (code < 0) return fail_regex(ERROR_LIMIT, "gave up", code);
    lower_symbols(bytes, size);
    call->outputs[0].strings[i] = (Span){bytes, size};
  }
  return OK;
}

static const Op OP_UNICODE_LOWER = {.name = "unicode_lower",
                                    .infer = infer_replace,
                                    .run = run_lower,
                                    .any_rank = true,
                                    .keeps_axis = keeps_first_input};

static Value replace_all(Builder *b, Value x, const char *pattern, const char *rewrite) {
  return op_regex_replace(b, x, op_string(b, bytes_of(pattern)), op_string(b, bytes_of(rewrite)),
                          true);
}

#define INSIDE_WORD "[\\p{M}'.:\\x{2019}]*+"

Value op_unicode_lower(Builder *b, Value x) {
  // A sigma that ends a word has its own form, and a dotted capital I keeps its dot.
  x = replace_all(b, x, "(\\p{L&}" INSIDE_WORD ")\\x{3A3}(?!" INSIDE_WORD "\\p{L&})",
                  "\\1\xCF\x82");
  x = replace_all(b, x, "\\x{130}", "i\xCC\x87");
  return emit(b, &(NodeSpec){.op = &OP_UNICODE_LOWER, INPUTS(x)});
}
