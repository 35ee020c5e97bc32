# Times what an R user has today: TensorFlow through reticulate, R arrays in and out.
#
# Usage: RETICULATE_PYTHON=<python with tensorflow> Rscript r_tensorflow.R MODELS THREADS [NAME ...]

here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[[1]]))
timing <- new.env()
source(file.path(here, "timing.R"), local = timing)

Sys.setenv(TF_CPP_MIN_LOG_LEVEL = "3")
tf <- reticulate::import("tensorflow")
np <- reticulate::import("numpy")
tf$config$threading$set_intra_op_parallelism_threads(timing$threads)
tf$config$threading$set_inter_op_parallelism_threads(timing$threads)

time_model <- function(name) {
  model <- tf$saved_model$load(file.path(timing$root, name))
  serve <- model$signatures["serving_default"]
  for (batch in timing$batches(name)) {
    x <- np$load(timing$array_file(name, "x", batch))
    dtype <- if (is.integer(x)) tf$int32 else tf$float32
    work <- function() serve(x = tf$constant(x, dtype))$y$numpy()
    timing$report(paste0(name, "@", batch), "r-tensorflow", work)
  }
}

time_checkpoint <- function(name) {
  read <- function(values) {
    reader <- tf$train$load_checkpoint(file.path(timing$root, name, "model.ckpt"))
    shapes <- reader$get_variable_to_shape_map()
    if (values) lapply(names(shapes), reader$get_tensor) else shapes
  }
  timing$report(paste0(name, "@list"), "r-tensorflow", function() read(FALSE))
  timing$report(paste0(name, "@read"), "r-tensorflow", function() read(TRUE))
}

timing$time_all(time_model, time_checkpoint)
