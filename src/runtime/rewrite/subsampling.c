// Pixels that are only skipped or averaged afterwards need no convolution of their own.
#include "base/counts.h"
#include "ops/nn/pooling.h"
#include "runtime/rewrite/images.h"
#include "runtime/rewrite/rules.h"

// Means ------------------------------------------------------------------------------------------

static bool windows_meet_input(const Geometry *geometry) {
  bool meet = true;
  for (int32_t i = 0; i < geometry->rank; i++) {
    const AxisGeometry *axis = &geometry->axes[i];
    meet = meet && axis->dilation == 1 && axis->before < axis->size &&
           (axis->output - 1) * axis->stride - axis->before < axis->input;
  }
  return meet;
}

// A mean and a pointwise convolution with no activation can change places.
static Value average_first(Rewriter *r, Value value) {
  const PoolParams *params = value.node->params;
  const Value x = operand(value, 0);
  const Geometry pooling = geometry_of(&params->window, value_shape(x), value_shape(value));
  ConvolutionNode node;
  if (params->kind != POOL_MEAN || tensor_count(value_type(value)) >= tensor_count(value_type(x)) ||
      !windows_meet_input(&pooling) || !can_absorb(r, value, x) || !read_convolution(x, &node) ||
      !is_pointwise(&node.sizes)) {
    return value;
  }
  const EpilogueParams *epilogue = &node.epilogue.params;
  if (epilogue->has_residual || epilogue->clamps || epilogue->activates) return value;
  node.x = emit_variant(r->builder, value, params, &node.x, 1);
  return emit_convolution_node(r->builder, &node);
}

// Strides ----------------------------------------------------------------------------------------

// The stride of a convolution that only looks at every so many pixels from the first, by the same
// step on each axis. For any other it is 1.
static int64_t skipping_stride(const ConvolutionNode *node) {
  const Geometry *geometry = &node->sizes.geometry;
  const int64_t stride = geometry->axes[0].stride;
  for (int32_t i = 0; i < geometry->rank; i++) {
    const AxisGeometry *axis = &geometry->axes[i];
    if (axis->size != 1 || axis->stride != stride || stride > axis->input || axis->before != 0 ||
        axis->output != parts_of(axis->input, stride)) {
      return 1;
    }
  }
  return stride;
}

static Value every_few_pixels(Builder *b, Value x, int64_t stride) {
  Window window = window_of_rank(value_rank(x) - 2);
  for (int32_t i = 0; i < window.rank; i++) window.axes[i].stride = stride;
  return op_pool(b, x, POOL_MAX, &window);
}

// The stride moves up through pointwise convolutions, as far as nothing else needs their inputs.
static Value subsampled(Rewriter *r, ConvolutionNode *node, int64_t stride, int32_t depth) {
  enum { MOST_DEPTH = 4 };
  Geometry *geometry = &node->sizes.geometry;
  ConvolutionNode source;
  if (depth < MOST_DEPTH && is_pointwise(&node->sizes) && can_absorb(r, node->value, node->x) &&
      read_convolution(node->x, &source)) {
    node->x = subsampled(r, &source, stride, depth + 1);
  } else {
    for (int32_t i = 0; i < geometry->rank; i++) {
      geometry->axes[i].stride *= stride;
      geometry->axes[i].output = parts_of(geometry->axes[i].output, stride);
    }
  }
  if (node->epilogue.params.has_residual) {
    node->epilogue.residual = every_few_pixels(r->builder, node->epilogue.residual, stride);
  }
  return emit_convolution_node(r->builder, node);
}

// What is known of a node that convolutions with a stride take as their input.
typedef struct {
  int64_t stride, uses; // Those with the latest stride that was seen.
  Value subsampled;
} Skipped;

static Skipped *find_skipped(Rewriter *r) {
  Skipped *all = BUILDER_NEW(r->builder, Skipped, r->original_count);
  for (int64_t id = 0; all != NULL && id < r->original_count; id++) {
    const Value value = {r->builder->graph->nodes.items[id], 0};
    ConvolutionNode node;
    if (use_count(r, value) == 0 || !read_convolution(value, &node) ||
        node.x.node->id >= r->original_count) {
      continue;
    }
    Skipped *skipped = &all[node.x.node->id];
    const int64_t stride = skipping_stride(&node);
    *skipped =
        (Skipped){.stride = stride, .uses = stride == skipped->stride ? skipped->uses + 1 : 1};
  }
  return all;
}

// If all that use a convolution skip the same pixels, as after each stage of a ResNet, it takes
// their stride.
static Value stride_first(Rewriter *r, ConvolutionNode *node) {
  const int64_t stride = skipping_stride(node);
  ConvolutionNode source;
  if (stride == 1 || node->x.node->id >= r->original_count || !read_convolution(node->x, &source)) {
    return node->value;
  }
  if (r->state == NULL) r->state = find_skipped(r);
  if (r->state == NULL) return node->value;
  Skipped *skipped = (Skipped *)r->state + node->x.node->id;
  if (skipped->stride != stride) return node->value;
  if (skipped->subsampled.node == NULL) {
    if (skipped->uses != use_count(r, node->x)) return node->value;
    skipped->subsampled = subsampled(r, &source, stride, 0);
  }
  node->x = skipped->subsampled;
  for (int32_t i = 0; i < node->sizes.geometry.rank; i++) {
    AxisGeometry *axis = &node->sizes.geometry.axes[i];
    axis->input = axis->output;
    axis->stride = 1;
  }
  return emit_convolution_node(r->builder, node);
}

Value skip_dropped_pixels(Rewriter *r, Value value) {
  if (made_by(value, &OP_POOL)) return average_first(r, value);
  ConvolutionNode node;
  return read_convolution(value, &node) ? stride_first(r, &node) : value;
}
