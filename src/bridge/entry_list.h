// Every entry point and its number of arguments, by file. Included once for each meaning of X.

// host.c
X(live_blocks, 0)
