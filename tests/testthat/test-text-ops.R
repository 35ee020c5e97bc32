test_that("strings are edited and joined as in TensorFlow", {
  expect_op_cases("text", "^(String(Lower|Upper|Strip|Length|Join)|Substr|.*Join|..codeBase64)")
})

test_that("numbers become text and back as in TensorFlow", {
  expect_op_cases("text", "^(AsString|StringToNumber|DecodeRaw|DecodeCSV)")
})

test_that("tokens, n-grams and characters are TensorFlow's", {
  expect_op_cases("text", "^(StringSplit|StringNGrams|Unicode)")
})

test_that("regular expressions follow RE2", {
  expect_op_cases("text", "Regex")
})

test_that("hashes and crosses are TensorFlow's, bit for bit", {
  expect_op_cases("text", "^(StringToHash|SparseCross)")
})

test_that("tables are filled, changed and searched as in TensorFlow", {
  expect_op_cases("text", "HashTable")
})

test_that("examples are parsed as in TensorFlow", {
  expect_op_cases("text", "^Parse")
})

test_that("a regular expression that would backtrack without end is matched", {
  pattern <- "attr { key: 'pattern' value { s: '(a+)+[bc]' } }"
  model <- text_model(
    text_input("x", NA, "DT_STRING"), text_node("y", "StaticRegexFullMatch", "x", pattern)
  )
  x <- paste0(strrep("a", 1e5), c("", "c"))
  expect_identical(c(run_model(model, list(x = x))$y), c(FALSE, TRUE))
})
