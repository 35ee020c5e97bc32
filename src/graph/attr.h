// The attributes of a source node. Each holds an array; one that is not a list has one item.
#ifndef THAW_GRAPH_ATTR_H
#define THAW_GRAPH_ATTR_H

#include "tensor/tensor.h"

typedef enum {
  ATTR_INT,
  ATTR_FLOAT,
  ATTR_BOOL,
  ATTR_STRING,
  ATTR_DTYPE,
  ATTR_SHAPE,
  ATTR_TENSOR,
  ATTR_FUNCTION,
  ATTR_UNREADABLE, // The reason is its one string. It matters only to a run that needs the node.
} AttrKind;

// A constant as a file holds it. If `stored` has fewer elements than `shape`, its last one repeats,
// and none means zeros. So a small file cannot make a large tensor that no run needs.
typedef struct {
  Tensor stored;
  Shape shape;
  bool is_raw; // It came as raw bytes, so a byte order was applied to it.
} Literal;

typedef struct {
  const char *name;
  AttrKind kind; // Any kind fits an empty list.
  bool is_list;
  int64_t count;
  union {
    const int64_t *ints; // And bools.
    const double *floats;
    const Span *strings; // And the names of functions. A NUL follows each.
    const DType *dtypes;
    const Shape *shapes;
    const Literal *tensors;
  };
} Attr;

MUST_USE Status literal_expand(const Literal *literal, Tensor *tensor);

// Whether it is false, zero or empty, as the default of most attributes is.
bool attr_is_blank(const Attr *attr);

#endif
