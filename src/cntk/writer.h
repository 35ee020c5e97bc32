// Writes the dictionary that was read, with its parameters' present values.
#ifndef THAW_CNTK_WRITER_H
#define THAW_CNTK_WRITER_H

#include "base/file.h"
#include "cntk/file.h"
#include "graph/source.h"

// Takes each parameter from the source's slot of its uid. It changes `file`, which lives in
// `arena`.
MUST_USE Status cntk_write_file(Arena *arena, const ModelFile *file, const Source *source,
                                OutputFile *output);

#endif
