// The ABIs without a C library: soft floats, LA32 and bare Hexagon.

// case: calls-to-and-from-clang
// flags: --target=loongarch64-unknown-none -mabi=lp64s -msoft-float -w -O0
// flags: --target=loongarch64-unknown-none -mabi=lp64s -msoft-float -w -Os
// flags: --target=loongarch64-unknown-none -mabi=lp64s -mfpu=64 -mno-lsx -w -O0
// flags: --target=loongarch64-unknown-none -mabi=lp64s -mfpu=64 -mno-lsx -w -Os
// flags: --target=loongarch64-unknown-none -mabi=lp64f -mfpu=32 -w -O0
// flags: --target=loongarch64-unknown-none -mabi=lp64f -mfpu=32 -w -Os
// flags: --target=loongarch32-unknown-elf -mabi=ilp32s -march=la32rv1.0 -msoft-float -w -O0
// flags: --target=loongarch32-unknown-elf -mabi=ilp32s -march=la32rv1.0 -msoft-float -w -Os
// flags: --target=loongarch32-unknown-elf -mabi=ilp32s -march=la32v1.0 -msoft-float -w -O0
// flags: --target=loongarch32-unknown-elf -mabi=ilp32s -march=la32v1.0 -msoft-float -w -Os
// flags: --target=loongarch32-unknown-elf -mabi=ilp32f -march=la32v1.0 -mfpu=32 -w -O0
// flags: --target=loongarch32-unknown-elf -mabi=ilp32f -march=la32v1.0 -mfpu=32 -w -Os
// flags: --target=loongarch32-unknown-elf -mabi=ilp32d -march=la32v1.0 -mfpu=64 -w -O0
// flags: --target=loongarch32-unknown-elf -mabi=ilp32d -march=la32v1.0 -mfpu=64 -w -Os
// flags: --target=hexagon-unknown-elf -G0 -w -O0
// flags: --target=hexagon-unknown-elf -G0 -w -Os
// partner: -DPARTNER
// expect: runs
#include <stdarg.h>
#ifdef PARTNER
#define OWN(name) name##_theirs
#define OTHER(name) name##_ours
#else
#define OWN(name) name##_ours
#define OTHER(name) name##_theirs
#endif
#define BOTH(result, name, ...) result OTHER(name)(__VA_ARGS__); result OWN(name)(__VA_ARGS__)
struct mixed { float f; int i; };
struct doubles { double a, b; };
struct large { long long a; char text[20]; };

/* The wide values meet the last register, and then the stack. */
BOTH(long long, split, int a, int b, int c, int d, int e, int f, int g, long long h, char i, double j, float k, long long l) {
  return a + b + c + d + e + f + g + h + i + (long long)(j * k) + l;
}
BOTH(double, floats, float a, double b, float c, double d, float e, double f, float g, double h, float i, double j) {
  return a + b * c - d / e + f * g + h - i * j;
}
BOTH(struct doubles, records, struct mixed a, struct doubles b, struct large c) {
  return (struct doubles){a.f + b.b, a.i * b.a + c.a + c.text[19]};
}
BOTH(long double, quads, int a, long double b, long double c) { return a * b - c; }
BOTH(double, variadic, int count, ...) {
  va_list list;
  double sum = 0;
  va_start(list, count);
  while (count--) {
    sum += va_arg(list, double);
    sum += va_arg(list, int);
    sum += va_arg(list, long long) >> 32;
    sum += va_arg(list, long double);
  }
  va_end(list);
  return sum;
}
BOTH(int, check, void) {
  struct doubles got = OTHER(records)((struct mixed){1.5f, 3}, (struct doubles){2, 4}, (struct large){1LL << 40, {[19] = 7}});
  return OTHER(split)(1, 2, 3, 4, 5, 6, 7, 0x100000008, 9, 2.5, 4, -0x300000000) != 55 - 0x200000000 ||
         OTHER(floats)(1, 2, 3, 4, 8, 6, 7, 8, 9, 10) != -33.5 || got.a != 5.5 || got.b != (1LL << 40) + 13 ||
         OTHER(quads)(3, 1.5L, 0.25L) != 4.25L || OTHER(variadic)(2, 1.5, 2, 3LL << 32, 4.0L, 5.5, 6, 7LL << 32, 8.0L) != 37;
}
#ifndef PARTNER
int main(void) { return check_ours() || check_theirs(); }
#endif

// case: soft-floats-use-no-register-for-floats
// flags: --target=loongarch64-linux-gnusf -O2 -msoft-float
// flags: --target=loongarch32-unknown-elf -O2 -mabi=ilp32s
// has: __muldf3
// has: Flags: +0x41
// lacks: \$f[ast]\d|\bfma\b
double f(double x, float y) { return x < y ? x * y + 1 : -x; }

// case: single-floats-call-only-for-doubles
// flags: --target=loongarch64-linux-gnuf32 -O2 -w -mabi=lp64f -mfpu=32
// has: fmul\.s
// has: __adddf3
// has: Flags: +0x42
// lacks: \tf\w+\.d\b
double f(float x, float y, double z) { return x * y + z; }

// case: reduced-la32
// flags: --target=loongarch32-unknown-elf -O2 -march=la32rv1.0 -mabi=ilp32s -fPIC
// flags: --target=loongarch32-unknown-elf -Os -march=la32rv1.0 -mabi=ilp32s -mcmodel=medium
// has: Class: +ELF32
// lacks: alsl|bstr|mask|pcalau12i|ext\.w|clz|revb|rotr|beqz|bnez|andn
// expect: runs
volatile unsigned word = 0x00801234;
short table[4] = {1, -2, 3, 4};
__attribute__((noinline)) int pick(unsigned x) { return x > 7 ? table[x & 1] : (signed char)x; }
int main(void) {
  unsigned x = word;
  return __builtin_clz(x) != 8 || __builtin_ctz(x) != 2 || __builtin_bswap32(x) != 0x34128000 ||
         __builtin_bitreverse32(x) != 0x2c480100 || __builtin_rotateleft32(x, 12) != 0x01234008 || pick(x + 1) != -2;
}

// case: atomics-on-la32
// flags: --target=loongarch32-unknown-elf -O2 -w -mabi=ilp32s
// has: ll\.w
// has: __atomic_fetch_add_8
// expect: runs
char byte = 1;
int word = 2;
long long wide = 0xffffffff;
int main(void) {
  long long expected = 0x100000000;
  return __atomic_fetch_add(&byte, 2, 5) != 1 || __atomic_exchange_n(&word, 7, 5) != 2 || __atomic_fetch_add(&wide, 1, 5) != 0xffffffff ||
         !__atomic_compare_exchange_n(&wide, &expected, -3, 0, 5, 5) || __atomic_fetch_max(&wide, 9, 5) != -3 ||
         byte != 3 || word != 7 || __atomic_load_n(&wide, 2) != 9;
}

// case: atomics-of-the-la664
// flags: --target=loongarch64-linux-musl -O2 -march=la664
// has: amswap_db\.h
// has: amcas_db\.b
// lacks: ll\.w
short swap(short *p) { return __atomic_exchange_n(p, 1, 5); }
char replace(char *p) { return __sync_val_compare_and_swap(p, 3, 5); }

// case: far-spills-without-floats
// flags: --target=loongarch64-unknown-none -O2 -mabi=lp64s -msoft-float -fno-omit-frame-pointer
// flags: --target=loongarch32-unknown-elf -O2 -mabi=ilp32s -fno-omit-frame-pointer
// expect: runs
#define TEN(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) X(n##8) X(n##9)
#define ALL(X) TEN(X, 1) TEN(X, 2) TEN(X, 3) TEN(X, 4)
#define DECLARE(n) int v##n = room[n] = n;
#define ROTATE(n) { int own = v##n; v##n = carried; carried = own; }
#define SUM(n) + v##n * n
volatile int rounds = 41;
int main(void) {
  volatile int room[20000];
  int carried = rounds;
  ALL(DECLARE)
  for (int round = rounds; round; round--) { ALL(ROTATE) }
  return carried != 41 || 0 ALL(SUM) != 40140;
}

// case: a-call-that-never-returns-needs-no-frame
// flags: --target=loongarch64-linux-musl -Os -fno-unwind-tables -fno-asynchronous-unwind-tables
// lacks: \$sp
_Noreturn void stop(void);
int f(int x) { if (x < 0) stop(); return x; }

// case: fixed-registers
// flags: --target=hexagon-linux-musl -O2 -ffixed-r19
// flags: --target=hexagon-linux-musl -Os -ffixed-r19
// expect: runs
register int current __asm__("r19");
volatile int in[8] = {1, 2, 3, 4, 5, 6, 7, 8};
__attribute__((noinline)) void change(void) { current += 5; }
__attribute__((noinline)) int busy(void) {
  int a = in[0], b = in[1], c = in[2], d = in[3], e = in[4], f = in[5], g = in[6], h = in[7];
  change();
  return a * b + c * d + e * f + g * h;
}
int main(void) {
  int old = current;
  current = 1;
  int wrong = busy() != 100 || current != 6;
  current = old;
  return wrong;
}

// case: a-register-that-cannot-be-fixed
// flags: --target=hexagon-linux-musl -O2 -Xclang -target-feature -Xclang +reserved-r14
// expect: fails
// has: `\+reserved-r14` is not supported
void f(void) {}

// case: long-calls
// flags: --target=hexagon-linux-musl -Os -mlong-calls
// has: call ##twice
// has: jump ##twice
// lacks: __save_|__restore_
// expect: runs
volatile int in = 3;
__attribute__((noinline)) int twice(int x) { return 2 * x; }
__attribute__((noinline)) int again(int x) { return twice(x + 1); }
int main(void) {
  int a = in, b = in, c = in, d = in, e = in, f = in;
  return twice(a) + again(b) + a * b + c * d + e / f != 33;
}

// case: small-data
// flags: --target=hexagon-unknown-elf -Os -fno-pic
// flags: --target=hexagon-linux-musl -Os -fno-pic -G8
// has: \.sdata\.4,.*\n\n\t\.globl\tnear
// has: \.sbss\.8,.*\n\n\t\.globl\tzero
// has: \.data,.*\n\n\t\.globl\tfar
// expect: runs
int near = 1;
long long zero;
int far[4] = {2};
int main(void) { return *(volatile int *)&near + zero + far[0] != 3; }
