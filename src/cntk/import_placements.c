#include "cntk/import_placements.h"

typedef struct {
  const Emitter *main;
  Node *origin;
  Node **placements; // By vertex.
  Vertices unwired;
} Placer;

// The operand whose cells the vertex keeps in place, or NULL if it has none or moves them.
static Vertex *same_cells(const Vertex *vertex) {
  if (vertex_has_flag(vertex, MOVES_CELLS | IS_DELAY)) return NULL;
  Vertex *widest = NULL;
  for (int32_t i = 0; i < vertex->operand_count; i++) {
    Vertex *operand = vertex->operands[i];
    if (vertex_reads(vertex, i) && (widest == NULL || operand->axes > widest->axes)) {
      widest = operand;
    }
  }
  return widest;
}

static Status find_placement(Placer *placer, Vertex *vertex, Node **placement) {
  Vertex *end = vertex;
  while (placer->placements[end->id] == NULL && same_cells(end) != NULL) end = same_cells(end);
  Node **found = &placer->placements[end->id];
  if (*found == NULL && vertex_has_flag(end, MOVES_CELLS)) {
    TRY(emit_primitive(placer->main, end, PLACEMENT_OUTPUT, end->operand_count, found));
    wire_operands(placer->main, end, *found);
    TRY(VECTOR_PUSH(placer->main->network->arena, &placer->unwired, end));
  } else if (*found == NULL) {
    *found = placer->origin;
  }
  for (; vertex != end; vertex = same_cells(vertex)) placer->placements[vertex->id] = *found;
  *placement = *found;
  return OK;
}

static Status wire_placements(Placer *placer, const Vertex *vertex, Node *node) {
  Value *placements = node->inputs + node->input_count - vertex->operand_count;
  for (int32_t i = 0; i < vertex->operand_count; i++) {
    TRY(find_placement(placer, vertex->operands[i], &placements[i].node));
  }
  return OK;
}

Status import_placements(const Emitter *main) {
  const Vertices *vertices = &main->network->vertices;
  Placer placer = {.main = main};
  TRY_ALLOC(placer.placements = ARENA_NEW(main->network->arena, Node *, vertices->count));
  TRY(emit_node(main, &(SourceSpec){"/origin", .translator = &CNTK_ORIGIN}, &placer.origin));
  for (int64_t i = 0; i < vertices->count; i++) {
    const Vertex *vertex = vertices->items[i];
    Node *node = main->nodes[i];
    if (node == NULL || node->translator != &CNTK_PRIMITIVE) continue;
    if (node->input_count > vertex->operand_count * INPUTS_PER_OPERAND) {
      TRY(wire_placements(&placer, vertex, node));
    }
  }
  for (int64_t i = 0; i < placer.unwired.count; i++) {
    const Vertex *vertex = placer.unwired.items[i];
    TRY(wire_placements(&placer, vertex, placer.placements[vertex->id]));
  }
  return OK;
}
