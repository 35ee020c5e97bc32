# How a load and a first run grow with a graph's nodes. It prints the processor seconds for two
# sizes, and their ratio, which should be about ten.
#
# Usage: Rscript bench/scaling.R [NODES [PATTERN]]    (the smaller size; by default 20,000)

library(thaw)

node <- function(name, op, inputs = "", attrs = "") {
  sprintf("node { name: '%s' op: '%s' input: [%s] %s }", name, op, inputs, attrs)
}
quoted <- function(...) paste0("'", paste(..., sep = "', '"), "'")
all_of <- function(names) paste(quoted(names), collapse = ", ")
numbered <- function(stem, count) paste0(stem, seq_len(count))
after <- function(first, names) c(first, utils::head(names, -1))

float_type <- "attr { key: 'dtype' value { type: DT_FLOAT } }"
shaped <- function(...) paste0("dim { size: ", c(...), " }", collapse = " ")
literal <- function(name, ...) {
  node(name, "Const", attrs = paste("attr { key: 'value' value { tensor {", ..., "} } }"))
}
constant <- function(name, ...) {
  literal(name, "dtype: DT_FLOAT float_val: 0.5 tensor_shape {", shaped(...), "}")
}
ending_at <- function(names) node("y", "Identity", quoted(names[[length(names)]]))

# Each gives about `count` nodes that lead from `x` to `y`.
graphs <- list(
  chain = function(count) {
    names <- numbered("n", count)
    c(node(names, "Tanh", quoted(after("x", names))), ending_at(names))
  },
  wide = function(count) {
    names <- numbered("n", count)
    c(node(names, "Tanh", quoted("x")), node("y", "AddN", all_of(names)))
  },
  # The built-in converters claim these layers' weights.
  layers = function(count) {
    part <- function(stem) numbered(stem, count / 5)
    c(
      constant(part("kernel"), 2, 2), constant(part("bias"), 2),
      node(part("product"), "MatMul", quoted(after("x", part("out")), part("kernel"))),
      node(part("sum"), "BiasAdd", quoted(part("product"), part("bias"))),
      node(part("out"), "Tanh", quoted(part("sum"))), ending_at(part("out"))
    )
  },
  converted = function(count) {
    register_converter("negation", ~ Neg(.), function(node, context) node$inputs[[1]] * -1)
    names <- numbered("n", count)
    c(node(names, c(rep("Tanh", 199), "Neg"), quoted(after("x", names))), ending_at(names))
  },
  branches = function(count) {
    part <- function(stem) numbered(stem, count / 4)
    c(
      node("choice", "RandomUniform", quoted("none"), float_type),
      literal("none", "dtype: DT_INT32 tensor_shape {", shaped(0), "}"),
      node("chosen", "Cast", quoted("choice"), "attr { key: 'DstT' value { type: DT_BOOL } }"),
      node(part("switch"), "Switch", quoted(after("x", part("merge")), "chosen")),
      node(part("no"), "Tanh", quoted(part("switch"))),
      node(part("yes"), "Sin", quoted(paste0(part("switch"), ":1"))),
      node(part("merge"), "Merge", quoted(part("no"), part("yes"))), ending_at(part("merge"))
    )
  },
  # TensorFlow 1 loops of one step each.
  frames = function(count) {
    part <- function(stem) numbered(stem, count / 12)
    frame <- sprintf("attr { key: 'frame_name' value { s: '%s' } }", part("frame"))
    carry <- function(stem, start, op) {
      own <- function(role) part(paste0(stem, role))
      c(
        node(own("enter"), "Enter", quoted(start), frame),
        node(own("merge"), "Merge", quoted(own("enter"), own("next"))),
        node(own("switch"), "Switch", quoted(own("merge"), part("go"))),
        node(own("step"), op, quoted(paste0(own("switch"), ":1"))),
        node(own("next"), "NextIteration", quoted(own("step")))
      )
    }
    c(
      literal("true", "dtype: DT_BOOL bool_val: true"),
      carry("flag_", "true", "LogicalNot"), carry("x_", after("x", part("exit")), "Tanh"),
      node(part("go"), "LoopCond", quoted(part("flag_merge"))),
      node(part("exit"), "Exit", quoted(part("x_switch"))), ending_at(part("exit"))
    )
  }
)

measure <- function(graph, count) {
  shape <- paste("attr { key: 'shape' value { shape {", shaped(-1, 2), "} } }")
  input <- node("x", "Placeholder", attrs = paste(float_type, shape))
  bytes <- charToRaw(paste(c(input, graph(count)), collapse = "\n"))
  seconds <- function(work) sum(system.time(work)[c("user.self", "sys.self")])
  model <- NULL
  load <- seconds(model <- read_model(bytes))
  c(load = load, run = seconds(run_model(model, list(x = diag(2)), "y")))
}

arguments <- commandArgs(trailingOnly = TRUE)
count <- if (length(arguments) > 0) as.numeric(arguments[[1]]) else 20000
for (name in grep(c(arguments[-1], "")[[1]], names(graphs), value = TRUE)) {
  small <- measure(graphs[[name]], count)
  large <- measure(graphs[[name]], 10 * count)
  figures <- sprintf("%7.3f %7.3f %5.1f", small, large, large / small)
  writeLines(sprintf("%-10s %-5s %s", name, names(small), figures))
}
