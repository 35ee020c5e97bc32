// Logging for TensorBoard that was left in a graph. Nothing is written, and what would have been
// logged is not computed.
#include "ops/core/basic.h"
#include "ops/state/timestamp.h"
#include "tensorflow/translators.h"

static void translate_timestamp(Translation *t) {
  add_output(t, op_timestamp(t->builder));
}

static void translate_write(Translation *t) {
  (void)t;
}

// Only a run that wants the summary's own bytes fails.
static void translate_summary(Translation *t) {
  Status refusal = fail(ERROR_UNSUPPORTED, "thaw does not make the bytes of a summary.");
  const Tensor type = tensor_description(DTYPE_STRING, &SCALAR_SHAPE);
  add_output(t, op_failure(t->builder, status_in_node(refusal, t->node), &type));
}

// The handle is never read, so any value serves.
static void translate_writer(Translation *t) {
  add_output(t, op_integer(t->builder, DTYPE_BOOL, false));
}

#define IGNORED                                                                                    \
  0, .is_variadic = true, .flags = PASSES_INPUTS_ON,                                               \
     .hints = "max_images max_outputs bad_color sample_rate description labels display_name"
#define WRITE translate_write, IGNORED, .outputs = ""
#define SUMMARY translate_summary, IGNORED, .outputs = "summary:string"

static const Translator TRANSLATORS[] = {
    {"Timestamp", translate_timestamp, 0, .outputs = "ts:float64"},
    {"SummaryWriter", translate_writer, 0, .outputs = "writer:bool",
     .hints = "container shared_name"},
    {"CreateSummaryFileWriter", WRITE},
    {"FlushSummaryWriter", WRITE},
    {"CloseSummaryWriter", WRITE},
    {"WriteSummary", WRITE},
    {"WriteScalarSummary", WRITE},
    {"WriteHistogramSummary", WRITE},
    {"WriteImageSummary", WRITE},
    {"WriteAudioSummary", WRITE},
    {"WriteGraphSummary", WRITE},
    {"WriteRawProtoSummary", WRITE},
    {"ScalarSummary", SUMMARY},
    {"HistogramSummary", SUMMARY},
    {"ImageSummary", SUMMARY},
    {"AudioSummary", SUMMARY},
    {"AudioSummaryV2", SUMMARY},
    {"TensorSummary", SUMMARY},
    {"TensorSummaryV2", SUMMARY},
    {"MergeSummary", SUMMARY},
};

DEFINE_FAMILY(summaries, TRANSLATORS);
