// Joins elementwise nodes that each feed only the next, so that memory is crossed once.
#include "ops/fused.h"
#include "runtime/rewrite/rules.h"

typedef struct {
  Chain chain;
  Value inputs[MAX_LINKS + 1];
  int32_t input_count;
} Links;

// Whether the operand's elements repeat along the result's in a way that the chain can follow.
static bool accept_operand(Chain *chain, const Shape *own, const Shape *result) {
  const int64_t count = shape_count(own);
  if (count == 1 || count == shape_count(result)) return true;
  for (int64_t back = 1, covered = 1; covered < count; back++) {
    if (own->dims[own->rank - back] != result->dims[result->rank - back]) return false;
    covered *= own->dims[own->rank - back];
  }
  // Both periods are products of the result's last sizes, so the shorter divides the longer.
  if (count > chain->period) chain->period = count;
  return count <= LONGEST_PERIOD;
}

// Appends the value's node, whose input `side` is the chain so far.
static bool add_link(Links *links, Value value, int32_t side) {
  const Value x = operand(value, side);
  if (links->chain.link_count == MAX_LINKS || value_dtype(x) != DTYPE_FLOAT32 ||
      !shape_equal(value_shape(x), value_shape(value))) {
    return false;
  }
  Link *link = &links->chain.links[links->chain.link_count++];
  if (value.node->op == &OP_UNARY) {
    *link = (Link){.unary = *(const UnaryKind *)value.node->params};
    return true;
  }
  *link = (Link){true, side == 1, .binary = *(const BinaryKind *)value.node->params};
  const Value other = links->inputs[links->input_count++] = operand(value, 1 - side);
  return accept_operand(&links->chain, value_shape(other), value_shape(value));
}

static bool is_elementwise(Value value) {
  return made_by(value, &OP_UNARY) || made_by(value, &OP_BINARY);
}

static bool start_links(Links *links, Value value) {
  const Node *node = value.node;
  if (made_by(value, &OP_CHAIN)) {
    links->chain = *(const Chain *)node->params;
    links->input_count = node->input_count;
    memcpy(links->inputs, node->inputs, (size_t)node->input_count * sizeof *node->inputs);
    return true;
  }
  for (int32_t side = 0; side < node->input_count && is_elementwise(value); side++) {
    *links = (Links){.chain.period = 1, .inputs = {operand(value, side)}, .input_count = 1};
    if (add_link(links, value, side)) return true;
  }
  return false;
}

Value join_chain(Rewriter *r, Value value) {
  for (int32_t side = 0; side < value.node->input_count && is_elementwise(value); side++) {
    const Value earlier = operand(value, side);
    Links links;
    if (can_absorb(r, value, earlier) && start_links(&links, earlier) &&
        add_link(&links, value, side)) {
      return emit(r->builder, &(NodeSpec){.op = &OP_CHAIN,
                                          PARAMS(links.chain),
                                          .inputs = links.inputs,
                                          .input_count = links.input_count});
    }
  }
  return value;
}
