// What a model is given as bytes: images, sound, examples and serialized tensors.
#include "media/exif.h"
#include "media/image.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/image/photos.h"
#include "ops/media/decode.h"
#include "ops/text/feature_lists.h"
#include "ops/text/serialized.h"
#include "runtime/compile.h"
#include "support/exercise.h"

enum { MOST_RESULTS = 8 };

// Builds up to MOST_RESULTS values of a scalar string. `choice` varies its settings.
typedef void Reader(Builder *b, Value file, uint32_t choice, Value *results);

static JpegOptions jpeg_options(uint32_t choice) {
  return (JpegOptions){.halvings = (int32_t)(choice % 4),
                       .recovers_truncated = choice % 3 == 1,
                       .may_lack_rows = choice % 3 == 2};
}

static void read_image(Builder *b, Value file, uint32_t choice, Value *results) {
  static const DType DTYPES[] = {DTYPE_UINT8, DTYPE_UINT16, DTYPE_FLOAT32};
  static const int32_t CHANNELS[] = {0, 1, 3, 4};
  const ImageOptions options = {CHANNELS[choice % 4], .jpeg = jpeg_options(choice / 4)};
  results[0] = op_decode_image(b, file, options, DTYPES[choice % 3]);
}

static void read_crop(Builder *b, Value file, uint32_t choice, Value *results) {
  const int64_t crop[] = {choice % 5, choice % 19, 1 + choice % 3, 1 + choice % 7};
  const ImageOptions options = {.jpeg = jpeg_options(choice / 5)};
  results[0] = op_decode_jpeg_crop(b, file, op_integers(b, DTYPE_INT64, crop, 4), options);
  results[1] = op_jpeg_shape(b, file);
}

static void read_sound(Builder *b, Value file, uint32_t choice, Value *results) {
  op_decode_wav(b, file, (WavParams){choice % 2 ? UNKNOWN : 7, choice % 3 ? UNKNOWN : 3}, results);
}

static Value repeated(Builder *b, Value file, const Shape *shape) {
  return op_broadcast_to(b, file, op_shape_constant(b, shape));
}

// The keys are those of tools/fixtures/serving.py.
static void read_lists(Builder *b, Value file, uint32_t choice, Value *results) {
  FeatureList *lists = BUILDER_NEW(b, FeatureList, 2);
  if (lists == NULL) return;
  lists[0].feature = (Feature){bytes_of("pair"), FEATURE_DENSE, DTYPE_FLOAT32, SHAPE(2)};
  lists[1].feature = (Feature){bytes_of("words"), (FeatureKind)(choice % 3), .dtype = DTYPE_STRING};
  op_parse_feature_lists(b, repeated(b, file, &SHAPE(2)), (FeatureListParams){lists, 2}, results);
}

static void read_features(Builder *b, Value file, uint32_t choice, Value *results) {
  Feature *features = BUILDER_NEW(b, Feature, 2);
  if (features == NULL) return;
  features[0] = (Feature){bytes_of("age"), FEATURE_DENSE, .dtype = DTYPE_FLOAT32};
  features[1] = (Feature){bytes_of("ids"), (FeatureKind)(choice % 3), DTYPE_INT64, SHAPE(UNKNOWN)};
  const Value defaults[] = {op_zero(b, DTYPE_FLOAT32), op_zero(b, DTYPE_INT64)};
  op_parse_examples(b, repeated(b, file, &SHAPE(2)), (ExampleParams){features, .count = 2},
                    defaults, results);
}

// The second byte of a serialized tensor is its dtype.
static void read_tensor(Builder *b, Value file, uint32_t choice, Value *results) {
  results[0] = op_parse_tensor(b, file, dtype_from_number((int32_t)(choice % 256)));
  results[1] = op_serialize_tensor(b, results[0]);
}

// A serialized sparse tensor is three strings, so these come in a serialized tensor.
static void read_sparse(Builder *b, Value file, uint32_t choice, Value *results) {
  (void)choice;
  op_parse_sparse(b, op_parse_tensor(b, file, DTYPE_STRING), DTYPE_INT32, results);
}

typedef struct {
  Reader *read;
  uint32_t choice;
} Reading;

static void build_reading(Builder *b, const Value *arguments, Value *results, const void *context) {
  const Reading *reading = context;
  for (int32_t i = 0; i < MOST_RESULTS; i++) results[i] = arguments[0];
  reading->read(b, arguments[0], reading->choice, results);
}

static Status run_reading(Trial *trial, Span file, Reading reading) {
  Tensor input = tensor_description(DTYPE_STRING, &SCALAR_SHAPE), outputs[MOST_RESULTS] = {0};
  Plan *plan;
  TRY(plan_compile((Body){build_reading, &reading}, &input, 1, MOST_RESULTS, &plan));
  Status status = tensor_from(DTYPE_STRING, &SCALAR_SHAPE, &file, &input);
  if (status == OK) status = plan_run(plan, &input, outputs);
  for (int32_t i = 0; i < MOST_RESULTS && status == OK; i++) trial_absorb(trial, &outputs[i]);
  tensor_release(&input);
  plan_free(plan);
  return status;
}

// As read_images() does. The Exif data are also read where the pixels are damaged.
static Status read_photo(Trial *trial, Span file, uint32_t choice) {
  static const int32_t CHANNELS[] = {1, 3, 4};
  const PhotoRequest request = {1 + choice % 5, 1 + choice % 7, CHANNELS[choice % 3],
                                (ResizeMethod)(choice % 4)};
  trial->digest += exif_orientation(file).transposes;
  Tensor photo =
      tensor_description(DTYPE_FLOAT32, &SHAPE(request.height, request.width, request.channels));
  TRY(tensor_allocate(&photo));
  Status status = photo_from_bytes(file, &request, &trial->arena, photo.f32);
  if (status == OK) trial_absorb(trial, &photo);
  tensor_release(&photo);
  return status;
}

static Status exercise_input(Trial *trial, Span file) {
  const uint32_t choice = (uint32_t)file.size;
  trial_note(trial, read_photo(trial, file, choice));
  if (image_format(file) == IMAGE_JPEG)
    trial_note(trial, run_reading(trial, file, (Reading){read_crop, choice}));
  if (image_format(file) != IMAGE_UNKNOWN)
    return run_reading(trial, file, (Reading){read_image, choice});
  if (file.size < 2 || file.data[0] == 'R')
    return run_reading(trial, file, (Reading){read_sound, choice});
  trial_note(trial, run_reading(trial, file, (Reading){read_lists, choice}));
  trial_note(trial, run_reading(trial, file, (Reading){read_features, choice}));
  trial_note(trial, run_reading(trial, file, (Reading){read_tensor, file.data[1]}));
  return run_reading(trial, file, (Reading){read_sparse, choice});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  status_free(trial_run(exercise_input, (Span){data, size}, NULL));
  return 0;
}
