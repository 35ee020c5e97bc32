#include "lowering/signature.h"

enum { LONGEST_WORD = 47 };

typedef struct {
  char text[LONGEST_WORD + 1];
} Word;

typedef struct {
  Word name, type, fallback, size;
} Group;

// Reads the word that follows `lead`, if that comes next.
static Word read_word(const char **text, char lead) {
  Word word = {""};
  if (lead != '\0' && **text != lead) return word;
  *text += lead != '\0';
  const size_t length = strcspn(*text, " :=*");
  memcpy(word.text, *text, length < LONGEST_WORD ? length : LONGEST_WORD);
  *text += length;
  return word;
}

static bool read_group(const char **text, Group *group) {
  *text += **text == ' ';
  if (**text == '\0') return false;
  group->name = read_word(text, '\0');
  group->type = read_word(text, ':');
  group->fallback = read_word(text, '=');
  group->size = read_word(text, '*');
  return true;
}

static const char *signature_of(const Node *node) {
  return node->translator->outputs != NULL ? node->translator->outputs : "output";
}

bool signature_is_one_group(const Node *node) {
  return strchr(signature_of(node), ' ') == NULL;
}

static int64_t group_size(const Node *node, const Group *group) {
  const Attr *types = node_find_attr(node, group->type.text);
  if (types != NULL && types->is_list) return types->count;
  if (group->size.text[0] == '\0') return 1;
  const Attr *size = node_single_attr(node, group->size.text, ATTR_INT);
  if (size == NULL || size->ints[0] < 0) return 0;
  return size->ints[0] < MAX_NODE_OUTPUTS ? size->ints[0] : MAX_NODE_OUTPUTS;
}

int32_t signature_find_group(const Node *node, Span name) {
  const char *text = signature_of(node);
  Group group;
  for (int64_t first = 0; first < MAX_NODE_OUTPUTS && read_group(&text, &group);) {
    if (bytes_equal(bytes_of(group.name.text), name)) return (int32_t)first;
    first += group_size(node, &group);
  }
  return NOT_FOUND;
}

static DType dtype_named(const Translation *t, const char *word) {
  if (text_equal(word, "list")) return DTYPE_LIST;
  if (dtype_from_name(word) != DTYPE_UNKNOWN) return dtype_from_name(word);
  const int32_t input = word[0] == '@' ? word[1] - '0' : 0;
  return input < t->input_count ? value_dtype(t->inputs[input]) : DTYPE_UNKNOWN;
}

static DType group_dtype(const Translation *t, const Group *group, int64_t index) {
  const Attr *attr = node_find_attr(t->node, group->type.text);
  if (attr == NULL || attr->count == 0) {
    return dtype_named(t,
                       group->fallback.text[0] != '\0' ? group->fallback.text : group->type.text);
  }
  if (!attr->is_list) index = 0;
  if (attr->kind == ATTR_STRING) return dtype_from_name((const char *)attr->strings[index].data);
  return attr->kind == ATTR_DTYPE ? attr->dtypes[index] : DTYPE_UNKNOWN;
}

const Tensor *signature_infer(Translation *t, int32_t *count) {
  Arena *arena = &t->builder->graph->module->arena;
  VECTOR(Tensor) outputs = {0};
  const char *text = signature_of(t->node);
  for (Group group; read_group(&text, &group);) {
    for (int64_t i = 0, size = group_size(t->node, &group); i < size; i++) {
      const Tensor output = tensor_description(group_dtype(t, &group, i), &UNKNOWN_SHAPE);
      builder_check(t->builder, VECTOR_PUSH(arena, &outputs, output));
    }
  }
  *count = (int32_t)outputs.count;
  return outputs.items;
}
