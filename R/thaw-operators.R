#' The operators that thaw can run
#'
#' Lists every operator by the name that its framework gives it. To learn what one model lacks, use
#' [unsupported_ops()].
#'
#' @returns A data frame of three sorted character columns: `framework`, `family` and `op`.
#'   Families are only an aid to reading, and may change between releases.
#' @examples
#' ops <- supported_ops()
#' table(ops$framework)
#' ops$op[ops$family == "activations"]
#' @export
supported_ops <- function() {
  ops <- data.frame(framework = "TensorFlow", .Call(c_tensorflow_operators))
  cntk <- stats::na.omit(.Call(c_cntk_operators))
  ops <- rbind(ops, data.frame(framework = "CNTK", family = "primitives", op = c(cntk)))
  ops$family <- chartr("_", " ", ops$family)
  ops <- ops[order(ops$framework, ops$family, ops$op, method = "radix"), ]
  rownames(ops) <- NULL
  ops
}
