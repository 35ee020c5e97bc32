// Variables, their stores, and checkpoints.

// checkpoint.c
X(checkpoint_open, 2)
X(checkpoint_close, 1)
X(checkpoint_shards, 1)
X(checkpoint_list, 1)
X(checkpoint_has, 2)
X(checkpoint_read, 3)

// checkpoint_files.c
X(checkpoint_write, 5)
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
X(variable_take_role, 1)
X(variable_clone, 1)

// variable_values.c
X(variable_read, 2)
X(variable_assign, 2)
X(natural_dtype, 1)
X(dtype_size, 1)
X(variable_has_value, 1)
X(variables_list, 1)
X(variables_restore, 4)
