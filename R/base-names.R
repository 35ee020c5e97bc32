# Names in a model and words in a file, which must mean the same in every locale and system.

# In Turkish, tolower("I") is not "i".
lower_ascii <- function(text) chartr("A-Z", "a-z", text)

upper_ascii <- function(text) chartr("a-z", "A-Z", text)

# The two parts of "scope/leaf". basename() and dirname() would expand a tilde, and on Windows see
# drives and backslashes.
name_leaf <- function(name) sub("(?s).*/", "", name, perl = TRUE)

name_scope <- function(name) sub("/?[^/]*$", "", name)
