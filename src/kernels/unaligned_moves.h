// GCC for Windows spills AVX registers with aligned moves, to a stack that is not aligned for them
// (its bug 54412). An assembler macro takes the place of the instruction that it is named after, so
// these make every such move an unaligned one, which is as fast. Unlike the assembler's own option,
// they need no flag that CRAN objects to. tools/platforms/windows-moves checks the object code.
#ifndef THAW_KERNELS_UNALIGNED_MOVES_H
#define THAW_KERNELS_UNALIGNED_MOVES_H

#if defined(_WIN32) && !defined(__clang__)
#define REPLACE_MOVE(aligned, unaligned)                                                           \
  __asm__(".macro " #aligned " operands:vararg\n" #unaligned " \\operands\n.endm")

REPLACE_MOVE(vmovaps, vmovups);
REPLACE_MOVE(vmovapd, vmovupd);
REPLACE_MOVE(vmovdqa, vmovdqu);
REPLACE_MOVE(vmovdqa32, vmovdqu32);
REPLACE_MOVE(vmovdqa64, vmovdqu64);
#endif

#endif
