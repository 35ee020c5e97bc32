# Deals a Spark data frame's rows into shards, which stay on the executors. Shards are a list of:
#
#   counts               the rows in each, which are never 0
#   run(which, context)  a list of what run_shard() gives for each of those, in increasing order
#
# A row's shard and its place there come from a hash of its values, of its number among the rows
# that equal it, and of a seed. So they depend neither on the frame's partitions and order, nor on
# how often Spark computes them.

# The most JSON in a shard, unless the user chooses the rounds. Spark and R each hold several times
# as much while they read it.
shard_bytes <- 2^25

# Gives the `lines` of a frame's rows, each with a `key`; and their `count` and `bytes`. The
# executors keep them until the caller returns.
local_keyed_rows <- function(frame, layout, caller = parent.frame()) {
  keyed <- select_sql(
    json_lines(numbered_frame(frame), layout), "line",
    "xxhash64(line, row_number() OVER (PARTITION BY xxhash64(line) ORDER BY line)) AS key"
  )
  lines <- rows_frame(local_kept_rows(keyed, caller), keyed)
  sizes <- select_sql(lines, "count(*) AS count", "coalesce(sum(octet_length(line)), 0) AS bytes")
  c(list(lines = lines), collect_rows(sizes))
}

local_kept_rows <- function(frame, caller) {
  rows <- kept_rows(frame)
  defer(function() jvm(rows, list("unpersist", FALSE)), caller)
  rows
}

# The `training` and `validation` parts of keyed rows. The seed has no say, so that a later fit on
# the same columns holds out the same rows.
split_keyed_rows <- function(keyed, share) {
  scale <- 2^30
  part <- function(comparison, share_of_part) {
    condition <- sprintf("pmod(key, %.0f) %s %.0f", scale, comparison, share * scale)
    list(lines = jvm(keyed$lines, list("where", condition)), bytes = keyed$bytes * share_of_part)
  }
  list(training = part(">=", 1 - share), validation = part("<", share))
}

count_rounds <- function(bytes, workers) max(ceiling(bytes / (workers * shard_bytes)), 1)

# At most `count` shards of keyed rows. `context` and `options` are for apply_to_partitions().
local_shards <- function(keyed, count, context, options, caller = parent.frame()) {
  dealt <- select_sql(keyed$lines, "line", sprintf("xxhash64(key, %d) AS place", draw_seeds(1)))
  place <- list(jvm(dealt, list("col", "place")))
  dealt <- jvm(
    dealt, list("repartition", as.integer(count), place), list("sortWithinPartitions", place)
  )
  packed <- pack_partitions(select_sql(dealt, "line"), "binary")
  rows <- local_kept_rows(packed, caller)
  found <- collect_rows(select_sql(rows_frame(rows, packed), "count", "spark_partition_id() AS id"))
  options[c("fetch_result_as_sdf", "partition_index_param")] <- list(FALSE, "index")
  list(counts = found$count, run = function(which, more) {
    chosen <- rows_frame(take_partitions(rows, found$id[which]), packed)
    apply_to_partitions(chosen, run_shard, c(context, more), options)
  })
}

# Spark does not read the other partitions, as it would for a filter. It takes a Scala function,
# which a set is.
take_partitions <- function(rows, ids) {
  set <- sparklyr::invoke_new(sparklyr::spark_connection(rows), "scala.collection.mutable.HashSet")
  for (id in as.integer(ids)) jvm(set, list("add", id))
  spark_static(rows, "rdd.PartitionPruningRDD", "create", rows, set)
}

# The distinct strings in a column, in the order that factor() gives them.
distinct_labels <- function(frame, column) {
  labels <- select_sql(numbered_frame(frame), paste(column$source, "AS label"))
  for (level in seq_len(column$depth)) labels <- select_sql(labels, "explode(label) AS label")
  sort(collect_rows(jvm(labels, "distinct"))$label)
}
