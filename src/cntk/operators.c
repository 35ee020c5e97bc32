#include "cntk/operators.h"

#include "cntk/operators/families.h"
#include "ops/math/elementwise.h"

#define UNARY(kind) apply_unary, 1, 1, .variant = kind
#define BINARY(kind) apply_binary, 2, 2, .variant = kind
#define TAKES(count) .least_operands = count, .most_operands = count
#define CRITERION .rule = AXES_NONE, .flags = IS_CRITERION
#define DELAY(direction) apply_delay, 2, 2, direction, AXES_OF_FIRST, .flags = IS_DELAY

// Combine and Block only give values other uids, so the network holds neither.
static const Operator OPERATORS[] = {
    [0] = {"Negate", UNARY(UNARY_NEGATE)},
    [1] = {"Sigmoid", UNARY(UNARY_SIGMOID)},
    [2] = {"Tanh", UNARY(UNARY_TANH)},
    [3] = {"ReLU", UNARY(UNARY_RELU)},
    [4] = {"Exp", UNARY(UNARY_EXP)},
    [5] = {"Log", apply_log, TAKES(1)},
    [6] = {"Sqrt", apply_sqrt, TAKES(1)},
    [7] = {"Floor", UNARY(UNARY_FLOOR)},
    [8] = {"Abs", UNARY(UNARY_ABS)},
    [9] = {"Reciprocal", apply_reciprocal, TAKES(1)},
    [10] = {"Softmax", apply_softmax, TAKES(1)},
    [11] = {"Hardmax", apply_hardmax, TAKES(1)},
    [12] = {"TransposeAxes", apply_transpose, TAKES(1)},
    [13] = {"Where", apply_where, TAKES(1), .rule = AXES_NEW_SEQUENCE, .flags = SPANS_STEPS},
    [14] = {"Slice", apply_slice, TAKES(1)},
    [15] = {"Dropout", apply_dropout, TAKES(1)},
    [16] = {"Reshape", apply_reshape, TAKES(1)},
    [17] = {"Pooling", apply_pooling, TAKES(1), .flags = MOVES_CELLS},
    [18] = {"SumAll", apply_sum_all, TAKES(1), .rule = AXES_NONE},
    [19] = {"Plus", BINARY(BINARY_ADD)},
    [20] = {"Minus", BINARY(BINARY_SUBTRACT)},
    [21] = {"ElementTimes", BINARY(BINARY_MULTIPLY)},
    [22] = {"Equal", BINARY(BINARY_EQUAL)},
    [23] = {"NotEqual", BINARY(BINARY_NOT_EQUAL)},
    [24] = {"Less", BINARY(BINARY_LESS)},
    [25] = {"LessEqual", BINARY(BINARY_LESS_EQUAL)},
    [26] = {"Greater", BINARY(BINARY_GREATER)},
    [27] = {"GreaterEqual", BINARY(BINARY_GREATER_EQUAL)},
    [28] = {"PackedIndex", apply_packed_index, TAKES(2), .rule = AXES_OF_SECOND,
            .layout_only = INPUT_BIT(0)},
    [29] = {"GatherPacked", apply_gather_packed, TAKES(2), .rule = AXES_OF_SECOND,
            .flags = SPANS_STEPS},
    [30] = {"ScatterPacked", apply_scatter_packed, TAKES(3), .rule = AXES_OF_THIRD,
            .flags = SPANS_STEPS, .layout_only = INPUT_BIT(2)},
    [31] = {"Times", apply_times, TAKES(2)},
    [32] = {"TransposeTimes", apply_transpose_times, TAKES(2)},
    [33] = {"Convolution", apply_convolution, TAKES(2), .flags = MOVES_CELLS},
    [34] = {"SquaredError", apply_squared_error, TAKES(2), CRITERION},
    [35] = {"CrossEntropyWithSoftmax", apply_cross_entropy, TAKES(2), CRITERION},
    [36] = {"ClassificationError", apply_classification_error, 2, 3, CRITERION},
    [37] = {"PastValue", DELAY(FORWARD)},
    [38] = {"FutureValue", DELAY(BACKWARD)},
    [39] = {"ReduceElements", apply_reduce, TAKES(1)},
    [40] = {"BatchNormalization", apply_batch_normalization, 5, 6, .rule = AXES_OF_FIRST,
            .flags = KEEPS_STATISTICS},
    [41] = {"Clip", apply_clip, TAKES(3)},
    [42] = {"Select", apply_select, TAKES(3)},
    [43] = {"Splice", apply_splice, .least_operands = 1, .most_operands = INT32_MAX},
    [44] = {.name = "Combine"},
    [45] = {.name = "RandomSample"},
    [46] = {.name = "RandomSampleInclusionFrequency"},
    [47] = {"ROIPooling", apply_roi_pooling, TAKES(2), .flags = AVOIDS_GAPS},
    [48] = {"Logistic", apply_logistic, 2, 3, CRITERION},
    [49] = {"OptimizedRNNStack", apply_rnn_stack, TAKES(2), .flags = SPANS_STEPS},
    [50] = {"ReconcileDynamicAxis", apply_reconcile, TAKES(2), .rule = AXES_OF_SECOND,
            .layout_only = INPUT_BIT(1)},
    [51] = {"LogSoftmax", apply_log_softmax, TAKES(1)},
    [52] = {"LogPlus", BINARY(BINARY_LOG_ADD_EXP)},
    [53] = {"CosDistance", apply_cos_distance, TAKES(2), .flags = AVOIDS_GAPS},
    [54] = {"Sin", UNARY(UNARY_SIN)},
    [55] = {"Cos", UNARY(UNARY_COS)},
    [56] = {"Pass", apply_identity, TAKES(1)},
    [57] = {.name = "Block"},
    [58] = {"Unpooling", apply_unpooling, TAKES(2), .flags = MOVES_CELLS},
    [59] = {"LambdaRank", CRITERION},
    [60] = {"NDCG", CRITERION},
    [61] = {"EditDistanceError", CRITERION},
    [62] = {"NoOp", apply_identity, TAKES(1)},
    [63] = {.name = "LabelsToGraph"},
    [64] = {"StopGradient", apply_stop_gradient, TAKES(1)},
    [65] = {"ELU", UNARY(UNARY_ELU)},
    [66] = {"ForwardBackward", CRITERION},
    [67] = {.name = "CosDistanceWithNegativeSamples"},
    [68] = {"OneHot", apply_one_hot, TAKES(1)},
    [69] = {"Pow", apply_pow, TAKES(2)},
    [70] = {"ToSequence", apply_to_sequence, 1, 2, .rule = AXES_NEW_SEQUENCE},
    [71] = {"ToSequenceLike", apply_to_sequence_like, TAKES(2), .rule = AXES_OF_SECOND,
            .layout_only = INPUT_BIT(1)},
    [72] = {"UnpackSequence", apply_unpack_sequence, TAKES(1), .rule = AXES_WITHOUT_TIME},
    [73] = {.name = "Assign"},
    [74] = {"Gather", apply_gather, TAKES(2), .flags = AVOIDS_GAPS},
    [75] = {"StableSigmoid", UNARY(UNARY_SIGMOID)},
    [76] = {.name = "RandomDistribution"},
    [77] = {"Sinh", UNARY(UNARY_SINH)},
    [78] = {"Cosh", UNARY(UNARY_COSH)},
    [79] = {"UnpackBatch", apply_unpack_batch, TAKES(1), .rule = AXES_NONE},
    [80] = {"ToBatch", apply_to_batch, TAKES(1), .rule = AXES_BATCH},
    [81] = {"Asin", UNARY(UNARY_ASIN)},
    [82] = {"Acos", UNARY(UNARY_ACOS)},
    [83] = {"Pad", apply_pad, TAKES(1)},
    [84] = {"Crop", apply_crop, 2, 4, .rule = AXES_OF_FIRST, .flags = MOVES_CELLS},
    [85] = {"Atanh", UNARY(UNARY_ATANH)},
    [86] = {"Asinh", UNARY(UNARY_ASINH)},
    [87] = {"TopK", apply_top_k, TAKES(1)},
    [88] = {"Squeeze", apply_squeeze, TAKES(1)},
    [89] = {"ConstantOp", apply_constant, TAKES(1)},
    [90] = {"LatticeSequenceWithSoftmax", CRITERION},
    [91] = {"Cast", apply_cast, TAKES(1), .flags = SETS_DTYPE},
    [92] = {.name = "EyeLikeOp"},
    [93] = {.name = "CustomProxyOp"},
    [94] = {"StraightThrough", apply_straight_through, TAKES(1)},
    [95] = {"Tan", UNARY(UNARY_TAN)},
    [96] = {"Atan", UNARY(UNARY_ATAN)},
    [97] = {"ConvolutionSequenceShape", apply_convolution_lengths, TAKES(2),
            .rule = AXES_WITHOUT_TIME},
};

const Operator *cntk_operator(int64_t number) {
  return (uint64_t)number < COUNT_OF(OPERATORS) ? &OPERATORS[number] : NULL;
}

bool operator_needs_placements(const Operator *primitive, const StoredFunction *function) {
  return primitive->apply == apply_crop &&
         dictionary_find(function->attributes, "offset", ITEM_VECTOR) == NULL;
}

bool operator_ignores(const Operator *primitive, int32_t operand) {
  return primitive != NULL && operand < primitive->most_operands && primitive->layout_only != 0 &&
         (primitive->layout_only & INPUT_BIT(operand)) != 0;
}

static bool lists_axis(const Dictionary *attributes, const char *key, int64_t axis) {
  const Item *list = dictionary_find(attributes, key, ITEM_VECTOR);
  for (size_t i = 0; list != NULL && i < item_vector(list)->n_items; i++) {
    if (item_axis_number(item_vector(list)->items[i]) == axis) return true;
  }
  return false;
}

static bool reduces(const Dictionary *attributes, int64_t axis) {
  const Item *only = dictionary_find(attributes, "axis", ITEM_AXIS);
  return only != NULL ? item_axis_number(only) == axis : lists_axis(attributes, "axisVec", axis);
}

AxesRule operator_axes_rule(const Operator *primitive, const StoredFunction *function) {
  const Dictionary *attributes = function->attributes;
  if (primitive->apply == apply_reduce) {
    if (reduces(attributes, AXIS_BATCH) || reduces(attributes, AXIS_ALL)) return AXES_NONE;
    if (reduces(attributes, AXIS_SEQUENCE)) return AXES_WITHOUT_TIME;
  } else if (primitive->apply == apply_times) {
    const Item *mode = dictionary_find(attributes, "inferInputRankToMap", ITEM_INT);
    if (mode != NULL && mode->integer == TIMES_SUMS_SEQUENCE) return AXES_WITHOUT_TIME;
  } else if (primitive->apply == apply_where) {
    const char *key = "newDynamicAxes";
    if (lists_axis(attributes, key, AXIS_BATCH) && !lists_axis(attributes, key, AXIS_SEQUENCE)) {
      return AXES_BATCH;
    }
  }
  return primitive->rule;
}

const char *operator_second_output(const Operator *primitive, const StoredFunction *function) {
  if (primitive->apply == apply_top_k) return "_TopKIndexMask";
  if (primitive->apply != apply_unpack_sequence) return NULL;
  const Item *suppresses =
      dictionary_find(function->attributes, "sequenceUnpackSuppressMaskOutput", ITEM_BOOL);
  return suppresses != NULL && suppresses->flag ? NULL : "_UnpackSequenceMask";
}
