// Variables and their stores.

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
X(shut_down, 0)
X(forget_crash_handlers, 0)
