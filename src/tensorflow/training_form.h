// Where a graph for inference has an Identity in place of a dropout or noise layer, the file may
// still say what that layer does in training.
#ifndef THAW_TENSORFLOW_TRAINING_FORM_H
#define THAW_TENSORFLOW_TRAINING_FORM_H

#include "lowering/translator.h"

// The result in training of an Identity node, which is usually its input.
Value training_form(Translation *t);

#endif
