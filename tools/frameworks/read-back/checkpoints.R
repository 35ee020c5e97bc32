library(thaw)
setwd(commandArgs(trailingOnly = TRUE)[[1]])

store <- variable_store("original/dtypes")
write_checkpoint(store, "copied/dtypes")
write_checkpoint(store, "sharded/dtypes", shards = 4)
write_checkpoint(unserialize(serialize(store, NULL)), "decoded/dtypes")
write_checkpoint(read_checkpoint("original/dtypes", int64 = "character"), "through-r/dtypes",
                 dtypes = variable_dtypes(store))
write_checkpoint(variable_store("original/v1"), "upgraded/v1")

counting <- matrix(seq_len(9000 * 3) %% 100, 9000, 3, byrow = TRUE)
store <- variable_store(initializer = counting)
for (dtype in c("float32", "float64", "bfloat16", "int8", "int32", "int64", "complex64")) {
  get_partitioned_variable(store, dtype, dtype, partitioner = partition_fixed(130))
}
columns <- get_partitioned_variable(store, "columns", partitioner = partition_fixed(2, axis = 2))
words <- get_partitioned_variable(store, "words", "string", initializer = letters[1:5],
                                  partitioner = partition_fixed(2))
write_checkpoint(store, "slices/model", shards = 3)

many <- as.list(seq_len(20000))
names(many) <- sprintf("a/name/that/is/long/enough/to/fill/blocks/%d/kernel", seq_along(many))
write_checkpoint(many, "many/model")

store <- variable_store("managed")
assign_variable(get_variable(store, "layer/kernel/.ATTRIBUTES/VARIABLE_VALUE"), diag(2))
write_checkpoint(store, "managed/ckpt-2")
write_checkpoint(store, 'managed/r\u00e9vis\u00e9 "3"')
