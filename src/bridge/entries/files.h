// Checkpoints, files and TensorFlow's messages.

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

// files.c
X(files_hold, 1)
X(file_move, 2)
X(file_write, 2)
X(file_copy_permissions, 2)
X(lock_try, 1)
X(lock_release, 1)

// messages.c
X(message_open, 2)
X(message_close, 2)
X(message_text, 2)

// message_values.c
X(attr_messages, 2)
X(variable_message, 2)
X(tensor_message_reorder, 1)
