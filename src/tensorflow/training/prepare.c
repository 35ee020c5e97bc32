#include "tensorflow/training/prepare.h"

#include "tensorflow/training/batch_norm.h"
#include "tensorflow/training/custom_gradients.h"
#include "tensorflow/training/switches.h"
#include "tensorflow/training/trained_calls.h"

static Status prepare_structure(Arena *scratch, Source *source) {
  FlatGraph graph = {.arena = scratch};
  Normalizations found = {0};
  TRY(flat_graph_build(source, NULL, &graph));
  TRY(find_normalizations(&graph, &found));
  TRY(prepare_batch_norm(source, &graph, &found));
  return prepare_switches(source, &graph, &found);
}

Status prepare_training(const Container *container, const SavedObjects *objects, Source *source,
                        TrainingFacts *facts) {
  TRY(prepare_custom_gradients(container, objects, source));
  TRY(prepare_trained_calls(objects, source, facts));
  return prepare_structure(objects->arena, source);
}

Status prepare_built_graph(Arena *scratch, Source *source) {
  for (int64_t id = 0; id < source->main->nodes.count; id++) {
    if (may_be_switch(source->main->nodes.items[id])) return prepare_structure(scratch, source);
  }
  return OK;
}
