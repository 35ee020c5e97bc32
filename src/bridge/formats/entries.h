// Reading and writing model files.

// cntk.c
X(cntk_open, 4)
X(cntk_write, 4)
X(cntk_operators, 0)

// extents.c
X(input_open, 1)
X(input_close, 1)
X(extents_read, 1)
X(extents_write, 2)

// extents_variables.c
X(extents_to_variable, 5)
X(variable_bytes, 2)

// files.c
X(files_hold, 1)
X(file_move, 2)
X(file_write, 2)
X(file_copy_permissions, 2)
X(lock_try, 1)
X(lock_release, 1)

// hdf5.c
X(hdf5_request, 4)

// keras_metadata.c
X(keras_metadata, 1)

// message_values.c
X(attr_messages, 2)
X(variable_message, 2)
X(tensor_message_reorder, 1)

// messages.c
X(message_open, 2)
X(message_close, 2)
X(message_text, 2)

// operators.c
X(tensorflow_operators, 0)

// tensorflow.c
X(tensorflow_identify, 1)
X(tensorflow_open, 6)
X(tensorflow_variable_uses, 3)

// zip.c
X(extents_crc32, 1)
X(extents_inflate, 2)
