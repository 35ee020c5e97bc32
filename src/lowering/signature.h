// The names, numbers and dtypes of a source node's outputs, without translating it.
//
// A translator's `outputs` lists groups, separated by spaces, as `name:type` or `name:type*count`:
//
//   "values indices:int32"    no type means that of input 0, and `@2` that of input 2
//   "y idx:out_idx=int32"     an attribute that holds the dtype, and its default
//   "output:@1*num_split"     an attribute that holds the group's size
//   "output:Tout"             an attribute that holds a list of dtypes, one for each output
//   "values:Tdense*0"         the same, with no outputs if the attribute is absent
//   ""                        no outputs
#ifndef THAW_LOWERING_SIGNATURE_H
#define THAW_LOWERING_SIGNATURE_H

#include "lowering/translator.h"

bool signature_is_one_group(const Node *node);

// The index of the first output in the group of that name, or NOT_FOUND.
int32_t signature_find_group(const Node *node, Span name);

// Infers the outputs, all of unknown rank, in memory that lasts as long as the builder's graph.
const Tensor *signature_infer(Translation *t, int32_t *count);

#endif
