// The fused elementwise op: a float32 expression that is computed in one pass. Only a plan's
// rewrites make it, on values of known shape, so it has no gradient.
#ifndef THAW_OPS_MATH_FUSED_H
#define THAW_OPS_MATH_FUSED_H

#include "ops/math/elementwise.h"

// (operands...), with FusedParams.
extern const Op OP_FUSED_ELEMENTWISE;

enum { MAX_INSTRUCTIONS = 28, LONGEST_PERIOD = 4096 };

typedef enum {
  LOAD_OPERAND, // The next operand: one number, or whole, or repeating with the period.
  LOAD_COLUMNS, // Some of the next operand's last axis.
  APPLY_UNARY,
  APPLY_BINARY,
} InstructionKind;

typedef struct {
  int64_t first, count;
} Columns;

typedef struct {
  InstructionKind kind;
  UnaryKind unary;
  BinaryKind binary;
  Columns columns;
} Instruction;

static inline bool instruction_is_function(const Instruction *instruction) {
  return instruction->kind == APPLY_UNARY || instruction->kind == APPLY_BINARY;
}

// The instructions are in postfix order, and the last is a function.
typedef struct {
  int32_t length;
  Instruction code[MAX_INSTRUCTIONS];
  int64_t period; // A multiple of each repeating operand's size, and of each count of columns.
} FusedParams;

#endif
