// A Crop with no offsets lines its two operands up by where their cells lie in the image that they
// were computed from. That is a value's placement: on each of the two axes that are cropped, cell
// `j` is centred on the image's cell `j * scale + shift`. It is a constant of the graph.
#ifndef THAW_CNTK_PLACEMENT_H
#define THAW_CNTK_PLACEMENT_H

#include "cntk/operators.h"
#include "ops/nn/window.h"

enum { PLACED_AXES = 2 };

// In stored order.
typedef struct {
  double scale[PLACED_AXES], shift[PLACED_AXES];
} Placement;

#define FIRST_PLACEMENT ((Placement){.scale = {1, 1}})

Value placement_value(Builder *b, Placement placement);
Placement operand_placement(Application *a, int32_t operand);

// That of the window's results on the operand; and that of `input`, whose results the operand is.
Value place_after_window(Application *a, int32_t operand, const Window *window);
Value place_before_window(Application *a, int32_t operand, const Window *window, Value input);

#endif
