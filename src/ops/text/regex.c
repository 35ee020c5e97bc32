#include "ops/text/regex.h"

#include "base/host.h"
#include "base/memory.h"
#include "ops/independence/axis_rules.h"
#include "ops/text/re2_shim.h"
#include "ops/text/spans.h"

enum { TEXT, PATTERN, REWRITE };

// In the units of host_check_interrupt().
enum { WORK_PER_SEARCH = 100 };

// Attached to a pattern's buffer, so that later runs keep the automaton that RE2 builds as it goes.
typedef struct {
  Attachment attachment;
  Regex *regex;
  uint8_t pattern[];
} Compiled;

// RE2's memory is not counted against a call's allowance, and each may take up to 8 MiB.
enum { MOST_KEPT = 64 };
static int64_t compiled_count = 0;

static void destroy_compiled(Attachment *attachment) {
  compiled_count--;
  regex_destroy(((Compiled *)attachment)->regex);
  memory_free(attachment);
}

static Status compile(Span pattern, Compiled **result) {
  Compiled *compiled;
  TRY_ALLOC(compiled = memory_zeroed(1, sizeof(Compiled) + pattern.size));
  compiled_count++;
  if (pattern.size > 0) memcpy(compiled->pattern, pattern.data, pattern.size);
  compiled->attachment = (Attachment){destroy_compiled, .key = {compiled->pattern, pattern.size}};
  compiled->regex = regex_create(pattern.data, pattern.size);
  const char *problem = compiled->regex != NULL ? regex_problem(compiled->regex) : NULL;
  if (compiled->regex != NULL && problem == NULL) {
    *result = compiled;
    return OK;
  }
  Status status = problem == NULL
                      ? fail_memory()
                      : fail(ERROR_ARGUMENT, "The regular expression is not valid: %s.", problem);
  destroy_compiled(&compiled->attachment);
  return status;
}

static Status regex_of(const Tensor *pattern, const Regex **regex) {
  const Span text = pattern->strings[0];
  Compiled *compiled = (Compiled *)buffer_find(pattern->buffer, destroy_compiled, text);
  if (compiled == NULL) {
    TRY(compile(text, &compiled));
    // Patterns that are slices of one tensor would otherwise pile up on it.
    buffer_forget_derived(pattern->buffer);
    buffer_attach(pattern->buffer, &compiled->attachment);
  }
  *regex = compiled->regex;
  return OK;
}

static void forget_if_too_many(const Tensor *pattern) {
  if (compiled_count > MOST_KEPT) buffer_forget_derived(pattern->buffer);
}

static Status find_match(const Regex *regex, RegexSearch *search, bool *is_found) {
  const RegexOutcome outcome = regex_search(regex, search);
  if (outcome == REGEX_NO_MEMORY) return fail_memory();
  *is_found = outcome == REGEX_MATCH;
  return host_check_interrupt(WORK_PER_SEARCH + (int64_t)(search->size - search->from));
}

static Status infer_regex(const Call *call, DType dtype) {
  for (int32_t i = 0; i < call->input_count; i++) {
    TRY(require_strings(&call->inputs[i]));
    if (i != TEXT) TRY(require_rank(&call->inputs[i], 0, "A pattern or a rewrite"));
  }
  call->outputs[0] = tensor_description(dtype, &call->inputs[TEXT].shape);
  return OK;
}

static Status infer_matches(const Call *call) {
  return infer_regex(call, DTYPE_BOOL);
}

static Status run_matches(const Call *call) {
  const Regex *regex;
  TRY(regex_of(&call->inputs[PATTERN], &regex));
  for (int64_t i = tensor_count(&call->inputs[TEXT]) - 1; i >= 0; i--) {
    const Span text = call->inputs[TEXT].strings[i];
    bool is_found = false;
    TRY(find_match(regex, &(RegexSearch){text.data, text.size, .is_whole = true}, &is_found));
    call->outputs[0].u8[i] = is_found;
  }
  forget_if_too_many(&call->inputs[PATTERN]);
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

// Plain text, and then a group or NOT_FOUND.
typedef struct {
  Span text;
  int32_t group;
} RewritePart;

typedef struct {
  VECTOR(RewritePart) parts; // Up to the first unknown escape, where RE2 stops.
  int32_t group_count;       // One more than the last that it names anywhere.
  bool has_unknown_escape;
} Rewrite;

static Status parse_rewrite(Arena *arena, Span rest, Rewrite *rewrite) {
  *rewrite = (Rewrite){.group_count = 1};
  for (bool has_escape = true; has_escape;) {
    RewritePart part = {.group = NOT_FOUND};
    has_escape = span_take_until(&rest, bytes_of("\\"), &part.text);
    const uint8_t escaped = rest.size > 0 ? rest.data[0] : 0;
    rest = span_part(rest, 1, rest.size);
    if (escaped >= '0' && escaped <= '9') part.group = escaped - '0';
    if (part.group >= rewrite->group_count) rewrite->group_count = part.group + 1;
    if (rewrite->has_unknown_escape) continue;
    TRY(VECTOR_PUSH(arena, &rewrite->parts, part));
    if (escaped == '\\') {
      TRY(VECTOR_PUSH(arena, &rewrite->parts, (RewritePart){bytes_of("\\"), NOT_FOUND}));
    }
    rewrite->has_unknown_escape = has_escape && escaped != '\\' && part.group == NOT_FOUND;
  }
  return OK;
}

static Status add_piece(Arena *arena, SpanList *pieces, Span piece) {
  return piece.size > 0 ? VECTOR_PUSH(arena, pieces, piece) : OK;
}

static Status add_rewrite(Arena *arena, const Rewrite *rewrite, const RegexSearch *search,
                          SpanList *pieces) {
  const Span text = {search->text, search->size};
  for (int64_t i = 0; i < rewrite->parts.count; i++) {
    const RewritePart *part = &rewrite->parts.items[i];
    TRY(add_piece(arena, pieces, part->text));
    if (part->group == NOT_FOUND) continue;
    const RegexGroup *group = &search->groups[part->group];
    TRY(add_piece(arena, pieces, span_part(text, group->begin, group->end)));
  }
  return host_check_interrupt(rewrite->parts.count);
}

// The next character's offset. Each byte of a broken one counts, but RE2 lets surrogates pass.
static size_t skip_character(Span text, size_t from) {
  size_t next = from;
  if (from < text.size && utf8_decode(text, &next) >= 0) return next;
  const bool is_surrogate = text.size - from >= 3 && text.data[from] == 0xED &&
                            utf8_length(span_part(text, from, from + 3)) == 1;
  return from + (is_surrogate ? 3 : 1);
}

static Status replace_in(const Call *call, const Regex *regex, const Rewrite *rewrite, Span text,
                         SpanList *pieces) {
  const bool replaces_all = *(const bool *)call->params;
  RegexSearch search = {text.data, text.size, .group_count = rewrite->group_count};
  size_t copied = 0;
  for (bool is_first = true; search.from <= text.size && (is_first || replaces_all);) {
    bool is_found = false;
    TRY(find_match(regex, &search, &is_found));
    if (!is_found) break;
    // An empty match does not count where the last one ended.
    if (!is_first && search.groups[0].end == copied) {
      search.from = skip_character(text, search.from);
      continue;
    }
    TRY(add_piece(call->scratch, pieces, span_part(text, copied, search.groups[0].begin)));
    TRY(add_rewrite(call->scratch, rewrite, &search, pieces));
    copied = search.from = search.groups[0].end;
    is_first = false;
  }
  return add_piece(call->scratch, pieces, span_part(text, copied, text.size));
}

static Status infer_replace(const Call *call) {
  return infer_regex(call, DTYPE_STRING);
}

static Status run_replace(const Call *call) {
  const Regex *regex;
  Rewrite rewrite;
  TRY(regex_of(&call->inputs[PATTERN], &regex));
  TRY(parse_rewrite(call->scratch, call->inputs[REWRITE].strings[0], &rewrite));
  // For a faulty rewrite RE2 leaves the text as it is, and TensorFlow reports nothing.
  const bool is_faulty = rewrite.group_count > regex_group_count(regex) ||
                         (rewrite.has_unknown_escape && !*(const bool *)call->params);
  SpanList pieces = {0};
  for (int64_t i = tensor_count(&call->inputs[TEXT]) - 1; i >= 0; i--) {
    Span *result = &call->outputs[0].strings[i];
    *result = call->inputs[TEXT].strings[i];
    if (is_faulty) continue;
    pieces.count = 0;
    TRY(replace_in(call, regex, &rewrite, *result, &pieces));
    TRY(span_join(call->scratch, pieces.items, pieces.count, (Span){0}, result));
  }
  forget_if_too_many(&call->inputs[PATTERN]);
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
