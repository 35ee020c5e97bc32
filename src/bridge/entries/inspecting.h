// What a model's graph says without a run.

// model_inference.c
X(model_has_values, 2)
X(model_node_names, 1)
X(model_infer_shapes, 3)
X(model_reachable, 4)

// host.c
X(live_bytes, 0)

// model_rows.c
X(model_rows, 5)

// model_outline.c
X(model_outline, 4)
