// Prepared calls, and the encoding of their inputs and outputs.

// call_cache.c
X(call_run_cached, 3)
X(call_keep, 5)

// examples.c
X(example_features, 3)
X(examples_encode, 5)

// images.c
X(images_read, 3)

// prepared_call.c
X(call_create, 1)
X(call_run, 3)
X(call_run_rows, 4)

// scores.c
X(scores_to_classes, 3)
X(scores_by_class, 4)

// selection.c
X(selections_gather, 3)
X(selection_missing_rows, 2)
X(has_missing, 1)

// sequences.c
X(sequences_pad, 4)
X(sequences_split, 2)
