# A product that is large enough for every thread to have a share.
threaded_model <- function() {
  x <- graph_input("x", c(NA, 300))
  build_model(list(y = graph_op("MatMul", x, x)))
}

# In a process of its own, since callr and parallel each want to be the one that waits for children.
test_that("forked workers run a model after the parent has used threads", {
  skip_on_os("windows")
  skip_on_cran()
  skip_if_not_installed("callr")
  found <- callr::r(args = list(threaded_model()), function(model) {
    options(thaw.threads = 2)
    run <- function(scale) thaw::run_model(model, list(x = diag(scale, 300)))$y
    c(list(run(2)), parallel::mclapply(3:4, run, mc.cores = 2), list(run(5)))
  })
  expect_identical(found, lapply((2:5)^2, diag, 300))
})

test_that("unloading stops the threads, and models outlive it", {
  skip_on_cran()
  skip_if_not_installed("callr")
  skip_if_not(dir.exists("/proc/self/task"))
  found <- callr::r(args = list(threaded_model()), function(model) {
    count_threads <- function() length(dir("/proc/self/task"))
    run <- function() thaw::run_model(model, list(x = diag(2, 300)))$y
    options(thaw.threads = 2)
    before <- count_threads()
    run()
    running <- count_threads()
    unloadNamespace("thaw")
    Sys.sleep(0.1) # The system lists a thread for a moment after it is joined.
    added <- c(running, count_threads()) - before
    gc()
    list(added = added, again = run())
  })
  expect_identical(found$added, c(1L, 0L))
  expect_identical(found$again, diag(4, 300))
})
