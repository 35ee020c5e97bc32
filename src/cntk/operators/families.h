// The translation of each operator, by file.
#ifndef THAW_CNTK_OPERATORS_FAMILIES_H
#define THAW_CNTK_OPERATORS_FAMILIES_H

#include "cntk/operators.h"

// elementwise.c
Apply apply_unary, apply_binary; // The variant is the core op's kind.
Apply apply_identity, apply_dropout, apply_stop_gradient, apply_log, apply_sqrt, apply_reciprocal,
    apply_pow, apply_clip, apply_select, apply_straight_through, apply_constant, apply_cast;

// shapes.c
Apply apply_reshape, apply_squeeze, apply_transpose, apply_slice, apply_splice, apply_pad,
    apply_one_hot, apply_gather, apply_top_k;

// reductions.c
Apply apply_reduce, apply_softmax, apply_log_softmax, apply_hardmax, apply_cos_distance,
    apply_sum_all, apply_squared_error, apply_cross_entropy, apply_classification_error,
    apply_logistic;

// times.c
enum { TIMES_SUMS_SEQUENCE = -2 }; // As `inferInputRankToMap`.
Apply apply_times, apply_transpose_times;

// images.c
Apply apply_convolution, apply_convolution_lengths, apply_pooling, apply_unpooling,
    apply_roi_pooling;

// batch_norm.c
Apply apply_batch_normalization;

// crop.c
Apply apply_crop;

// sequences.c
Apply apply_delay, apply_where, apply_packed_index, apply_gather_packed, apply_scatter_packed,
    apply_reconcile, apply_unpack_sequence, apply_to_sequence, apply_to_sequence_like,
    apply_unpack_batch, apply_to_batch;

// rnn_stack.c
Apply apply_rnn_stack;

#endif
