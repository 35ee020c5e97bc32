# Builds the engine without R, and the programs in this folder, under the sanitizers.
# Run it from the package's folder, as tools/test-engine and tools/stress/fuzz do.

CC = clang
OUT = build/engine
LIBRARIES = libprotobuf-c re2 libjpeg libpng
CPPFLAGS := -Isrc -Iinst/include -Iengine-tests -DTHAW_SANITIZE -MMD $(shell pkg-config --cflags $(LIBRARIES))
CFLAGS = -std=gnu11 $(OPTIMIZATION) -gline-tables-only -pthread -Wall -Wextra -Werror
LDLIBS := $(shell pkg-config --libs $(LIBRARIES)) -lsnappy -lstdc++ -lm
SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all

ENGINE := $(filter-out src/bridge/% src/hdf5/% src/vendor/% src/init.c,$(shell find src -name '*.c'))
OBJECTS := $(patsubst %.c,$(OUT)/%.o,$(ENGINE) $(wildcard engine-tests/support/*.c))
OBJECTS += $(OUT)/src/ops/text/re2_shim.o
TESTS := $(patsubst engine-tests/%.c,$(OUT)/tests/%,$(wildcard engine-tests/*.c))
FUZZERS := $(patsubst engine-tests/fuzz/%.c,$(OUT)/fuzzers/%,$(wildcard engine-tests/fuzz/*.c))

.PHONY: tests fuzzers
.SECONDARY:

tests: $(TESTS) $(OUT)/threads-under-tsan
fuzzers: $(FUZZERS) $(OUT)/tests/seeds/split

# Optimizing code with all these checks takes three times as long, and pays only for inner loops.
OPTIMIZATION = -O0
$(OUT)/src/base/%.o $(OUT)/src/tensor/%.o $(OUT)/src/kernels/%.o: OPTIMIZATION = -O1
$(OUT)/engine-tests/windows.o: OPTIMIZATION = -O1

# With UBSan, the unrolled vector kernels take many minutes to compile.
$(patsubst %,$(OUT)/src/kernels/%.o,avx2 avx512 neon portable): SANITIZERS = -fsanitize=address

# The fuzzers and the tests share objects. Tracing the inner loops would only slow both.
COVERAGE = -fsanitize=fuzzer-no-link
$(OUT)/src/kernels/%.o $(OUT)/engine-tests/%.o: COVERAGE =

$(OUT)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) $(SANITIZERS) $(COVERAGE) -c $< -o $@

$(OUT)/%.o: %.cc
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -std=gnu++17 $(SANITIZERS) -c $< -o $@

$(OUT)/engine.a: $(OBJECTS)
	rm -f $@
	$(AR) qcs $@ $^

$(OUT)/tests/%: $(OUT)/engine-tests/%.o $(OUT)/engine.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SANITIZERS) $^ $(LDLIBS) -o $@

# The fuzzers get R's LAPACK, without which they would stop short of every factorization.
LAPACK = $(OUT)/engine-tests/lapack/install.o $(OUT)/src/bridge/lapack.o
$(OUT)/src/bridge/lapack.o: CPPFLAGS += $(shell R CMD config --cppflags)
LAPACK_LIBS := $(foreach name,LAPACK_LIBS BLAS_LIBS,$(shell R CMD config $(name)))

$(OUT)/fuzzers/%: $(OUT)/engine-tests/fuzz/%.o $(LAPACK) $(OUT)/engine.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SANITIZERS) -fsanitize=fuzzer $^ $(LDLIBS) $(LAPACK_LIBS) -o $@

$(OUT)/threads-under-tsan: engine-tests/threads.c $(wildcard src/base/*.c src/kernels/*.c)
	$(CC) -Isrc $(CFLAGS) -fsanitize=thread $^ -lm -o $@

-include $(shell find $(OUT) -name '*.d' 2>/dev/null)
