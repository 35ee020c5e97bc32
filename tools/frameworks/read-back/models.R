library(thaw)
setwd(commandArgs(trailingOnly = TRUE)[[1]])
set.seed(1)
x <- unname(as.matrix(read.table("x.txt")))
y <- matrix(rnorm(12), 6)

tune_and_write <- function(model, name) {
  tuned <- fit(model, x, y, learning_rate = 0.05, epochs = 3)
  stopifnot(max(abs(predict(tuned, x) - predict(model, x))) > 0.01)
  write_model(tuned, file.path("written", name))
  write.table(predict(tuned, x), paste0(name, ".txt"), row.names = FALSE, col.names = FALSE)
  tuned
}

models <- list(
  tune_and_write(read_model("keras2"), "keras2"),
  tune_and_write(read_model("keras3"), "keras3"),
  tune_and_write(read_model("table"), "table"),
  tune_and_write(read_model("frozen.pb", outputs = "y"), "frozen.pb"),
  tune_and_write(read_model("frozen.pb", outputs = "y"), "frozen.pbtxt"),
  tune_and_write(read_model("meta"), "model.meta")
)

register_converter("transposed", ~ MatMul(., Const), function(node, context) {
  kernel <- get_or_set_tensor(context, node$inputs[[2]], transpose = list(c(1, 2)))$weight
  graph_op("MatMul", node$inputs[[1]], kernel, transpose_b = TRUE)
})
register_converter("softer", ~ Tanh(.), function(node, context) tanh(node$inputs[[1]] / 2))
converted <- tune_and_write(read_model("frozen.pb", outputs = "y"), "converted.pb")
converted <- tune_and_write(read_model("keras3"), "converted")

store <- variable_store()
input <- graph_input("x", c(NA, 4))
kernel <- get_partitioned_variable(store, "w", shape = c(4, 2), partitioner = partition_fixed(2))
decay <- get_variable(store, "my decay", shape = 2)
hidden <- graph_op("MatMul", input, kernel)
running <- graph_scan(hidden, array(0, 2), function(state, row) {
  state <- graph_if(sum(row) > 0, function() state * decay + row, function() -state)
  list(state = state, output = state)
})
built <- tune_and_write(build_model(list(y = running$output + hidden)), "built")

parts <- sapply(c(models, list(built, built)), apply_model, list(x = input))
nested <- tune_and_write(build_model(list(y = graph_op("AddN", unname(parts)))), "nested")
