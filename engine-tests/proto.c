// The text format, the bounds on unpacking, and tensors as messages.
#include <math.h>

#include "base/memory.h"
#include "checks.h"
#include "proto/tensor_proto.h"
#include "proto/text.h"
#include "proto/unpack.h"
#include "proto/wire.h"

static Arena arena;

static Status parse(Span text, Tf__TensorProto **message) {
  Span wire;
  TRY(proto_text_to_wire(&arena, &tf__tensor_proto__descriptor, NULL, text, &wire));
  return PROTO_UNPACK(&arena, tf__tensor_proto, wire, message);
}

static Status decode(const char *text, ByteOrder order, Tensor *tensor) {
  Tf__TensorProto *message;
  *tensor = (Tensor){0};
  TRY(parse(bytes_of(text), &message));
  return tensor_from_proto(message, order, tensor);
}

// Also after a round trip through tensor_to_proto().
static bool decodes_as(const char *text, ByteOrder order, DType dtype, Shape shape,
                       const void *elements) {
  Tensor tensors[3] = {0};
  Tf__TensorProto *message;
  const bool same = CHECK_OK(decode(text, order, &tensors[0])) &&
                    CHECK_OK(tensor_from(dtype, &shape, elements, &tensors[1])) &&
                    CHECK_OK(tensor_to_proto(&arena, &tensors[0], &message)) &&
                    CHECK_OK(tensor_from_proto(message, BYTE_ORDER_LITTLE, &tensors[2])) &&
                    tensor_identical(&tensors[0], &tensors[1]) &&
                    tensor_identical(&tensors[0], &tensors[2]);
  tensors_release(tensors, 3);
  return same;
}

#define OF_SIZE(size) " tensor_shape { dim { size: " #size " } } "

static void test_tensors(void) {
  const ByteOrder little = BYTE_ORDER_LITTLE;
  CHECK(decodes_as("dtype: DT_FLOAT float_val: [1.5f, -inf, -0.0]" OF_SIZE(5), little,
                   DTYPE_FLOAT32, SHAPE(5), (float[]){1.5F, -INFINITY, -0.0F, -0.0F, -0.0F}));
  CHECK(
      decodes_as("dtype: DT_INT8_REF; int_val: -0x10, int_val: 010 tensor_shape: <dim [{size: 2}]>",
                 little, DTYPE_INT8, SHAPE(2), (int8_t[]){-16, 8}));
  CHECK(decodes_as("dtype: 9" OF_SIZE(2), little, DTYPE_INT64, SHAPE(2), (int64_t[]){0, 0}));
  CHECK(decodes_as("dtype: DT_HALF half_val: 15360 [a.b/c.D] { e: 'f' }", little, DTYPE_FLOAT16,
                   SCALAR_SHAPE, (uint16_t[]){0x3c00}));
  CHECK(decodes_as("dtype: DT_BOOL bool_val: [true, f]" OF_SIZE(3), little, DTYPE_BOOL, SHAPE(3),
                   (uint8_t[]){1, 0, 0}));
  CHECK(decodes_as("dtype: DT_COMPLEX64 tensor_content: '?\\200\\0\\0@\\0\\0\\0'", BYTE_ORDER_BIG,
                   DTYPE_COMPLEX64, SCALAR_SHAPE, (float[]){1, 2}));
  const Span face = bytes_of("\xc3\xa9\xf0\x9f\x99\x82");
  CHECK(decodes_as("dtype: DT_STRING string_val: '\\u00e9' '\\ud83d\\ude42'" OF_SIZE(2), little,
                   DTYPE_STRING, SHAPE(2), (Span[]){face, face}));
  CHECK(decodes_as("dtype: DT_STRING tensor_content: '\\1\\2abc'" OF_SIZE(2), little, DTYPE_STRING,
                   SHAPE(2), (Span[]){bytes_of("a"), bytes_of("bc")}));
}

static void test_mistakes(void) {
  static const char *const TEXTS[] = {
      "dtype DT_FLOAT",
      "dtype: DT_NONE",
      "dtype: 1 tensor_shape {",
      "dtype: 1 tensor_shape { >",
      "dtype: 3 int_val: 2147483648",
      "dtype: 3 int_val: [1 2]",
      "dtype: 22 uint32_val: -1",
      "dtype: 7 string_val: 'a\\q'",
      "dtype: 7 string_val: 'a",
      "dtype: 1 tensor_content: 'abc'",
      "dtype: 7 tensor_content: '\\5abc'",
      "dtype: 1 tensor_shape { dim { size: -1 } }",
  };
  for (size_t i = 0; i < COUNT_OF(TEXTS); i++) {
    Tensor tensor;
    check_at(fails_with(ERROR_FORMAT, decode(TEXTS[i], BYTE_ORDER_LITTLE, &tensor)), TEXTS[i],
             __LINE__);
  }
}

static void test_stored_values(void) {
  Tf__TensorProto *message;
  Tensor stored = {0};
  if (CHECK_OK(parse(bytes_of("dtype: 1 float_val: 2" OF_SIZE(10000000000)), &message)) &&
      CHECK_OK(tensor_proto_stored(message, BYTE_ORDER_LITTLE, &stored))) {
    CHECK(tensor_count(&stored) == 1 && stored.f32[0] == 2);
  }
  tensor_release(&stored);
}

// A variant holds tensors, and a tensor holds variants.
static void test_nesting(void) {
  enum { VARIANT_VAL = 15, TENSORS = 3 };
  Span bytes = {0};
  for (int32_t depth = 0; depth < 2 * MAX_MESSAGE_DEPTH; depth++) {
    WireWriter outer = {.arena = &arena};
    const uint64_t number = depth % 2 == 0 ? TENSORS : VARIANT_VAL;
    wire_put_varint(&outer, number << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    wire_put_varint(&outer, bytes.size);
    wire_put_bytes(&outer, bytes);
    CHECK_OK(wire_written(&outer, &bytes));
  }
  Tf__TensorProto *message;
  CHECK(fails_with(ERROR_LIMIT, PROTO_UNPACK(&arena, tf__tensor_proto, bytes, &message)));
  bytes.size--;
  CHECK(fails_with(ERROR_FORMAT, PROTO_UNPACK(&arena, tf__tensor_proto, bytes, &message)));
}

int main(void) {
  test_tensors();
  test_mistakes();
  test_stored_values();
  test_nesting();
  arena_free(&arena);
  buffers_free_spares();
  CHECK(memory_live_blocks() == 0);
  return failed_checks > 0;
}
