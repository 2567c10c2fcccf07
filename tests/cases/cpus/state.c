// What programs ask of the floating-point environment, of profilers and of unwinders.

// case: strict-floats-follow-the-mode-and-raise-exceptions
// flags: --target=loongarch64-linux-musl -O2 -frounding-math -ffp-exception-behavior=strict -Xclang -fexperimental-strict-floating-point
// expect: runs
int feclearexcept(int), fetestexcept(int), fesetround(int);
enum { INEXACT = 0x10000, BY_ZERO = 0x80000, INVALID = 0x100000, ALL = 0x1f0000 };
#define RAISES(flags, work) (feclearexcept(ALL), (void)(work), fetestexcept(ALL) == (flags))
int main(void) {
  float one = 1, three = 3, quotients[4], nan = __builtin_nanf("");
  for (int mode = 0; mode < 4; mode++) {
    fesetround((mode < 2 ? 1 - mode : mode) << 8);
    quotients[mode] = one / three;
    if (__builtin_flt_rounds() != mode) return 1;
  }
  fesetround(0);
  volatile unsigned long large = 1UL << 63;
  volatile double sink;
  return !(quotients[0] < quotients[1] && quotients[2] == quotients[1] && quotients[3] == quotients[0]) ||
         !RAISES(BY_ZERO, one / 0.0f) || !RAISES(INVALID, nan < one) || !RAISES(0, nan == one) || !RAISES(0, sink = large) ||
         !RAISES(0, large = sink) || !RAISES(0, __builtin_nearbyint(2.5)) || !RAISES(INEXACT, __builtin_rint(2.5));
}

// case: profiling
// flags: --target=loongarch64-linux-musl -O2 -pg
// flags: --target=hexagon-linux-musl -O2 -pg
// flags: --target=loongarch64-linux-musl -O2 -finstrument-functions-after-inlining -DBOTH
// expect: runs
#define HOOK __attribute__((no_instrument_function, noinline)) void
volatile int entered, left;
HOOK mcount(void) { entered++; }
HOOK _mcount(void) { entered++; }
__attribute__((noinline)) int f(int x) { return x + entered; }
HOOK __cyg_profile_func_enter(void *own, void *caller) { entered += caller != 0; }
HOOK __cyg_profile_func_exit(void *own, void *caller) { left += own == f; }
int main(void) {
#ifdef BOTH
  return f(5) != 7 || left != 1;
#else
  return f(5) != 7;
#endif
}

// case: patchable-entries
// flags: --target=loongarch64-linux-musl -O2 -fpatchable-function-entry=3,1
// flags: --target=loongarch64-linux-musl -Oz -fpatchable-function-entry=3,1 -ffunction-sections
// expect: runs
extern const unsigned *const __start___patchable_function_entries[], *const __stop___patchable_function_entries[];
int main(void) {
  const unsigned *entry = __start___patchable_function_entries[0], nop = 0x03400000;
  return __stop___patchable_function_entries - __start___patchable_function_entries != 1 ||
         entry + 1 != (const unsigned *)main || entry[0] != nop || entry[1] != nop || entry[2] != nop || entry[3] == nop;
}

// case: returning-to-a-handler
// flags: --target=loongarch64-linux-musl -O0
// flags: --target=loongarch64-linux-musl -O2
// flags: --target=loongarch64-linux-musl -Os
// flags: --target=hexagon-linux-musl -O0
// flags: --target=hexagon-linux-musl -O2
// flags: --target=hexagon-linux-musl -Os
// expect: runs
void _exit(int);
void *frame;
static void handler(void) { _exit((char *)__builtin_dwarf_cfa() != (char *)frame + 32); }
__attribute__((noinline)) int leave(int does) {
  __builtin_unwind_init();
  if (!does) return 7;
  frame = __builtin_dwarf_cfa();
  __builtin_eh_return(32, handler);
}
volatile int no;
int main(void) { return leave(no) != 7 || leave(!no) + 1; }
