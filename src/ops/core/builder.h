// Adds core nodes to a graph, inferring their shapes and folding small constants as it goes.
//
// A builder keeps its first error. After one, every constructor does nothing and returns a harmless
// scalar, so a run of constructors needs no checks between them.
#ifndef THAW_OPS_CORE_BUILDER_H
#define THAW_OPS_CORE_BUILDER_H

#include "ops/core/op.h"

typedef struct {
  Graph *graph;
  const Node *origin; // The node whose name new nodes take, or NULL.
  Status status;
  bool lacks_facts; // The error is only that a rank or a constant is not known before the run.
} Builder;

// Builds part of a graph: a branch, a loop's step, or a whole plan.
typedef struct {
  void (*build)(Builder *b, const Value *arguments, Value *results, const void *context);
  const void *context;
} Body;

static inline bool builder_ok(const Builder *b) {
  return b->status == OK;
}

// What constructors return after an error.
Value harmless_value(void);

// Takes a status, and tells whether the builder is still free of errors.
bool builder_check(Builder *b, Status status);
// These two return the harmless value.
Value builder_fail(Builder *b, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3, 4);
Value builder_lack(Builder *b, const char *fact);
// Hands over the error, if any, and lets the builder carry on.
MUST_USE Status builder_take_status(Builder *b);

// Zeroed memory that lasts as long as the graph, or NULL, which fails the builder.
void *builder_allocate(Builder *b, int64_t count, size_t size);
#define BUILDER_NEW(b, Type, count) ((Type *)builder_allocate(b, count, sizeof(Type)))

typedef struct {
  const Op *op;
  const void *params; // Copied. What it points to must last as long as the graph.
  size_t params_size;
  const Value *inputs; // Of this graph or of one around it.
  int32_t input_count;
  const Tensor *outputs; // Their descriptions, for an op with no shape rule.
  Graph *const *bodies;
  int32_t body_count;
} NodeSpec;

// As in `emit(b, &(NodeSpec){.op = &OP_CAST, PARAMS(dtype), INPUTS(x)})`.
#define PARAMS(variable) .params = &(variable), .params_size = sizeof(variable)
#define INPUTS(...)                                                                                \
  .inputs = (const Value[]){__VA_ARGS__},                                                          \
  .input_count = (int32_t)(sizeof((const Value[]){__VA_ARGS__}) / sizeof(Value))

Value emit(Builder *b, const NodeSpec *spec);
void emit_many(Builder *b, const NodeSpec *spec, Value *results, int32_t result_count);

// The value as one of the builder's own graph, which captures it if it belongs to an outer one.
Value builder_capture(Builder *b, Value value);

// What is known of a core value.
static inline const Tensor *value_type(Value value) {
  return &value.node->outputs[value.index];
}

static inline DType value_dtype(Value value) {
  return value_type(value)->dtype;
}

static inline const Shape *value_shape(Value value) {
  return &value_type(value)->shape;
}

static inline int32_t value_rank(Value value) {
  return value_shape(value)->rank;
}

// The size of an axis, counted from the end if negative. UNKNOWN for an axis that is not there.
int64_t value_size(Value value, int32_t axis);

// Its elements, or NULL if only a run will tell.
static inline const Tensor *value_constant(Value value) {
  return tensor_has_data(value_type(value)) ? value_type(value) : NULL;
}

// Adds what a constructor knows, and its shape rule could not see, to a value that it just made.
// The run checks it.
Value value_refine(Value value, const Shape *shape);

#endif
