// Native models: running one once, and what its graph says without a run.

// meaning.c
X(model_meanings, 3)

// model.c
X(model_is_open, 1)
X(model_bind, 2)
X(model_run, 7)

// model_inference.c
X(model_has_values, 2)
X(model_node_names, 1)
X(model_infer_shapes, 3)
X(model_reachable, 4)

// model_outline.c
X(model_outline, 4)

// model_rows.c
X(model_rows, 6)

// profile.c
X(profile_switch, 1)
X(profile_read, 0)
