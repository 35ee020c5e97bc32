#include "graph/pattern.h"

static bool accept(const char **text, const char *token) {
  *text += strspn(*text, " ");
  const bool found = strncmp(*text, token, strlen(token)) == 0;
  if (found) *text += strlen(token);
  return found;
}

static Status parse_term(const char **text, Pattern *pattern);

static Status parse_inputs(const char **text, Pattern *pattern, Term *term) {
  int32_t many_count = 0;
  for (term->input_count = 0; !accept(text, ")"); term->input_count++) {
    if (term->input_count > 0 && !accept(text, ",")) {
      return fail(ERROR_ARGUMENT, "A pattern lacks a comma or a closing bracket.");
    }
    const int32_t index = pattern->term_count;
    TRY(parse_term(text, pattern));
    many_count += pattern->terms[index].kind == TERM_MANY;
  }
  return many_count <= 1 ? OK : fail(ERROR_ARGUMENT, "An op's inputs can hold only one `...`.");
}

// The limit on terms bounds the recursion.
static Status parse_term(const char **text, Pattern *pattern) {
  if (pattern->term_count == MAX_PATTERN_TERMS) {
    return fail(ERROR_LIMIT, "A pattern has more than the limit of %d terms.", MAX_PATTERN_TERMS);
  }
  Term *term = &pattern->terms[pattern->term_count++];
  *term = (Term){.input_count = UNKNOWN};
  if (accept(text, "...")) {
    term->kind = TERM_MANY;
  } else if (accept(text, ".")) {
    term->kind = TERM_ONE;
  } else {
    term->names = (Span){(const uint8_t *)*text, strcspn(*text, " (),")};
    if (term->names.size == 0) return fail(ERROR_ARGUMENT, "A pattern lacks an op's name.");
    *text += term->names.size;
    pattern->op_count++;
    if (accept(text, "(")) TRY(parse_inputs(text, pattern, term));
  }
  term->end = pattern->term_count;
  return OK;
}

Status pattern_parse(const char *text, Pattern *pattern) {
  pattern->term_count = pattern->op_count = 0;
  TRY(parse_term(&text, pattern));
  if (pattern->terms[0].kind == TERM_OP && text[strspn(text, " ")] == '\0') return OK;
  return fail(ERROR_ARGUMENT, "A pattern must be one op, with its inputs in brackets.");
}

bool node_is_identity(const Node *node) {
  return node->input_count == 1 && text_equal(node->op_name, "Identity");
}

Status pattern_trace(const Graph *graph, bool (*passes_on)(const Node *node), const Value *cuts,
                     int32_t cut_count, Arena *arena, Value **origins) {
  bool *traced;
  Node **chain;
  TRY_ALLOC(*origins = ARENA_NEW(arena, Value, graph->nodes.count));
  TRY_ALLOC(traced = ARENA_NEW(arena, bool, graph->nodes.count));
  TRY_ALLOC(chain = ARENA_NEW(arena, Node *, graph->nodes.count));
  for (int32_t i = 0; i < cut_count; i++) traced[cuts[i].node->id] = true;
  for (int64_t id = 0; id < graph->nodes.count; id++) {
    // A cycle ends at a node that is traced and has no origin yet, so it counts as a cut.
    int64_t length = 0;
    Value at = {graph->nodes.items[id], 0};
    for (; !traced[at.node->id] && passes_on(at.node); at = at.node->inputs[0]) {
      traced[at.node->id] = true;
      chain[length++] = at.node;
    }
    Value *end = &(*origins)[at.node->id];
    if (!traced[at.node->id]) *end = (Value){at.node, 0};
    traced[at.node->id] = true;
    while (length > 0) (*origins)[chain[--length]->id] = end->node == at.node ? at : *end;
  }
  return OK;
}

static bool has_name(const Term *term, const Node *node) {
  // An Op begins with its name, and is declared in a higher layer.
  const Span name = bytes_of(node->op != NULL ? *(const char *const *)node->op : node->op_name);
  for (size_t begin = 0, end = 0; begin < term->names.size; begin = ++end) {
    while (end < term->names.size && term->names.data[end] != '|') end++;
    if (bytes_equal((Span){term->names.data + begin, end - begin}, name)) return true;
  }
  return false;
}

bool pattern_can_start_at(const Pattern *pattern, const Node *root) {
  return has_name(&pattern->terms[0], root);
}

static Value look_through(const Term *term, Value input, const Value *origins) {
  if (origins == NULL) return input;
  const Value origin = origins[input.node->id];
  return origin.node != NULL && has_name(term, input.node) ? input : origin;
}

// Shares the node's inputs out among the terms inside term `index`.
static bool capture_inputs(const Pattern *pattern, int32_t index, const Node *node, Match *match) {
  const Term *term = &pattern->terms[index];
  if (term->input_count == UNKNOWN) return true;
  const int32_t spare = node->input_count - (term->input_count - 1);
  if (spare < 0) return false;
  int32_t used = 0;
  for (int32_t inner = index + 1; inner < term->end; inner = pattern->terms[inner].end) {
    const int32_t count = pattern->terms[inner].kind == TERM_MANY ? spare : 1;
    match->captures[inner] = (Capture){.inputs = node->inputs + used, .count = count};
    used += count;
  }
  return used == node->input_count;
}

bool pattern_match(const Pattern *pattern, Node *root, const Value *origins, Match *match) {
  match->captures[0] = (Capture){.value = {root, 0}};
  for (int32_t index = 0; index < pattern->term_count; index++) {
    const Term *term = &pattern->terms[index];
    if (term->kind != TERM_OP) continue;
    Capture *capture = &match->captures[index];
    if (index > 0) capture->value = look_through(term, capture->inputs[0], origins);
    const Node *node = capture->value.node;
    if (node == NULL || !has_name(term, node) || !capture_inputs(pattern, index, node, match)) {
      return false;
    }
  }
  return true;
}
