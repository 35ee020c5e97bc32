// A core graph put in order for running, with a register for each value that it needs.
#ifndef THAW_RUNTIME_PLAN_H
#define THAW_RUNTIME_PLAN_H

#include "ops/core/op.h"
#include "variables/variable.h"

typedef struct Plan Plan;

typedef enum {
  LIFETIME_UNUSED,   // Nothing reads it.
  LIFETIME_BRIEF,    // Until its last use.
  LIFETIME_FOLDED,   // Until a variable that it was computed from changes.
  LIFETIME_CONSTANT, // As long as the plan.
} Lifetime;

typedef struct {
  Tensor tensor;
  Lifetime lifetime;
} Register;

typedef struct {
  Register *source;
  bool is_last_use;
} StepInput;

typedef struct {
  const Node *node;
  StepInput *inputs;
  Register *outputs;
  bool infers; // The shape rule has not yet seen all that it needs.
  Plan **bodies;
} Step;

typedef struct {
  Variable *variable;
  uint64_t version;
} Watch;

struct Plan {
  const Graph *graph;
  Register *registers;
  int64_t register_count;
  Register **parameters;
  StepInput *results;
  VECTOR(Step) setup; // Makes the constant-folded registers.
  VECTOR(Step) steps;
  VECTOR(Watch) watches;
  bool is_set_up;
  Tensor *call_tensors; // Room for the inputs and outputs of any step.
  Arena scratch;
};

// The plan lives in the graph's module, and must be released before that is freed. A value that is
// certain to be needed and cannot be computed is refused here, before anything has run.
MUST_USE Status plan_create(const Graph *graph, Plan **plan);
void plan_release(Plan *plan);

// Whether its constant-folded registers hold what the variables' present values give.
bool plan_is_current(const Plan *plan);
// Empties those that do not, in its bodies too.
void plan_drop_outdated(Plan *plan);

// Empties the registers of that lifetime or a shorter one.
void plan_clear(Plan *plan, Lifetime longest);

#endif
