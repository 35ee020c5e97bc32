# Local SGD over shards (interop-spark-shards.R). Nothing here calls Spark. docs/spark.md has the
# method.
#
# A job is a list of:
#
#   model, objectives         as fit() has settled them
#   input_count               how many of the rows' columns are inputs, which come first
#   target, sample_weight     the names of the others, as spark_fit() takes them
#   trainable, batch_norm, batch_size, class_weight
#                             as fit() takes them

# Batch normalization and Adam suffer from smaller shares of a batch.
least_rows_for_worker <- 16

count_workers <- function(slots, batch_size, rows) {
  max(min(slots, min(batch_size, rows) %/% least_rows_for_worker), 1)
}

draw_seeds <- function(count) sample.int(.Machine$integer.max, count)

# The shards of each round of an epoch.
draw_rounds <- function(shard_count, workers) {
  rounds <- split(sample.int(shard_count), ceiling(seq_len(shard_count) / workers))
  unname(lapply(rounds, sort))
}

# Each worker's part of a batch, so that all take about as many steps as fit() would on their rows
# together. A loss that may be a sum needs whole batches to keep its size.
share_batch <- function(job, counts) {
  may_be_sum <- function(objective) {
    loss <- objective$loss
    is.null(loss) || is.list(loss) && loss$reduction %in% c("sum", "none")
  }
  is_shared <- !any(vapply(job$objectives, may_be_sum, NA))
  shares <- if (is_shared) counts / sum(counts) else rep(1, length(counts))
  pmax(round(job$batch_size * shares), 1)
}

# fit()'s `x`, `y` and `sample_weight`.
job_arguments <- function(job, rows) {
  inputs <- seq_len(job$input_count)
  others <- rows[-inputs]
  take <- function(names) {
    if (!is.null(names(names))) {
      lapply(as.list(names), take)
    } else if (length(names) > 0) {
      if (length(names) == 1) others[[names]] else others[names]
    }
  }
  list(x = rows[inputs], y = take(job$target), sample_weight = take(job$sample_weight))
}

job_examples <- function(job, rows) {
  given <- job_arguments(job, rows)
  new_examples(job$model, given$x, given$y, given$sample_weight, job_loss_node(job))
}

job_loss_node <- function(job) find_loss_node(job$model, NULL)

# fit() has already said which of `trainable` are frozen.
job_updates <- function(job) {
  has_node <- !is.null(job_loss_node(job))
  suppressMessages(plan_updates(job$model, job$trainable, has_node, job$batch_norm))
}

job_task <- function(job, updates, batch_size = job$batch_size) {
  new_task(job$model, job$objectives, updates$variables, batch_size, !is.null(job_loss_node(job)))
}

local_job_trainer <- function(job, rows, updates, batch_size, is_training, frame = parent.frame()) {
  task <- job_task(job, updates, batch_size)
  parts <- split_rows(nrow(rows), 0, if (is_training) job$class_weight)
  examples <- job_examples(job, rows)
  source <- local_sources(task, examples, parts, frame)$training
  local_trainer(task, source, if (is_training) updates, frame)
}

# State -------------------------------------------------------------------------------------------

# What training changes, in an order that every copy of the model has.
carried_variables <- function(model, updates, with_optimizer = TRUE) {
  optimizer <- if (with_optimizer) optimizer_variables(model$optimizer)
  unname(c(updates$variables, updates$moving, state_variables(model), optimizer))
}

# The variables' values as bytes. A bare clone has no regularizer or constraint to be sent with it.
pack_values <- function(variables) {
  bare <- function(variable) if (variable_has_value(variable)) .Call(c_variable_clone, variable)
  serialize(lapply(variables, bare), NULL)
}

unpack_values <- function(variables, bytes) {
  Map(variables, unserialize(bytes), f = function(variable, value) {
    if (!is.null(value)) assign_variable(variable, value)
  })
}

# Sets each variable to the mean of the workers' `packed` values, weighted by their rows.
average_values <- function(variables, packed, counts) {
  values <- lapply(packed, unserialize)
  for (i in seq_along(variables)) {
    copies <- lapply(values, `[[`, i)
    known <- which(!vapply(copies, is.null, NA))
    mean <- 0
    for (k in known) mean <- mean + as.array(copies[[k]]) * (counts[[k]] / sum(counts[known]))
    if (!is_float_dtype(variables[[i]]$dtype)) mean <- round(mean)
    if (length(known) > 0) assign_variable(variables[[i]], mean)
  }
}

# A mean of weights may break a constraint that each of them keeps, such as a norm of 1.
apply_constraints <- function(updates) {
  constraint <- updates$constraint
  if (!is.null(constraint)) {
    weights <- updates$variables[constraint$indices]
    values <- stats::setNames(lapply(weights, as.array), constraint$model$inputs$name)
    Map(assign_variable, weights, run_model(constraint$model, values))
  }
}

# Trainers ----------------------------------------------------------------------------------------

# Gives the fitted model. `rows` are a few of the job's. `parts` are from local_dealt_rows(), and
# may have validation data `in_session`. `control` has the rest of fit()'s arguments.
fit_shards <- function(job, rows, parts, epochs, control) {
  updates <- job_updates(job)
  metrics <- local_job_trainer(job, rows, updates, job$batch_size, is_training = FALSE)$metrics
  trainer <- averaging_trainer(job, updates, metrics, parts$training, parts$workers)
  validator <- if (!is.null(parts$validation)) {
    shard_validator(job, updates, metrics, parts$validation)
  } else if (!is.null(parts$in_session)) {
    task <- job_task(job, updates)
    stream <- local_reader_stream()
    source <- local_validation_source(task, parts$in_session, job_loss_node(job), stream)
    local_trainer(task, source)
  }
  hooks <- c(
    if (is.function(control$learning_rate)) new_epoch_rates(job$model, control$learning_rate),
    epoch_hooks(job$model, job$objectives, updates, control$patience, control$on_epoch)
  )
  history <- run_epochs(trainer, validator, hooks, epochs, shuffle = TRUE, control$verbose)
  as_fitted(job$model, job$objectives, history)
}

averaging_trainer <- function(job, updates, metrics, shards, workers) {
  variables <- carried_variables(job$model, updates)
  run <- function(trainer, shuffle, on_progress) {
    sums <- done <- 0
    for (round in draw_rounds(length(shards$counts), workers)) {
      counts <- shards$counts[round]
      results <- run_shards(shards, round, list(
        values = pack_values(variables), rate = job$model$optimizer$rate, is_training = TRUE,
        batch_sizes = share_batch(job, counts), seeds = draw_seeds(length(round))
      ))
      average_values(variables, lapply(results, `[[`, "values"), counts)
      apply_constraints(updates)
      sums <- sums + total_sums(results)
      if (!is.finite(sums[[2]])) break
      on_progress(diff(ceiling((done + c(0, sum(counts))) / job$batch_size)), sums)
      done <- done + sum(counts)
    }
    sums
  }
  list(run = run, metrics = metrics, count = sum(shards$counts), batch_size = job$batch_size)
}

shard_validator <- function(job, updates, metrics, shards) {
  variables <- carried_variables(job$model, updates, with_optimizer = FALSE)
  count <- length(shards$counts)
  list(metrics = metrics, run = function(...) {
    total_sums(run_shards(shards, seq_len(count), list(
      values = pack_values(variables), rate = job$model$optimizer$rate, is_training = FALSE,
      batch_sizes = rep(job$batch_size, count), seeds = draw_seeds(count)
    )))
  })
}

run_shards <- function(shards, which, context) {
  results <- shards$run(which, context)
  for (result in results) if (inherits(result, "error")) rlang::cnd_signal(result)
  results
}

total_sums <- function(results) Reduce(`+`, lapply(results, `[[`, "sums"))

# In a task ---------------------------------------------------------------------------------------

# One pass over the shard that has this `index` in its round, from 0. The result depends only on the
# arguments, so a task that is run again gives the same.
run_shard <- function(partition, context, index) {
  list(run_task(partition, context, function(job, rows) {
    is_training <- context$is_training
    job$model$optimizer$rate <- context$rate
    updates <- job_updates(job)
    variables <- carried_variables(job$model, updates, with_optimizer = is_training)
    unpack_values(variables, context$values)
    set.seed(context$seeds[[index + 1]])
    trainer <- local_job_trainer(job, rows, updates, context$batch_sizes[[index + 1]], is_training)
    sums <- with_input_names(job$model, sum_batches(trainer, shuffle = is_training))
    list(sums = sums, values = if (is_training) pack_values(variables))
  }))
}
