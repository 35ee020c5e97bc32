# Spark's master and workers live in the driver's process, and go with it. Their status pages cannot
# be turned off, and listen on SPARK_LOCAL_IP. The long timeouts are for a busy machine.
start_spark <- function() {
  Sys.setenv(SPARK_LOCAL_IP = "127.0.0.1", SPARK_LOCAL_HOSTNAME = "127.0.0.1")
  withr::local_dir(tempdir())
  sparklyr::spark_connect("local-cluster[2,1,1024]", config = list(
    spark.driver.host = "127.0.0.1", spark.driver.bindAddress = "127.0.0.1",
    spark.ui.enabled = "false", spark.scheduler.minRegisteredResourcesRatio = "1",
    spark.cores.max = "2", spark.scheduler.maxRegisteredResourcesWaitingTime = "300s",
    spark.network.timeout = "900s", spark.executor.heartbeatInterval = "60s",
    spark.worker.timeout = "900", spark.sql.shuffle.partitions = "4",
    spark.r.command = file.path(R.home("bin"), "Rscript"),
    spark.r.libpaths = paste(.libPaths(), collapse = ","),
    sparklyr.gateway.address = "127.0.0.1", sparklyr.worker.gateway.address = "127.0.0.1",
    sparklyr.gateway.routing = FALSE, sparklyr.connect.enablehivesupport = FALSE,
    sparklyr.connect.timeout = 120, sparklyr.apply.packages = FALSE
  ))
}

spark_query <- function(spark, ...) {
  sparklyr::sdf_register(sparklyr::invoke(sparklyr::spark_session(spark), "sql", paste(...)))
}

# The rows in the order of their `id`.
gather <- function(data) {
  frame <- as.data.frame(sparklyr::collect(data))
  frame[order(frame$id), ]
}

example_model <- function(name, ...) read_model(system.file("extdata", name, package = "thaw"), ...)

# The value `x`, through an R function that calls `act()` in the first task to reach it after the
# file `flag` is made. Only an executor's folder holds Spark's copy of a model.
tripwire <- function(x, flag, act) {
  environment(act) <- baseenv()
  forward <- function(x) {
    if (length(dir(pattern = "^thaw-model-")) > 0 && suppressWarnings(file.remove(flag))) act()
    x
  }
  backward <- function(gradient, ...) gradient
  own <- list2env(list(flag = flag, act = act), parent = baseenv())
  environment(forward) <- environment(backward) <- own
  user_function(x, forward, backward)
}

# Ends the executor that runs this R process, with all that it keeps.
lose_executor <- function() {
  tools::pskill(ps::ps_ppid(), tools::SIGKILL)
  quit(status = 1)
}
