library(testthat)
library(thaw)

test_check("thaw")
