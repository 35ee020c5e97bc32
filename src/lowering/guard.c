#include "lowering/guard.h"

#include "base/host.h"
#include "ops/control/control.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "tensor/cast.h"

const Guard NEVER = {0};

static int32_t depth_of(const Guard *guard) {
  return guard != NULL ? guard->depth : 0;
}

typedef struct {
  const Graph *graph;
  const Guard *parent;
  const Tensor *predicate;
  uintptr_t sense;
} GuardKey;

static const Guard *add_guard(Guards *guards, const GuardKey *key, Value predicate) {
  Builder *b = guards->builder;
  const Guard *parent = key->parent;
  if (depth_of(parent) == MAX_GUARD_DEPTH) {
    builder_fail(b, ERROR_LIMIT, "Branches are nested deeper than the limit of %d.",
                 MAX_GUARD_DEPTH);
  }
  Value holds = key->sense ? predicate : op_not(b, predicate);
  if (parent != NULL) holds = op_and(b, parent->holds, holds);
  const Guard made = {parent, depth_of(parent) + 1, predicate, key->sense, holds};
  const Guard *guard = ARENA_COPY(guards->arena, &made, 1);
  const Span name = {ARENA_COPY(guards->arena, key, 1), sizeof *key};
  if (guard == NULL || name.data == NULL) builder_check(b, fail_memory());
  if (!builder_ok(b) || !builder_check(b, VECTOR_PUSH(guards->arena, &guards->all, guard))) {
    return &NEVER;
  }
  builder_check(b, map_put(guards->arena, &guards->indices, name, guards->all.count - 1));
  return guard;
}

const Guard *guard_narrow(Guards *guards, const Guard *parent, Value predicate, bool sense) {
  const Tensor *known = value_constant(predicate);
  if (parent == &NEVER || (known != NULL && (tensor_integer(known, 0) != 0) != sense)) {
    return &NEVER;
  }
  if (known != NULL) return parent;
  for (const Guard *outer = parent; outer != NULL; outer = outer->parent) {
    if (value_equal(outer->predicate, predicate)) return outer->sense == sense ? parent : &NEVER;
  }
  const GuardKey key = {guards->builder->graph, parent, value_type(predicate), sense};
  const int64_t index = map_get(&guards->indices, BYTES_OF(key));
  return index != NOT_FOUND ? guards->all.items[index] : add_guard(guards, &key, predicate);
}

static bool lies_inside(const Guard *inner, const Guard *outer) {
  while (depth_of(inner) > depth_of(outer)) inner = inner->parent;
  return inner == outer;
}

const Guard *guard_both(Guards *guards, const Guard *a, const Guard *b) {
  if (a == &NEVER || b == &NEVER) return &NEVER;
  if (lies_inside(a, b)) return a;
  if (lies_inside(b, a)) return b;
  if (!builder_check(guards->builder, host_check_interrupt(a->depth))) return &NEVER;
  return guard_narrow(guards, guard_both(guards, a, b->parent), b->predicate, b->sense);
}

const Guard *guard_either(Guards *guards, const Guard *a, const Guard *b) {
  if (a == &NEVER || b == &NEVER) return a == &NEVER ? b : a;
  if (lies_inside(a, b)) return b;
  if (lies_inside(b, a)) return a;
  if (a->parent == b->parent && value_equal(a->predicate, b->predicate)) return a->parent;
  return guard_narrow(guards, NULL, op_or(guards->builder, a->holds, b->holds), true);
}

static Status fail_not_taken(const Node *node) {
  return status_in_node(fail(ERROR_ARGUMENT, "It lies in a branch that was not taken."), node);
}

static void give_nothing(Builder *b, const Value *arguments, Value *results, const void *node) {
  (void)arguments;
  results[0] = op_failure(b, fail_not_taken(node), NULL);
}

static void give_value(Builder *b, const Value *arguments, Value *results, const void *value) {
  (void)b, (void)arguments;
  results[0] = *(const Value *)value;
}

Value guard_require(Builder *b, const Guard *guard, Value value, const Node *node) {
  if (guard == &NEVER) return op_failure(b, fail_not_taken(node), NULL);
  if (guard == NULL || value_is_failure(value)) return value;
  Value result;
  op_if(b, guard->holds, (Body[]){{give_nothing, node}, {give_value, &value}}, 2, &result, 1);
  return result;
}
