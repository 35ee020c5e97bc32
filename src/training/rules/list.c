// Gradients of lists, in the form that training/list_gradient.h describes.
#include "ops/control/list.h"

#include "ops/array/shapes.h"
#include "ops/control/list_slices.h"
#include "training/list_gradient.h"
#include "training/rule.h"

// What lies past the new length belongs to items that a later resizing added.
static void resize_rule(const Backward *r) {
  GIVE(r, 0, op_list_resize(r->builder, r->gradients[0], r->inputs[1]));
}

static void get_rule(const Backward *r) {
  const Value sum = gradient_dense(r->builder, r->sums[0]);
  gradient_set(r->sums[0], op_list_add_item(r->builder, sum, r->inputs[1], r->gradients[0]));
}

static void set_rule(const Backward *r) {
  Builder *b = r->builder;
  const Value sizes = op_shape_of(b, r->inputs[2]);
  Value item;
  const Value others = op_list_remove_item(b, r->gradients[0], r->inputs[1], sizes, &item);
  GIVE(r, 0, others);
  GIVE(r, 2, item);
}

static void unstack_rule(const Backward *r) {
  GIVE(r, 0, op_list_to_dense(r->builder, r->gradients[0], op_shape_of(r->builder, r->inputs[0])));
}

static void stack_rule(const Backward *r) {
  Builder *b = r->builder;
  GIVE(r, 0, op_list_sum(b, zero_gradient(b, r->inputs[0]), op_list_unstack(b, r->gradients[0])));
}

static void concat_rule(const Backward *r) {
  Builder *b = r->builder;
  const Value none = zero_gradient(b, r->inputs[0]);
  GIVE(r, 0, op_list_sum(b, none, op_list_split(b, none, r->gradients[0], output_of(r, 1), true)));
}

const GradientRuleEntry LIST_RULES[] = {
    {&OP_LIST_DECLARE, identity_rule}, {&OP_LIST_RESIZE, resize_rule},
    {&OP_LIST_GET, get_rule},          {&OP_LIST_SET, set_rule},
    {&OP_LIST_UNSTACK, unstack_rule},  {&OP_LIST_STACK, stack_rule},
    {&OP_LIST_CONCAT, concat_rule},    {0},
};
