// Joins elementwise nodes that feed only each other, so that memory is crossed once. Columns that
// they take from a wider value, as a recurrent cell's gates do, are read where they lie.
#include "ops/array/join.h"
#include "ops/array/slice.h"
#include "ops/math/chain.h"
#include "runtime/rewrite/rules.h"

enum { MOST_SPLIT_PARTS = 64 };

typedef struct {
  Chain chain;
  Value inputs[MAX_LINKS];
  int32_t input_count;
} Links;

// The periods are products of the result's last sizes, so the shorter divides the longer.
static bool add_period(Chain *chain, int64_t period) {
  if (period > chain->period) chain->period = period;
  return period <= LONGEST_PERIOD;
}

static bool add_link(Links *links, Link link) {
  if (links->chain.link_count == MAX_LINKS) return false;
  links->chain.links[links->chain.link_count++] = link;
  return true;
}

static bool add_input(Links *links, Link link, Value input) {
  if (value_dtype(input) != DTYPE_FLOAT32 || !add_link(links, link)) return false;
  links->inputs[links->input_count++] = input;
  return true;
}

// Fails unless the operand's elements repeat along the result's in a way that a chain can follow.
static bool add_operand(Links *links, Value value, const Shape *result) {
  const Shape *own = value_shape(value);
  const int64_t count = shape_count(own);
  const bool repeats = count > 1 && count < shape_count(result);
  for (int64_t back = 1, covered = 1; repeats && covered < count; back++) {
    if (own->dims[own->rank - back] != result->dims[result->rank - back]) return false;
    covered *= own->dims[own->rank - back];
  }
  return (!repeats || add_period(&links->chain, count)) &&
         add_input(links, (Link){.kind = LINK_OPERAND}, value);
}

// Where the value starts on the last axis of its node's first input; or UNKNOWN, if it is anything
// but some of those columns.
static int64_t first_column(Value value) {
  const Node *node = value.node;
  if (made_by(value, &OP_SLICE)) return slice_first_column(node);
  if (node->op != &OP_SPLIT || node->output_count > MOST_SPLIT_PARTS ||
      *(const int32_t *)node->params != value_rank(value) - 1 ||
      !shape_is_known(value_shape(operand(value, 0)))) {
    return UNKNOWN;
  }
  int64_t first = 0;
  for (int32_t i = 0; i < value.index; i++) {
    first = size_add(first, value_size((Value){value.node, i}, -1));
  }
  return first;
}

static bool add_columns(Links *links, Value value) {
  const int64_t first = first_column(value);
  if (first == UNKNOWN) return false;
  const Link link = {.kind = LINK_COLUMNS, .columns = {first, value_size(value, -1)}};
  return add_period(&links->chain, link.columns.count) && add_input(links, link, operand(value, 0));
}

static bool is_elementwise(Value value) {
  return made_by(value, &OP_UNARY) || made_by(value, &OP_BINARY);
}

static Link function_link(const Node *node) {
  if (node->op == &OP_UNARY) return (Link){LINK_UNARY, .unary = *(const UnaryKind *)node->params};
  return (Link){LINK_BINARY, .binary = *(const BinaryKind *)node->params};
}

// Appends the computing of the value from its own node's inputs.
static bool add_node(Links *links, Value value) {
  const Node *node = value.node;
  bool fits = is_elementwise(value);
  if (made_by(value, &OP_CHAIN)) {
    const Chain *chain = node->params;
    fits = add_period(&links->chain, chain->period);
    for (int32_t i = 0, input = 0; fits && i < chain->link_count; i++) {
      const Link link = chain->links[i];
      fits = link_is_function(&link) ? add_link(links, link)
                                     : add_input(links, link, node->inputs[input++]);
    }
    return fits;
  }
  for (int32_t i = 0; fits && i < node->input_count; i++) {
    fits = add_operand(links, node->inputs[i], value_shape(value));
  }
  return fits && add_link(links, function_link(node));
}

// Appends an input of `user` by taking over its work, if that can be done and leaves `spare` links.
static bool absorb_input(const Rewriter *r, Links *links, Value user, Value input, int32_t spare) {
  if (!shape_equal(value_shape(input), value_shape(user)) ||
      is_steady(r, input) != is_steady(r, user)) {
    return false;
  }
  Links longer = *links;
  const bool is_function = is_elementwise(input) || made_by(input, &OP_CHAIN);
  const bool added = is_function ? can_absorb(r, user, input) && add_node(&longer, input)
                                 : add_columns(&longer, input);
  if (!added || longer.chain.link_count + spare > MAX_LINKS) return false;
  *links = longer;
  return true;
}

Value join_chain(Rewriter *r, Value value) {
  if (!is_elementwise(value)) return value;
  const int32_t count = value.node->input_count;
  Links links = {.chain.period = 1};
  bool gains = false;
  for (int32_t i = 0; i < count; i++) {
    if (absorb_input(r, &links, value, operand(value, i), count - i)) {
      gains = true;
    } else if (!add_operand(&links, operand(value, i), value_shape(value))) {
      return value;
    }
  }
  if (!gains || !add_link(&links, function_link(value.node))) return value;
  return emit(r->builder, &(NodeSpec){.op = &OP_CHAIN,
                                      PARAMS(links.chain),
                                      .inputs = links.inputs,
                                      .input_count = links.input_count});
}
