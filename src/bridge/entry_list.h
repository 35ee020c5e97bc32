// Every entry point and its number of arguments, by file. Included once for each meaning of X.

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
X(native_describe, 3)

// registry.c
X(registry_list, 1)
X(registry_set, 3)

// sites.c
X(site_attrs, 2)
X(site_constant, 3)
X(model_constants, 2)

// host.c
X(limits, 0)
X(live_blocks, 0)

// checkpoint.c
X(checkpoint_open, 2)
X(checkpoint_close, 1)
X(checkpoint_shards, 1)
X(checkpoint_list, 1)
X(checkpoint_has, 2)
X(checkpoint_read, 3)

// checkpoint_files.c
X(checkpoint_write, 5)
X(files_hold, 1)
X(file_move, 2)
X(file_write, 2)
X(checkpoint_state, 1)
X(checkpoint_objects, 1)

// store.c
X(store_create, 0)
X(store_add, 4)
X(store_replace, 3)
X(store_load, 2)
X(store_find, 2)
X(store_variables, 1)
X(store_aliases, 1)
X(store_drop, 2)
X(store_rename, 3)

// variable.c
X(variable_create, 3)
X(variable_join, 4)
X(variable_clone, 1)

// variable_values.c
X(variable_read, 2)
X(variable_assign, 2)
X(natural_dtype, 1)
X(dtype_size, 1)
X(variable_has_value, 1)
X(variables_list, 1)
X(variables_restore, 4)
X(shut_down, 0)
X(forget_crash_handlers, 0)

// messages.c
X(message_open, 2)
X(message_close, 2)
X(message_text, 2)

// message_values.c
X(attr_messages, 2)
X(variable_message, 2)
X(tensor_message_reorder, 1)

// model.c
X(model_is_open, 1)
X(model_bind, 2)
X(model_run, 7)

// model_outline.c
X(model_outline, 4)

// model_survey.c
X(model_has_values, 2)
X(model_node_names, 1)
X(model_describe, 3)
X(model_reachable, 4)

// tensorflow.c
X(tensorflow_identify, 1)
X(tensorflow_open, 5)

// shortcut.c
X(shortcut_create, 5)
X(shortcut_take, 2)

// profile.c
X(profile_switch, 1)
X(profile_read, 0)

// operators.c
X(tensorflow_operators, 0)

// cntk.c
X(cntk_open, 4)
X(cntk_write, 4)
X(cntk_operators, 0)
// examples.c
X(example_features, 3)
X(examples_encode, 5)
// gradients.c
X(model_gradients, 6)

// trainer.c
X(trainer_create, 3)
X(trainer_run, 2)
X(trainer_close, 1)
