// Running models.

// host.c
X(limits, 0)
X(live_blocks, 0)

// model.c
X(model_is_open, 1)
X(model_bind, 2)
X(model_run, 7)

// call_cache.c
X(call_run_cached, 3)
X(call_keep, 5)

// prepared_call.c
X(call_create, 1)
X(call_run, 3)
X(call_run_rows, 4)

// selection.c
X(selections_gather, 3)
X(selection_missing_rows, 2)
X(has_missing, 1)

// sequences.c
X(sequences_pad, 4)
X(sequences_split, 2)

// meaning.c
X(model_meanings, 3)

// scores.c
X(scores_to_classes, 3)
X(scores_by_class, 4)

// examples.c
X(example_features, 3)
X(examples_encode, 5)

// profile.c
X(profile_switch, 1)
X(profile_read, 0)
