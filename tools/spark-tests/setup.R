# The jobs are too short to repay Java's second compiler.
withr::local_envvar(JAVA_TOOL_OPTIONS = "-XX:TieredStopAtLevel=1", .local_envir = teardown_env())
spark <- start_spark()
withr::defer(sparklyr::spark_disconnect(spark), teardown_env())
