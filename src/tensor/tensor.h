// Row-major arrays in their own dtype, shared until written.
#ifndef THAW_TENSOR_TENSOR_H
#define THAW_TENSOR_TENSOR_H

#include "tensor/buffer.h"
#include "tensor/dtype.h"
#include "tensor/shape.h"

// A Tensor holds one reference to its buffer. With no buffer it is only a description, whose shape
// may be partly known. A zeroed Tensor holds nothing, and may be released.
//
// For DTYPE_LIST, `shape` is what is known of the list's length and then of its items' shape.
typedef struct {
  DType dtype, item_dtype;
  bool is_blank; // A list in which no item has been set.
  Shape shape;
  Buffer *buffer;
  union {
    uint8_t *bytes;
    float *f32;  // And complex64, as pairs.
    double *f64; // And complex128, as pairs.
    int8_t *i8;
    int16_t *i16;
    int32_t *i32;
    int64_t *i64;
    uint8_t *u8;   // And bool, as 0 or 1.
    uint16_t *u16; // And the bits of float16 and bfloat16.
    uint32_t *u32;
    uint64_t *u64;
    Span *strings;
  };
} Tensor;

static inline Tensor tensor_description(DType dtype, const Shape *shape) {
  return (Tensor){.dtype = dtype, .shape = *shape};
}

// The description of a tensor, without its elements.
static inline Tensor tensor_describe(const Tensor *tensor) {
  return (Tensor){.dtype = tensor->dtype,
                  .item_dtype = tensor->item_dtype,
                  .is_blank = tensor->is_blank,
                  .shape = tensor->shape};
}

static inline bool tensor_has_data(const Tensor *tensor) {
  return tensor->buffer != NULL;
}

static inline int64_t tensor_count(const Tensor *tensor) {
  return shape_count(&tensor->shape);
}

static inline size_t tensor_byte_size(const Tensor *tensor) {
  return (size_t)tensor_count(tensor) * dtype_size(tensor->dtype);
}

// Another reference to the same elements.
static inline Tensor tensor_share(const Tensor *tensor) {
  if (tensor->buffer != NULL) tensor->buffer->references++;
  return *tensor;
}

// Takes the reference, and leaves the description.
static inline Tensor tensor_move(Tensor *tensor) {
  const Tensor moved = *tensor;
  tensor->buffer = NULL;
  tensor->bytes = NULL;
  return moved;
}

// Drops the reference, and leaves the description.
static inline void tensor_release(Tensor *tensor) {
  buffer_release(tensor->buffer);
  tensor->buffer = NULL;
  tensor->bytes = NULL;
}

void tensors_release(Tensor *tensors, int64_t count);

// Refuses a known shape that is past the limit on a tensor's size.
MUST_USE Status tensor_check_size(DType dtype, const Shape *shape);

// Gives a description its elements: uninitialized numbers, or empty strings.
MUST_USE Status tensor_allocate(Tensor *tensor);
MUST_USE Status tensor_create(DType dtype, const Shape *shape, Tensor *tensor);
MUST_USE Status tensor_zeros(DType dtype, const Shape *shape, Tensor *tensor);
// A tensor with a copy of the elements, and of the bytes of strings.
MUST_USE Status tensor_from(DType dtype, const Shape *shape, const void *elements, Tensor *tensor);

// Call before changing elements in place. It copies them if they are shared.
MUST_USE Status tensor_make_writable(Tensor *tensor);

// Strings are moved as any other element is, and then only borrow their bytes. This copies the
// bytes into the tensor's buffer. Other dtypes are left alone.
MUST_USE Status tensor_own_strings(Tensor *tensor);

// The same for some strings that are to become its elements. It keeps the bytes that it has.
MUST_USE Status tensor_adopt_strings(Tensor *tensor, Span *strings, int64_t count);

// A tensor of that shape that starts with the elements of `first`, and repeats the last of them.
// With none, it is zeros.
MUST_USE Status tensor_expand(const Tensor *first, const Shape *shape, Tensor *tensor);

// The same dtype, shape and bits.
bool tensor_identical(const Tensor *a, const Tensor *b);

#endif
