// The kinds of source node that a CNTK network becomes.
#ifndef THAW_CNTK_NODES_H
#define THAW_CNTK_NODES_H

#include "cntk/operators.h"

// It is translated only when it is not fed.
typedef struct {
  const char *name; // As the user knows it.
  Tensor description;
} InputParams;

extern const Translator CNTK_INPUT;     // (), with InputParams
extern const Translator CNTK_ONE_HOT;   // (indices), with the InputParams of a sparse input
extern const Translator CNTK_PARAMETER; // (), which has a slot
extern const Translator CNTK_CONSTANT;  // (), with a Tensor
extern const Translator CNTK_IDENTITY;  // (x)
extern const Translator CNTK_PADDED;    // (x, steps), giving x with zeros where no step is
extern const Translator CNTK_LENGTHS;   // (steps)
extern const Translator CNTK_ORIGIN;    // (), giving the placement of an image that is an input

typedef struct {
  DynamicAxes axes;
  bool has_own_dtype;
} OperandFacts;

// An operand is two of a node's inputs: its data and its steps. Where one of them is not needed,
// the other stands in for it.
enum { INPUTS_PER_OPERAND = 2 };

Operand translated_operand(Translation *t, const OperandFacts *facts, int32_t operand);

typedef struct {
  const Operator *primitive;
  const OperandFacts *operands;
  int32_t operand_count;
  int32_t output;
  DynamicAxes axes;
} PrimitiveParams;

// (operands..., and perhaps the placement of each), with PrimitiveParams
extern const Translator CNTK_PRIMITIVE;

#endif
