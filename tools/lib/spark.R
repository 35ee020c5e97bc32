# Run by tools/test-spark. Spark's master and workers live in the driver's process, and go with it.
# Their status pages cannot be turned off, and listen on SPARK_LOCAL_IP.
library(thaw)

start_spark <- function() {
  config <- list(
    spark.driver.host = "127.0.0.1", spark.driver.bindAddress = "127.0.0.1",
    spark.ui.enabled = "false", spark.scheduler.minRegisteredResourcesRatio = "1",
    spark.cores.max = "2", spark.scheduler.maxRegisteredResourcesWaitingTime = "300s",
    spark.r.command = file.path(R.home("bin"), "Rscript"),
    spark.r.libpaths = paste(.libPaths(), collapse = ","),
    sparklyr.gateway.address = "127.0.0.1", sparklyr.worker.gateway.address = "127.0.0.1",
    sparklyr.gateway.routing = FALSE, sparklyr.connect.enablehivesupport = FALSE,
    sparklyr.connect.timeout = 300, sparklyr.apply.packages = FALSE
  )
  sparklyr::spark_connect("local-cluster[2,1,1024]", config = config)
}

spread <- function(spark, frame, name) {
  frame <- cbind(id = seq_len(nrow(frame)), frame)
  sparklyr::sdf_copy_to(spark, frame, name, repartition = 2)
}

gather <- function(data) {
  frame <- as.data.frame(sparklyr::collect(data))
  frame[order(frame$id), ]
}

report <- function(what, holds) {
  cat(what, ": ", if (isTRUE(holds)) "passed" else "FAILED", "\n", sep = "")
  isTRUE(holds)
}

is_near <- function(columns, expected) {
  all.equal(unlist(columns, use.names = FALSE), as.vector(expected), tolerance = 1e-6)
}

example_model <- function(name, ...) read_model(system.file("extdata", name, package = "thaw"), ...)

check_named_inputs <- function(spark) {
  model <- example_model("mtcars")
  cars <- data.frame(wt = c(NA, seq(1.5, 5.5, length.out = 49)), hp = 5 * (11:60))
  scored <- gather(spark_predict(model, spread(spark, cars, "cars"), batch_size = 16))
  report("batches, and a row with NA", is_near(scored$pred, predict(model, cars)))
}

check_matrix_input <- function(spark) {
  model <- example_model("iris.pb", classes = levels(iris$Species))
  assign_variable(get_variable(model_variables(model), "logits/bias"), c(0, 0, 3))
  flowers <- stats::setNames(iris[5 * (1:30), 1:4], c("a", "b", "c", "d"))
  data <- spread(spark, flowers, "flowers")
  scored <- gather(spark_predict(model, data, names(flowers)))
  scores <- scored[paste0("pred_", levels(iris$Species))]
  classes <- as.character(predict(model, flowers, type = "class"))
  c(
    report("changed weights", is_near(scores, predict(model, flowers))),
    report("classes", identical(scored$pred_class, classes))
  )
}

# An executor starts R in its own folder, whose name is the executor's number.
check_executors <- function(spark) {
  x <- graph_input("id", NA)
  executor <- user_function(x, function(x) 0 * x + as.double(basename(getwd())))
  model <- build_model(list(executor = executor))
  dir.create("-1", showWarnings = FALSE) # For the trial in this process.
  old <- setwd("-1")
  on.exit(setwd(old))
  scored <- gather(spark_predict(model, spread(spark, data.frame(x = 1:10), "places")))
  report("a user function on both executors", setequal(scored$pred, 0:1))
}

main <- function() {
  spark <- start_spark()
  on.exit(sparklyr::spark_disconnect(spark))
  cat("Spark", format(sparklyr::spark_version(spark)), "\n")
  all(check_named_inputs(spark), check_matrix_input(spark), check_executors(spark))
}

quit(status = !main())
