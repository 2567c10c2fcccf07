/* What a test needs where no C library can be had: a start, `write`, and the routines that Zig's runtime lacks. */

/* The stack is in the image, so that a 32-bit program's addresses stay small. */
__asm__(".bss\n.p2align 8\n.space 0x400000\nstack:\n.text\n.globl _start, write, _exit\n_start:\n"
#ifdef __hexagon__
        "r29 = ##stack; call main\n_exit: r6 = #93; trap0(#1)\n"
        "write: r6 = #64; trap0(#1); jumpr r31\n"
#else
        "la.pcrel $sp, stack; bl main\n_exit: li.w $a7, 93; syscall 0\n"
        "write: li.w $a7, 64; syscall 0; ret\n"
#endif
);

/* Adding a number without a fraction rounds. Its sign is that of the operand, and so is a zero's. */
#define RINT(name, type, copysign, fabs, integral)                  \
  type name(type x) {                                               \
    volatile type sum = fabs(x) + integral;                         \
    return fabs(x) < integral ? copysign(sum - integral, x) : x;    \
  }

RINT(rintf, float, __builtin_copysignf, __builtin_fabsf, 0x1p23f)
RINT(rint, double, __builtin_copysign, __builtin_fabs, 0x1p52)
#ifndef __hexagon__
RINT(rintl, long double, __builtin_copysignl, __builtin_fabsl, 0x1p112L)
#endif
