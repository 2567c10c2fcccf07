// What C and clang's flags ask of the code generator.

// case: many-sums-start-at-zero
// flags: --target=hexagon-linux-musl -Os
// flags: --target=hexagon-linux-musl -Oz
// flags: --target=hexagon-linux-musl -O2
// expect: runs
#define LANES(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14)
#define START(n) int total##n = 0;
#define STEP(n) total##n += row[n];
#define FINISH(n) totals[n] = total##n;
__attribute__((noinline)) void add_rows(const int *row, int count, int *totals) {
  LANES(START)
  for (; count > 0; count--, row += 15) { LANES(STEP) }
  LANES(FINISH)
}
int table[15], totals[15];
volatile int count = 1;
int main(void) {
  int any = 0;
  add_rows(table, count, totals);
  for (int n = 0; n < 15; n++) any |= totals[n];
  return any != 0;
}

// case: type-checked-calls
// flags: --target=loongarch64-linux-musl -O2 -fsanitize=kcfi
// flags: --target=hexagon-linux-musl -O2 -fsanitize=kcfi
// flags: --target=loongarch64-linux-musl -O2 -fsanitize=function -fsanitize-trap=function
// expect: runs
int abs(int);
__attribute__((aligned(64))) int next(int x) { return x + 1; }
int (*volatile callee)(int) = next, (*volatile declared)(int) = abs;
int main(void) { return callee(4) != 5 || (long)callee % 64 != 0; }

// case: calls-reach-far-by-default
// flags: --target=loongarch64-linux-musl -O2
// link: --section-start=.text=0x100000 --section-start=.remote=0x30000000
// expect: runs
__attribute__((section(".remote"), weak)) int remote(void) { return 7; }
int main(void) { return remote() != 7; }

// case: a-variable-has-its-own-model
// flags: --target=loongarch64-linux-musl -O2
// link: --defsym=device=0x4000000000
// expect: runs
extern char device[] __attribute__((model("extreme"), visibility("hidden")));
char *volatile seen;
int main(void) { seen = device + 8; return (unsigned long)seen != 0x4000000008; }

// case: pragma-sections
// flags: --target=loongarch64-linux-musl -O2
// flags: --target=hexagon-linux-musl -O2 -fdata-sections -ffunction-sections
// has: \] zeros +NOBITS
// has: \] numbers +PROGBITS.* WA
// has: \] fixed +PROGBITS.* A
// has: \] code +PROGBITS.* AX
#pragma clang section bss="zeros" data="numbers" rodata="fixed" text="code"
int zero, one = 1;
const int two = 2;
int three(void) { return 3; }

// case: sections-by-name
// flags: --target=loongarch64-linux-musl -O2 -frecord-command-line
// flags: --target=hexagon-linux-musl -O2 -frecord-command-line
// has: \.note\.own +NOTE
// has: \.preinit_array +PREINIT_ARRAY
// has: \.sbss\.x +NOBITS
// has: \.tbss\.y +NOBITS
// has: \.text\.unlikely\. +PROGBITS
// has: \.text\.hot\. +PROGBITS
// has: \.deplibs +LLVM_DEPENDENT_LIBRARIES
// has: \.GCC\.command\.line
// lacks: llvm\.metadata
// link: --no-dependent-libraries
// expect: runs
#pragma comment(lib, "c")
__attribute__((cold)) void seldom(void) {}
__attribute__((section(".note.own"), used)) static const int note[3];
__attribute__((section(".preinit_array"), used)) static void (*first)(void) = seldom;
__attribute__((section(".sbss.x"), annotate("for tools"))) int x;
__attribute__((section(".tbss.y"))) __thread int y;
__attribute__((hot)) int main(void) { return x + y; }

// case: zeros-stay-out-of-bss
// flags: --target=loongarch64-linux-musl -O2 -fno-zero-initialized-in-bss
// lacks: NOBITS
int zero;

// case: groups-without-deduplication
// flags: --target=loongarch64-linux-musl -O1 -fprofile-instr-generate
// has: group section .*__profc_pick
// lacks: COMDAT group section .*__profc_pick
int pick(int x) { return x ? 3 : 4; }

// case: linked-sections
// flags: --target=loongarch64-linux-musl -O1 -fstack-size-section -fstack-usage
// flags: --target=hexagon-linux-musl -O1 -fstack-size-section -fstack-usage
// has: \.stack_sizes +PROGBITS.* L +[1-9]
// has: ^input\.c:\d+:main\t3\d\d\d\tstatic$
// has: ^input\.c:\d+:grows\t\d+\tdynamic$
// expect: runs
__attribute__((weak)) void use(char *bytes) {}
void grows(int n) { char bytes[n]; use(bytes); }
int main(void) { char bytes[3000]; use(bytes); return 0; }

// case: no-jump-tables
// flags: --target=loongarch64-linux-musl -O2 -fno-jump-tables
// flags: --target=hexagon-linux-musl -O2 -fno-jump-tables
// lacks: LJTI
void a(void), b(void), c(void), d(void), e(void), f(void);
void pick(int x) {
  switch (x) { case 0: a(); break; case 1: b(); break; case 2: c(); break; case 3: d(); break; case 4: e(); break; case 5: f(); }
}

// case: error-attribute
// flags: --target=loongarch64-linux-musl -O2 -g
// flags: --target=hexagon-linux-musl -O0 -g
// expect: fails
// has: call to 'broken' declared with 'error' attribute: must fold away
// has: from .*input\.c:8
void broken(void) __attribute__((error("must fold away")));

void caller(void) { broken(); }

// case: error-attribute-in-dead-code
// flags: --target=loongarch64-linux-musl -O0
void broken(void) __attribute__((error("must fold away")));
void caller(int n) { if (__builtin_constant_p(n) && n > 4) broken(); }

// case: warning-attribute
// flags: --target=loongarch64-linux-musl -O2 -g
// flags: --target=loongarch64-linux-musl -O2 -g -Werror -Wno-error=attribute-warning
// has: input\.c:5:21: warning: call to 'old' declared with 'warning' attribute: use new \[-Wattribute-warning\]
void old(void) __attribute__((warning("use new")));
void caller(void) { old(); }

// case: large-frame-is-an-error
// flags: --target=loongarch64-linux-musl -O2 -Wframe-larger-than=100 -Werror
// flags: --target=hexagon-linux-musl -O2 -Wframe-larger-than=100 -Werror=frame-larger-than
// expect: fails
// has: ^input\.c: error: stack frame size \(\d+\) exceeds limit \(100\) in 'deep' \[-Werror,-Wframe-larger-than\]
void use(char *);
void deep(void) { char bytes[400]; use(bytes); }

// case: large-frame-is-silenced
// flags: --target=loongarch64-linux-musl -O2 -Wframe-larger-than=100 -w -Werror
// flags: --target=loongarch64-linux-musl -O2 -Wframe-larger-than=1000 -Werror
void use(char *);
void deep(void) { char bytes[400]; use(bytes); }

// case: other-abis
// flags: --target=loongarch64-linux -O2 -mabi=lp64s
// flags: --target=loongarch64-linux-musl -O2 -msoft-float
// flags: --target=loongarch64-linux-musl -O2 -mllvm -target-abi -mllvm lp64f
// flags: --target=loongarch64-linux-muslsf -O2
// has: Flags: +0x4[12]
// lacks: \$fa0

double twice(double x) { return x + x; }

// case: refused-by-name
// flags: --target=hexagon-linux-musl -O2 -mno-memops
// flags: --target=loongarch64-linux-musl -O2 -fno-unique-section-names
// flags: --target=loongarch64-linux-musl -O2 -Xclang -fzero-call-used-regs=all
// flags: --target=loongarch64-linux-musl -O2 -mstackrealign
// expect: fails
// has: `(-memops|-fno-unique-section-names|zero-call-used-regs=all|stackrealign)` is not supported
int one(void) { return 1; }

// case: empty-assembly-reads-its-input
// flags: --target=loongarch64-linux-musl -O2
// flags: --target=hexagon-linux-musl -O2
// has: 1234
void keep(int x) { __asm__ volatile("" : : "r"(x ^ 1234)); }

// case: dwarf-5
// flags: --target=loongarch64-linux-musl -O2 -g
// flags: --target=hexagon-linux-musl -O2 -gdwarf-4 -mllvm -dwarf-version=5
// has: version = 0x0005
// expect: runs
int main(void) { return 0; }

// case: dwarf-3
// flags: --target=loongarch64-linux-musl -O2 -gdwarf-3
// has: version = 0x0003
int one(void) { return 1; }

// case: emulated-tls
// flags: --target=loongarch64-linux-musl -O2 -femulated-tls
// flags: --target=hexagon-linux-musl -O2 -mllvm -emulated-tls
// has: __emutls_t\.seven
// lacks: \.tdata|\.tbss|__emutls_t\.zero
// expect: runs
struct control { unsigned long size, align; void *slot; const int *first; };
void *__emutls_get_address(struct control *control) {
  static int cells[2], used;
  if (!control->slot && control->size == 4 && control->align == 4)
    *(int *)(control->slot = &cells[used++]) = control->first ? *control->first : 0;
  return control->slot;
}
volatile __thread int seven = 7, zero;
int main(void) { seven++; return seven != 8 || zero != 0; }

// case: frame-pointer-in-a-leaf
// flags: --target=loongarch64-linux-musl -O2 -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer
// has: \$fp, \$sp
int one(void) { return 1; }

// case: no-plt
// flags: --target=loongarch64-linux-musl -O2 -fPIC -Xclang -fno-plt
// has: %got_pc_hi20\(outside\)
void outside(void);
void caller(void) { outside(); }

// case: constructors-without-init-array
// flags: --target=hexagon-linux-gnu -O2
// has: \.ctors\.65335,"aw",@progbits
// has: \.ctors,"aw",@progbits\s+(\.p2align.*\s+)?\.4byte\ssecond\s+(\.p2align.*\s+)?\.4byte\sfirst
// lacks: init_array
volatile int step;
__attribute__((constructor(200))) void early(void) { step = 1; }
__attribute__((constructor)) void first(void) { step = 2; }
__attribute__((constructor)) void second(void) { step = 3; }

// case: trap-function
// flags: --target=loongarch64-linux-musl -O2 -ftrap-function=on_trap
// expect: runs
void _Exit(int);
void on_trap(void) { _Exit(0); }
int main(void) { __builtin_trap(); }

// case: calls-that-stay-apart
// flags: --target=loongarch64-linux-musl -Oz -mcmodel=normal
// has: (?s)\breport\n.*\breport\n
__attribute__((nomerge, noreturn)) void report(void);
void check(int a, int b) { if (a) report(); if (b) report(); }

// case: signal-fence
// flags: --target=loongarch64-linux-musl -O2
// lacks: dbar
void publish(int *p) { p[0] = 1; __atomic_signal_fence(__ATOMIC_SEQ_CST); p[1] = 1; }

// case: minimum-number
// flags: --target=loongarch64-linux-musl -O2
// flags: --target=hexagon-linux-musl -O2
// expect: runs
volatile double signalling = __builtin_nans(""), zero;
int main(void) {
  return __builtin_fminimum_num(signalling, 2) != 2 || __builtin_fmaximum_num(-2, signalling) != -2 ||
         !__builtin_signbit(__builtin_fminimum_num(zero, -zero)) || !__builtin_isnan(__builtin_fmaximum_num(signalling, signalling));
}

// case: variadic-arguments-without-musl
// flags: --target=hexagon-linux-gnu -O2
// has: memw\(r29
// expect: runs
__attribute__((weak)) long long sum(int count, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, count);
  int first = __builtin_va_arg(list, int);
  return count + first + __builtin_va_arg(list, long long);
}
int main(void) { return sum(1, 2, 1LL << 40) != (1LL << 40) + 3; }
