// A core operator: a shape rule and a computation.
#ifndef THAW_OPS_CORE_OP_H
#define THAW_OPS_CORE_OP_H

#include "graph/graph.h"

typedef struct {
  const void *params;
  // `run` holds a reference to each input, and may move it. It is the only one if no later step
  // needs the input, and then tensor_make_writable() costs nothing.
  Tensor *inputs;
  int32_t input_count;
  Tensor *outputs;
  int32_t output_count;
  Arena *scratch; // Emptied after the call.
} Call;

#define INPUT_BIT(index) (UINT32_C(1) << (index))

typedef struct RowCall RowCall; // ops/independence/facts.h

// The axis of the outputs that an input's axis becomes, if the op treats each index along it alone
// and all of them alike. Otherwise NO_AXIS. The call holds only descriptions and `value_inputs`.
typedef int32_t AxisRule(const Call *call, int32_t input, int32_t axis);
enum { NO_AXIS = -1 };

// Says how the outputs depend on the rows of a batch, where axes alone do not tell.
typedef void RowRule(const RowCall *rows);

struct Op {
  const char *name; // It stays first: the pattern matcher reads it.

  // Shape inference: checks the inputs and sets each output's dtype and shape. It is called when
  // the node is built, where any size may be UNKNOWN, and again before each run unless it saw
  // everything the first time. So `run` can rely on all that it checks. It may read the elements of
  // `value_inputs` only, and only if they have data. NULL if the constructor sets the outputs and
  // the op `allocates`.
  Status (*infer)(const Call *call);

  // Fills the outputs, which are allocated as inferred. It is not called if all of them are empty,
  // unless the op `allocates`. Strings may borrow from the inputs or from `scratch`.
  Status (*run)(const Call *call);

  // These show that the op keeps the rows of a batch apart. With neither, it counts as mixing them.
  AxisRule *keeps_axis;
  RowRule *derive_rows;

  uint32_t value_inputs; // INPUT_BIT()s. The last bit stands for all later inputs too.
  uint32_t in_place;     // INPUT_BIT()s of inputs whose memory may be that of output 0.
  bool allocates;        // `run` makes its outputs: views, or sizes that depend on the data.
  bool any_rank;         // `infer` copes with an input of unknown rank.
  bool takes_objects;    // Inputs may be lists or resources.
  bool varies;           // The same inputs may give other results, so it is never folded.
  bool has_effects;      // It runs even if nothing uses its results.
};

// The flags of an op that makes its own outputs from inputs of any kind.
#define OBJECT_OP .allocates = true, .any_rank = true, .takes_objects = true

bool op_reads_value(const Op *op, int32_t input);

// Allocates the inferred outputs, and runs. On failure the outputs hold nothing.
MUST_USE Status op_execute(const Op *op, const Call *call);

// A shape rule: each output has the dtype and shape of the input at the same index.
MUST_USE Status infer_like_inputs(const Call *call);

// Errors that many shape rules give. `what` names the operand: "The kernel".
MUST_USE Status fail_dtype(DType dtype);
MUST_USE Status require_same_dtype(const Tensor *a, const Tensor *b);
MUST_USE Status require_rank(const Tensor *tensor, int32_t rank, const char *what);
MUST_USE Status require_indices(const Tensor *tensor, const char *what); // Of an integer dtype.

// Names the node in an error's message and fields. It passes OK through.
MUST_USE Status status_in_node(Status status, const Node *node);

#endif
