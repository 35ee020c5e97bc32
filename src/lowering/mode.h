// The mode of a run: whether dropout is on, and which statistics move. A request states it, and all
// that is lowered for that request inherits it.
#ifndef THAW_LOWERING_MODE_H
#define THAW_LOWERING_MODE_H

#include "lowering/translator.h"

typedef enum {
  MODE_EXACT,   // The graph as its file has it, with every write.
  MODE_PREDICT, // No statistic moves.
  MODE_SAMPLE,  // As for predicting, but dropout and noise are on.
  MODE_TRAIN,   // Dropout and noise are on, and the statistics in `moving` follow the batch.
} ModeKind;

// A zeroed one is exact.
typedef struct {
  ModeKind kind;
  // Only for MODE_TRAIN. The array must last as long as any plan that is built in this mode.
  Variable *const *moving;
  int32_t moving_count;
  bool differentiates; // Gradients will be taken, as they always are in MODE_TRAIN.
} Mode;

// Takes "exact", "predict", "sample" or "train".
MUST_USE Status mode_kind_from_name(const char *name, ModeKind *kind);

bool mode_equal(const Mode *a, const Mode *b);

// Whether layers take their training form.
bool mode_is_training(const Mode *mode);

// Whether training follows the batch with this statistic. If not, its layer is frozen.
bool mode_moves(const Mode *mode, const Variable *statistic);

// Writes the variable, unless it is a statistic that the mode holds still.
void assign_in_mode(Translation *t, Value handle, Value value);

// Gives mode_is_training() as a bool scalar; or, given a statistic's handle, mode_moves().
extern const Translator IS_TRAINING;

// Takes a value, a handle and the variable's new value. It writes that, and gives the first.
extern const Translator AFTER_ASSIGNING;

#endif
