#include "ops/text/printing.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/host.h"
#include "ops/text/numbers.h"
#include "proto/wire.h"
#include "tensor/cast.h"

// In the units of host_check_interrupt().
enum { WORK_PER_ELEMENT = 200 };

typedef struct {
  const Tensor *x;
  int64_t edge;
  WireWriter text;
} Printer;

static void put(Printer *printer, const char *text) {
  wire_put_bytes(&printer->text, bytes_of(text));
}

// With C's escapes, but for the bytes past ASCII.
static void put_quoted(Printer *printer, Span text) {
  static const char ESCAPED[] = "\n\r\t\"'\\", LETTERS[] = "nrt\"'\\";
  put(printer, "\"");
  for (size_t i = 0; i < text.size; i++) {
    const uint8_t byte = text.data[i];
    const char *escaped = memchr(ESCAPED, byte, sizeof ESCAPED - 1);
    char shown[sizeof "\\000"] = {(char)byte};
    if (escaped != NULL) {
      snprintf(shown, sizeof shown, "\\%c", LETTERS[escaped - ESCAPED]);
    } else if (byte < ' ' || byte == 0x7F) {
      snprintf(shown, sizeof shown, "\\%03o", byte);
    }
    put(printer, shown);
  }
  put(printer, "\"");
}

// In the digits that the type always keeps, unless it takes more to give the same number back.
static void put_float(Printer *printer, double number) {
  const bool is_double = printer->x->dtype == DTYPE_FLOAT64;
  char text[32];
  snprintf(text, sizeof text, "%.*g", is_double ? DBL_DIG : FLT_DIG, number);
  if ((is_double ? strtod(text, NULL) : strtof(text, NULL)) != number) {
    snprintf(text, sizeof text, "%.*g", is_double ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG, number);
  }
  put(printer, text);
}

static Status put_element(Printer *printer, int64_t index) {
  static const NumberFormat PLAIN = {.width = -1};
  const Tensor *x = printer->x;
  if (x->dtype == DTYPE_STRING) {
    put_quoted(printer, x->strings[index]);
  } else if (x->dtype == DTYPE_BOOL) {
    put(printer, x->u8[index] ? "1" : "0");
  } else if (dtype_is_float(x->dtype)) {
    put_float(printer, tensor_number(x, index));
  } else {
    Span digits;
    TRY(number_format(printer->text.arena, &PLAIN, x, index, &digits));
    wire_put_bytes(&printer->text, digits);
  }
  return host_check_interrupt(WORK_PER_ELEMENT);
}

static void put_gap(Printer *printer, int32_t axis) {
  const int32_t breaks = printer->x->shape.rank - 1 - axis;
  for (int32_t i = 0; i < breaks; i++) put(printer, "\n");
  for (int32_t i = 0; i <= (breaks > 0 ? axis : 0); i++) put(printer, " ");
}

// `block` counts the blocks that start at this axis.
static Status put_block(Printer *printer, int32_t axis, int64_t block) {
  if (axis == printer->x->shape.rank) return put_element(printer, block);
  const int64_t size = printer->x->shape.dims[axis], edge = printer->edge;
  put(printer, "[");
  for (int64_t i = 0; i < size; i++) {
    if (i > 0 || edge == 0) put_gap(printer, axis);
    if (i == edge && size > 2 * edge) {
      put(printer, "...");
      i = size - edge - 1;
    } else {
      TRY(put_block(printer, axis + 1, block * size + i));
    }
  }
  put(printer, "]");
  return OK;
}

static Status run_print(const Call *call) {
  const Tensor *x = &call->inputs[0];
  const int64_t edge = *(const int64_t *)call->params, count = tensor_count(x);
  Printer printer = {x, edge < 0 || edge > count ? count : edge, {.arena = call->scratch}};
  // TensorFlow gives no brackets either where it shows none of a tensor's bools.
  if (x->dtype == DTYPE_BOOL && printer.edge == 0) return OK;
  if (x->shape.rank == 0 && edge == 0) {
    put(&printer, "...");
  } else {
    TRY(put_block(&printer, 0, 0));
  }
  return wire_written(&printer.text, call->outputs[0].strings);
}

static Status infer_print(const Call *call) {
  const DType dtype = call->inputs[0].dtype;
  call->outputs[0] = tensor_description(DTYPE_STRING, &SCALAR_SHAPE);
  return number_can_format(dtype) && !dtype_is_complex(dtype) ? OK : fail_dtype(dtype);
}

static const Op OP_PRINT_TENSOR = {
    .name = "print_tensor", .infer = infer_print, .run = run_print, .any_rank = true};

Value op_print_tensor(Builder *b, Value x, int64_t edge) {
  return emit(b, &(NodeSpec){.op = &OP_PRINT_TENSOR, PARAMS(edge), INPUTS(x)});
}
