# Builds for another system, with the pinned libraries. cross.sh runs it from the package's folder.
include build/sources/pinned.mk

OPTIMIZATION ?= -O2
INCLUDES = -Isrc -Iinst/include -Iengine-tests $(PINNED_CFLAGS:-I%=-isystem %) -isystem $(ZLIB)
FLAGS = $(INCLUDES) $(OPTIMIZATION) $(WARNINGS) -pthread -MMD
WARNINGS = -Wall -Wextra -Wpedantic -Werror

ZLIB = build/sources/zlib
ZLIB_PARTS = adler32 compress crc32 deflate inffast inflate inftrees trees uncompr zutil

objects = $(patsubst %,$(OUT)/%.o,$(1))
SOURCES := $(shell find src -path src/vendor -prune -o \( -name '*.c' -o -name '*.cc' \) -print)
BRIDGE := $(call objects,$(filter src/bridge/% src/init.c,$(SOURCES)))
HDF5_READER := $(call objects,$(filter src/hdf5/%,$(SOURCES)))
ENGINE := $(filter-out $(BRIDGE) $(HDF5_READER),$(call objects,$(SOURCES)))
LIBRARIES := $(call objects,$(PINNED_SOURCES) $(ZLIB_PARTS:%=$(ZLIB)/%.c))
HDF5 := $(call objects,$(wildcard build/hdf5/src/*.c))
SUPPORT := $(call objects,$(wildcard engine-tests/support/*.c))

.PHONY: package
.SECONDARY:

# All that an installation compiles. R's headers are this system's.
package: $(ENGINE) $(BRIDGE) $(HDF5_READER) $(LIBRARIES)
$(BRIDGE): INCLUDES += -isystem $(R_INCLUDE) -DR_NO_REMAP -DSTRICT_R_HEADERS
$(HDF5_READER) $(HDF5): INCLUDES += -isystem build/hdf5/src -DH5_BUILT_AS_STATIC_LIB
R_INCLUDE := $(shell Rscript -e 'cat(R.home("include"))')

# Other projects' warnings are theirs, and R compiles without assertions.
$(LIBRARIES) $(HDF5): WARNINGS = -w -DNDEBUG

$(OUT)/%.c.o: %.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(FLAGS) -c $< -o $@

$(OUT)/%.cc.o: %.cc
	@mkdir -p $(@D)
	$(CXX) -std=gnu++17 $(FLAGS) -c $< -o $@

$(OUT)/engine.a: $(ENGINE) $(SUPPORT) $(LIBRARIES)
	rm -f $@
	$(AR) qcs $@ $^

$(OUT)/tests/%.exe: $(OUT)/engine-tests/%.c.o $(OUT)/engine.a
	@mkdir -p $(@D)
	$(CXX) -static -pthread $^ -o $@

$(HDF5): INCLUDES += -isystem $(R_INCLUDE)
$(HDF5): OPTIMIZATION = -O0
$(OUT)/thaw-hdf5.exe: $(HDF5_READER) $(HDF5) $(call objects,$(ZLIB_PARTS:%=$(ZLIB)/%.c))
	$(CC) -static -pthread $^ $(LDLIBS) -o $@

-include $(shell find $(OUT) -name '*.d' 2>/dev/null)
