// Building and editing source graphs: the graph builder, callbacks and converters.

// callbacks.c
X(model_call_back, 5)
X(model_op_names, 1)

// converters.c
X(model_convert, 5)
X(pattern_size, 1)
X(model_updates, 1)

// edits.c
X(model_edit, 2)
X(model_swap_back, 2)

// fragment.c
X(fragment_open, 1)

// graph_value.c
X(graph_infer, 2)
X(op_is_known, 1)
X(graph_type, 1)

// native_function.c
X(native_infer_shapes, 3)

// registry.c
X(registry_list, 1)
X(registry_set, 3)

// sites.c
X(site_attrs, 2)
X(site_constant, 3)
X(model_constants, 2)
