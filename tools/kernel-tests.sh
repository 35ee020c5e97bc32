# Shared by the scripts that test the kernels under an emulator, which source it after common.sh.
KERNEL_TESTS="kernels windows"

# Usage: build_kernel_tests COMPILER FOLDER    (it empties the folder, and leaves static programs)
build_kernel_tests() {
  compile="$1 -O2 -Wall -Wextra -Werror -pthread -Isrc"
  rm -rf "$2"
  mkdir -p "$2"
  for source in src/base/*.c src/tensor/*.c src/kernels/*.c src/graph/graph.c src/ops/network/*.c \
    src/ops/op.c src/ops/builder.c src/ops/basic.c src/ops/finish.c src/ops/window.c \
    src/ops/convolution.c src/ops/pooling.c; do
    $compile -c "$source" -o "$2/$(echo "$source" | tr / -).o"
  done
  for test in $KERNEL_TESTS; do
    $compile -static "engine-tests/$test.c" "$2"/*.o -lm -o "$2/$test"
  done
  rm "$2"/*.o
}
