# shellcheck shell=sh
# Shared by tools/test-engine and tools/stress/fuzz, which source it after common.sh.
ENGINE=build/engine
FUZZERS="table bundle text tensorflow cntk inputs"
export UBSAN_OPTIONS=print_stacktrace=1

build_engine() {
  need_engine_packages
  need_system_packages clang libclang-rt-dev llvm xz-utils
  echo "Building the engine with sanitizers" >&2
  make -s -f engine-tests/Makefile "$@"
}

# Empties a folder, and fills FOLDER/FUZZER with the tests' fixtures in the form that each takes.
make_seeds() {
  seeds=$1 fixtures=tests/testthat/fixtures
  rm -rf "$seeds"
  for fuzzer in $FUZZERS; do mkdir -p "$seeds/$fuzzer"; done
  cp "$fixtures"/checkpoints/v1-* "$fixtures"/checkpoints/*.index "$seeds/table"
  for index in "$fixtures"/checkpoints/*.index; do
    cat "$index" "${index%.index}".data-* >"$seeds/bundle/$(basename "$index")"
  done
  cp engine-tests/seeds/*.pbtxt "$seeds/text"
  for cases in "$fixtures"/ops/*.pb.xz; do
    xz -dc "$cases" >"$seeds/cases"
    "$ENGINE/tests/seeds/split" cases "$seeds/cases" "$seeds/tensorflow/$(basename "$cases" .pb.xz)"
  done
  for name in media serving; do
    xz -dc "$fixtures/ops/$name.pb.xz" >"$seeds/cases"
    "$ENGINE/tests/seeds/split" strings "$seeds/cases" "$seeds/inputs/$name"
  done
  tar -xJf "$fixtures/photos.tar.xz" -C "$seeds/inputs" --exclude 'answers.*'
  xz -dc "$fixtures/row-graphs.pb.xz" >"$seeds/tensorflow/row-graphs"
  for model in "$fixtures"/*/saved_model.pb inst/extdata/*/saved_model.pb; do
    cp "$model" "$seeds/tensorflow/$(basename "$(dirname "$model")")"
  done
  for model in "$fixtures"/cntk/*/model.cntk; do
    cp "$model" "$seeds/cntk/$(basename "$(dirname "$model")")"
  done
}
