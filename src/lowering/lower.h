// Lowers source graphs to core nodes, on demand: only what the wanted values need is translated,
// with functions inlined and the shapes of this run's inputs known.
//
// A node that cannot be translated gives failure values (ops/core/basic.h), which spread to the
// nodes that use them. So it does no harm unless a wanted value depends on it.
#ifndef THAW_LOWERING_LOWER_H
#define THAW_LOWERING_LOWER_H

#include "lowering/guard.h"
#include "lowering/mode.h"
#include "lowering/translator.h"

// Is shown nodes as they are lowered. Any function may be NULL.
typedef struct Observer Observer;
struct Observer {
  // Before a node is translated, with its lowered inputs. It may give the node a replacement.
  Status (*before)(Observer *observer, Node *node, const Value *inputs);
  Status (*after)(Observer *observer, Node *node, const Value *outputs, int64_t count);
  // Gives the core value that is to stand for one of a node's outputs.
  Value (*wrap)(Observer *observer, Builder *b, Value output, Value lowered);
  // All the nodes of a graph without cycles are lowered, in their own order where inputs allow.
  bool sees_all;
};

typedef struct Frame Frame;

struct Lowering {
  const Source *source;
  Observer *observer; // May be NULL.
  int32_t depth;
  Mode mode;    // The request's.
  Frame *frame; // The innermost graph that is being lowered. NULL for a node on its own.
};

// What a run gives and wants, as values and nodes of the source's main graph.
typedef struct {
  const Value *feeds;
  int32_t feed_count;
  const Value *fetches;
  int32_t fetch_count;
  Node *const *targets;
  int32_t target_count;
  Mode mode; // A part, or a function, keeps that of the lowering around it.
} Request;

// Takes a core value for each feed, and gives one for each fetch. Any of those may be a failure.
void lower_request(Builder *b, Lowering *lowering, const Request *request, const Value *inputs,
                   Value *results);

// Inlines a call, after checking the two counts against the function's.
void lower_function(Builder *b, Lowering *lowering, const Graph *function, const Value *arguments,
                    int64_t argument_count, Value *results, int64_t result_count);

// Inlines a call that gives any of the function's values. It takes an argument for each parameter.
void lower_function_values(Builder *b, Lowering *lowering, const Graph *function,
                           const Value *arguments, const Value *wanted, int64_t count,
                           Value *results);

// Lowers a part of the node's own graph, such as a loop's step, and then forgets it, so that it can
// be lowered again. The nodes outside it that it uses must be among the node's inputs.
void lower_part(Translation *t, const Request *request, const Value *inputs, Value *results);

// The condition under which one of the node's inputs exists.
const Guard *input_guard(const Translation *t, int32_t input);

// The translator of a node that calls its one body.
extern const Translator CALL_BODY;

#endif
