# shellcheck shell=sh
# Shared by the scripts that build for another system, which source it after common.sh.

# GCC 14 for UCRT, as in Rtools45. conda-forge patches its bug 54412, and the flag undoes that.
need_windows_compiler() {
  need_conda_package gxx_impl_win-64=14
  MINGW=x86_64-w64-mingw32
  MINGW_CC="$MINGW-gcc -malign-vector-insn"
}

need_wine() {
  need_system_packages wine wine64
  export WINEPREFIX="$PWD/build/windows/wine" WINEDEBUG=-all LC_ALL=C.UTF-8
}

# The pinned libraries' sources, and zlib's, which stands in for the other system's own.
need_library_sources() (
  [ ! build/sources/pinned.mk -nt tools/libraries/libraries.dcf ] || return 0
  need_r_packages cli
  tools/platforms/debian-archives
  rm -rf build/sources
  mkdir -p build/sources/zlib
  cd build/sources
  tar -xzf ../archives/zlib_* -C zlib --strip-components=1
  ln -s ../../tools tools
  variables=$(THAW_ARCHIVES=../archives Rscript tools/libraries/fetch.R)
  echo "$variables" | sed 's|src/|build/sources/src/|g' >pinned.mk
)

# HDF5 as the package hdf5lib has it, with settings for every system, where Debian's are for Linux.
need_hdf5_source() (
  [ ! -d build/hdf5 ] || return 0
  rm -rf build/hdf5.partial
  mkdir build/hdf5.partial
  cd build/hdf5.partial
  Rscript -e 'untar(download.packages("hdf5lib", tempdir(), quiet = TRUE)[, 2])'
  tar -xzf hdf5lib/src/hdf5-*.tar.gz --strip-components=1
  grep -v 'SZIP\|SZLIB' hdf5lib/src/lib/H5pubconf.h >src/H5pubconf.h
  cp hdf5lib/src/lib/r_compat.[ch] src
  # The settings put right those sizes that differ on other systems.
  cc hdf5lib/src/lib/find_byte_widths.c -o widths
  ./widths >src/H5_byte_widths.h
  mv ../hdf5.partial ../hdf5
)

# Usage: cross_make OUT=FOLDER CC=COMPILER CXX=COMPILER TARGET...
cross_make() {
  need_system_packages make
  need_library_sources
  need_hdf5_source
  make -s -f tools/platforms/Makefile "$@"
}

windows_make() {
  need_windows_compiler
  cross_make OUT=build/windows CC="$MINGW_CC" CXX=$MINGW-g++ AR=$MINGW-ar "$@"
}

# Usage: test_programs FOLDER [TEST...]    (by default, all in engine-tests/)
test_programs() {
  folder=$1
  shift
  [ $# -gt 0 ] || set -- engine-tests/*.c
  for test; do echo "$folder/tests/$(basename "$test" .c).exe"; done
}

# Usage: run_tests EMULATOR PROGRAM...
run_tests() {
  emulator=$1 failed=0
  shift
  mkdir -p build/engine # The tests write there.
  for program; do
    if $emulator "$program"; then outcome=passed; else outcome=FAILED failed=1; fi
    echo "$(basename "$program" .exe): $outcome"
  done
  return $failed
}
