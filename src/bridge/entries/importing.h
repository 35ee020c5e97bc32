// Opening models, and building and editing their graphs.

// callbacks.c
X(model_op_names, 1)
X(model_call_back, 5)

// converters.c
X(pattern_size, 1)
X(model_convert, 5)
X(model_updates, 1)

// edits.c
X(model_edit, 2)
X(model_swap_back, 2)

// fragment.c
X(fragment_open, 1)

// graph_value.c
X(graph_infer, 2)
X(graph_type, 1)
X(op_is_known, 1)

// native_function.c
X(native_infer_shapes, 3)

// registry.c
X(registry_list, 1)
X(registry_set, 3)

// sites.c
X(site_attrs, 2)
X(site_constant, 3)
X(model_constants, 2)

// tensorflow.c
X(tensorflow_identify, 1)
X(tensorflow_open, 6)
X(tensorflow_variable_uses, 3)

// keras_metadata.c
X(keras_metadata, 1)

// cntk.c
X(cntk_open, 4)
X(cntk_write, 4)
X(cntk_operators, 0)

// operators.c
X(tensorflow_operators, 0)
