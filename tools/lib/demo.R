library(thaw)

# What a checkpoint holds.
checkpoint_reader(system.file("extdata", "checkpoint", package = "thaw"))

# A SavedModel that needs an operator which TensorFlow itself does not have.
path <- system.file("extdata", "scaled-tanh", package = "thaw")
unsupported_ops(read_model(path))

# An R function supplies it.
register_udf_deserialize_callback("ScaledTanh", function(inputs, name, state) {
  user_function(inputs, forward = function(x) state$alpha * tanh(state$beta * x))
})
model <- read_model(path)
model

predict(model, matrix(1:8 / 10, nrow = 2))
