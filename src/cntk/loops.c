#include "cntk/loops.h"

typedef struct {
  int32_t order, lowest; // Both are 0 until the vertex is reached.
  int32_t next_operand;
  bool is_pending, needs_itself;
} Visit;

// Tarjan's algorithm, with stacks of its own since a network can be deeper than C's.
typedef struct {
  Network *network;
  bool crosses_delays;
  Visit *visits;
  int32_t reached;
  Vertices path, pending;
} Search;

static Status fail_cycle(const Vertex *vertex, const char *problem) {
  Status status = fail(ERROR_FORMAT, "Node `%s` is in a cycle %s.", vertex->uid, problem);
  return status_fact(status, "node", vertex->uid);
}

static Status add_member(Network *network, Loop *loop, Vertex *vertex) {
  vertex->loop = loop;
  return VECTOR_PUSH(network->arena, &loop->members, vertex);
}

static Status add_loop(Search *search, Vertex *const *members, int64_t count) {
  if (!search->crosses_delays) {
    return fail_cycle(members[0], "that no PastValue or FutureValue delays");
  }
  Network *network = search->network;
  Loop *loop;
  TRY_ALLOC(loop = ARENA_NEW(network->arena, Loop, 1));
  TRY_ALLOC(loop->name = arena_format(network->arena, "%s/loop", members[0]->uid));
  for (int64_t i = 0; i < count; i++) {
    TRY(add_member(network, loop, members[i]));
    if (vertex_has_flag(members[i], IS_DELAY)) {
      loop->direction = (Direction)members[i]->primitive->variant;
    }
  }
  return VECTOR_PUSH(network->arena, &network->loops, loop);
}

static Status close_component(Search *search, const Vertex *root) {
  Vertices *pending = &search->pending;
  const int64_t end = pending->count;
  do {
    search->visits[pending->items[--pending->count]->id].is_pending = false;
  } while (pending->items[pending->count] != root);
  const int64_t count = end - pending->count;
  if (count == 1 && !search->visits[root->id].needs_itself) return OK;
  return add_loop(search, pending->items + pending->count, count);
}

static Status enter(Search *search, Vertex *vertex) {
  search->reached++;
  search->visits[vertex->id] = (Visit){search->reached, search->reached, .is_pending = true};
  TRY(VECTOR_PUSH(search->network->arena, &search->pending, vertex));
  return VECTOR_PUSH(search->network->arena, &search->path, vertex);
}

static void lower_to(Visit *visit, int32_t order) {
  if (order < visit->lowest) visit->lowest = order;
}

static Status advance(Search *search) {
  Vertex *vertex = search->path.items[search->path.count - 1];
  Visit *visit = &search->visits[vertex->id];
  if (visit->next_operand == vertex->operand_count) {
    search->path.count--;
    if (visit->lowest == visit->order) return close_component(search, vertex);
    lower_to(&search->visits[search->path.items[search->path.count - 1]->id], visit->lowest);
    return OK;
  }
  const int32_t index = visit->next_operand++;
  const bool is_delayed = index == 0 && vertex_has_flag(vertex, IS_DELAY);
  if (!vertex_reads(vertex, index) || (is_delayed && !search->crosses_delays)) return OK;
  Vertex *operand = vertex->operands[index];
  const Visit *other = &search->visits[operand->id];
  if (other->order == 0) return enter(search, operand);
  if (other->is_pending) lower_to(visit, other->order);
  if (operand == vertex) visit->needs_itself = true;
  return OK;
}

static Status search_components(Network *network, bool crosses_delays) {
  Search search = {.network = network, .crosses_delays = crosses_delays};
  TRY_ALLOC(search.visits = ARENA_NEW(network->arena, Visit, network->vertices.count));
  for (int64_t i = 0; i < network->vertices.count; i++) {
    if (search.visits[i].order == 0) TRY(enter(&search, network->vertices.items[i]));
    while (search.path.count > 0) TRY(advance(&search));
  }
  return OK;
}

static Status check_member(const Vertex *member) {
  if (member->axes != BATCH_AND_TIME || vertex_has_flag(member, SPANS_STEPS)) {
    return fail_cycle(member, "but does not work on a sequence step by step");
  }
  if (!vertex_has_flag(member, IS_DELAY)) return OK;
  if (member->primitive->variant != (int32_t)member->loop->direction) {
    return fail_cycle(member, "that holds both a PastValue and a FutureValue");
  }
  if (member->operand_count != 2 || member->operands[1]->loop == member->loop) {
    return fail_cycle(member, "but has no initial state from outside it");
  }
  return OK;
}

Status find_loops(Network *network) {
  TRY(search_components(network, false));
  TRY(search_components(network, true));
  for (int64_t i = 0; i < network->vertices.count; i++) {
    Vertex *vertex = network->vertices.items[i];
    // A call that runs in a loop gives all of its outputs there.
    if (vertex->kind == VERTEX_USER_OUTPUT && vertex->loop == NULL &&
        vertex->operands[0]->loop != NULL) {
      TRY(add_member(network, vertex->operands[0]->loop, vertex));
    }
    if (vertex->loop != NULL) TRY(check_member(vertex));
  }
  return OK;
}
