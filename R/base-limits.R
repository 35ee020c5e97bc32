# One of the limits in src/base/limits.h, by its name in src/bridge/limits.c.
limit_on <- function(name) .Call(c_limits)[[name]]
