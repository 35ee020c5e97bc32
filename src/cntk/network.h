// A file's functions as one flat graph, with a vertex for each value. Blocks, Combine and
// placeholders are gone: they only give a vertex further uids.
#ifndef THAW_CNTK_NETWORK_H
#define THAW_CNTK_NETWORK_H

#include "cntk/operators.h"

typedef struct Vertex Vertex;
typedef struct Loop Loop;
typedef VECTOR(Vertex *) Vertices;

typedef enum {
  VERTEX_INPUT,
  VERTEX_INPUT_STEPS, // The steps of all inputs that share a sequence axis.
  VERTEX_PARAMETER,
  VERTEX_CONSTANT,
  VERTEX_PRIMITIVE,
  // A user-defined function, or an operator that thaw lacks and a user may supply. It is no value
  // itself, but the one operand of each of its outputs.
  VERTEX_USER_CALL,
  VERTEX_USER_OUTPUT,
} VertexKind;

typedef struct Use Use;
struct Use {
  Vertex *user;
  int32_t operand;
  const Use *next;
};

struct Vertex {
  VertexKind kind;
  int32_t id;
  const char *uid, *name;
  // A leaf's own variable. For any other vertex, the placeholder that refers forward to it, if any.
  const StoredVariable *variable;
  const StoredFunction *function;
  const Operator *primitive;
  int32_t output; // Which of its function's it is. For a user call, how many there are.
  Vertex **operands;
  int32_t operand_count;
  const Use *uses;

  AxesRule rule;
  DynamicAxes axes;
  Vertex *steps;      // With BATCH_AND_TIME, the vertex that marks which steps are there.
  bool has_own_dtype; // False if it is made of constants alone, which take their partner's dtype.
  bool is_output;
  Loop *loop;
};

// A cycle through PastValue or FutureValue, which must be run step by step.
struct Loop {
  const char *name;
  Vertices members;
  Direction direction;
};

// A uid, and the vertex that it stands for.
typedef struct {
  const char *uid, *name;
  const char *target; // Another uid that stands for the same, or NULL.
  Vertex *vertex;
  bool is_public; // It is a function's output or a variable, and no mere placeholder.
} Label;

typedef VECTOR(const Label *) Labels;

typedef struct {
  Arena *arena;
  const ModelFile *file;
  DType dtype;       // That of its parameters, for a variable that states none.
  Vertices vertices; // User calls are in the file's order.
  VECTOR(Label *) labels;
  Map uids;
  Labels outputs;
  VECTOR(Loop *) loops;
} Network;

// What only the user can tell.
typedef struct {
  Uids cuts;                // Values that are to be inputs.
  Uids user_outputs;        // Outputs of user functions,
  const int32_t *user_axes; // and the DynamicAxes of each.
} Amendments;

// Links the file's functions, infers dynamic axes and finds the loops.
MUST_USE Status cntk_network(Arena *arena, const ModelFile *file, const Amendments *amendments,
                             Network *network);

// NULL if there is none.
Label *network_find(const Network *network, const char *uid);
// For a uid that is there: its own label if that is public, and otherwise its vertex's.
const Label *network_public_label(const Network *network, const char *uid);
MUST_USE Status network_require(const Network *network, const char *uid, Label **label);
MUST_USE Status network_add_vertex(Network *network, Vertex vertex, Vertex **added);

// The uid of a function's output, or NULL when memory runs out.
const char *output_uid(Arena *arena, const char *function_uid, int32_t output);

// What a user call is registered as, or NULL when memory runs out.
const char *user_op_name(Arena *arena, const Vertex *call);

bool vertex_has_flag(const Vertex *vertex, uint32_t flags); // Any of those OperatorFlags.
// The batch normalization that keeps a statistic in this constant or parameter, or NULL.
const Vertex *vertex_normalization(const Vertex *vertex);
// Whether training can change it: it is a parameter or such a statistic.
bool vertex_is_variable(const Vertex *vertex);
// False for a sequence of which only the steps matter.
bool vertex_reads(const Vertex *vertex, int32_t operand);

#endif
