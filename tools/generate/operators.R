# Prints docs/operators.md from the installed thaw, for tools/generate/operators.

introduction <- "# Operators

<!-- Written by tools/generate/operators. -->

`supported_ops()` gives this list as a data frame, and `unsupported_ops(model)` names what one model
lacks. An operator that is not here can be supplied with `register_udf_deserialize_callback()`.

An attribute is honoured, or refused by name. These differences from TensorFlow are by design:

- Random operators follow `set.seed()`, whatever their `seed` attributes say. The `Stateless` ones
  give TensorFlow's own numbers.
- A vector from `SelfAdjointEigV2` or `Svd` may have the other sign or phase. Its largest element
  (for `Svd`, that of the right vector) is real and positive, whichever LAPACK R uses.
- `MaxPool3D` carries NaN through. What TensorFlow gives for it depends on whether it uses oneDNN.
- Summary operators write nothing, and a summary's own bytes cannot be fetched.
- `BatchFunction` calls its function on the rows that it is given, and never pads them.
- A JPEG whose data are corrupt is refused, where TensorFlow makes pixels up. With
  `try_recover_truncated`, or an `acceptable_fraction` below 1, it gives TensorFlow's pixels.
  Those of a progressive JPEG that lacks most of its scans may differ slightly.
- A GIF is refused.
- Some dtypes and shapes that TensorFlow has no kernel for are accepted."

family_row <- function(ops) {
  paste0("| ", ops$family[[1]], " | ", toString(paste0("`", ops$op, "`")), " |")
}

framework_section <- function(ops) {
  c(
    "", paste("##", ops$framework[[1]]), "", paste(nrow(ops), "operators."), "",
    "| family | operators |", "| --- | --- |",
    vapply(split(ops, factor(ops$family, unique(ops$family))), family_row, "")
  )
}

ops <- thaw::supported_ops()
writeLines(c(introduction, unlist(lapply(rev(split(ops, ops$framework)), framework_section))))
