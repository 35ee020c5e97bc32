// The files in translators/. Included once for each meaning of X.
X(graph)
