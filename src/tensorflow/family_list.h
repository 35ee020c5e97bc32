// The files in translators/. Included once for each meaning of X.
X(graph)
X(elementwise)
X(activations)
X(reductions)
X(shapes)
X(slicing)
X(indexing)
