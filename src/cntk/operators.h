// CNTK's primitive operators, by the number that files give them.
#ifndef THAW_CNTK_OPERATORS_H
#define THAW_CNTK_OPERATORS_H

#include "cntk/file.h"
#include "lowering/translator.h"

// A value's axes are in Python's order: batch, time, and then the sample's, reversed. Sequences are
// filled out to the longest with arbitrary numbers.
typedef struct {
  Value data;
  Value steps; // With BATCH_AND_TIME, a bool matrix that marks the steps which are not filling.
  DynamicAxes axes;
} Operand;

// Results that are not among an operator's outputs: the steps of a sequence that it makes, and
// where its cells lie in the first image (see placement.h).
enum { STEPS_OUTPUT = -1, PLACEMENT_OUTPUT = -2 };

// One output of one operator, being translated.
typedef struct {
  Translation *t;
  Builder *b;
  const Operand *operands; // All in one dtype, which is never float16.
  int32_t count;
  const Value *placements; // Of each operand, or NULL unless they are needed.
  int32_t variant, output;
  DynamicAxes axes; // The result's.
  DType dtype;      // What the result is cast to.
} Application;

typedef Value Apply(Application *a);

// Where a result's dynamic axes come from.
typedef enum {
  AXES_OF_WIDEST,
  AXES_OF_FIRST,
  AXES_OF_SECOND,
  AXES_OF_THIRD,
  AXES_WITHOUT_TIME,
  AXES_NONE,
  AXES_BATCH,
  AXES_NEW_SEQUENCE,
} AxesRule;

typedef enum {
  SPANS_STEPS = 1, // It makes a sequence from more than one step at a time.
  IS_DELAY = 2,    // Its variant is a Direction.
  IS_CRITERION = 4,
  SETS_DTYPE = 8,
  MOVES_CELLS = 16, // Its result has a placement of its own.
  AVOIDS_GAPS = 32, // Arbitrary numbers would do it harm, so it must know which steps are there.
  KEEPS_STATISTICS = 64, // Its operands are NormOperands.
} OperatorFlag;

typedef enum { NORM_SCALE = 1, NORM_BIAS, NORM_MEAN, NORM_VARIANCE, NORM_COUNT } NormOperand;

typedef enum { FORWARD, BACKWARD } Direction;

typedef struct {
  const char *name;
  Apply *apply; // NULL if thaw lacks it.
  int32_t least_operands, most_operands;
  int32_t variant;
  AxesRule rule;
  uint32_t flags;       // OperatorFlags.
  uint32_t layout_only; // INPUT_BIT()s of operands whose numbers are not read.
} Operator;

// NULL for a number that CNTK 2.7 does not have.
const Operator *cntk_operator(int64_t number);

// Whether only the layout of that operand is read. `primitive` may be NULL.
bool operator_ignores(const Operator *primitive, int32_t operand);

// These look at the function's attributes too.
bool operator_needs_placements(const Operator *primitive, const StoredFunction *function);
AxesRule operator_axes_rule(const Operator *primitive, const StoredFunction *function);
// What the name of its second output ends in, or NULL if it has only one.
const char *operator_second_output(const Operator *primitive, const StoredFunction *function);

#endif
