# Shared by the scripts that test the kernels under an emulator, which source it after common.sh.
KERNEL_TESTS="kernels windows"

# Usage: build_kernel_tests COMPILER FOLDER    (it empties the folder, and leaves static programs)
build_kernel_tests() {
  compile="$1 -O2 -Wall -Wextra -Werror -pthread -Isrc"
  rm -rf "$2"
  mkdir -p "$2"
  for source in src/base/*.c src/tensor/*.c src/kernels/*.c src/graph/graph.c src/ops/nn/conv*.c \
    src/ops/nn/packing.c src/ops/nn/walk.c src/ops/nn/epilogue.c src/ops/nn/window.c \
    src/ops/nn/pooling.c src/ops/core/op.c src/ops/core/builder.c src/ops/core/basic.c; do
    $compile -c "$source" -o "$2/$(echo "$source" | tr / -).o"
  done
  for test in $KERNEL_TESTS; do
    $compile -static "engine-tests/$test.c" "$2"/*.o -lm -o "$2/$test"
  done
  rm "$2"/*.o
}
