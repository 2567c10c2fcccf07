// What only small code has: outlined routines, shared frames, narrow tables and folded functions.

// case: routines-with-side-exits
// flags: --target=loongarch64-linux-musl -Oz
// flags: --target=loongarch64-linux-musl -Oz -mno-relax -mcmodel=normal -fno-pic
// flags: --target=loongarch32-unknown-elf -mabi=ilp32s -march=la32v1.0 -msoft-float -w -Oz
// flags: --target=hexagon-linux-musl -Oz
// flags: --target=hexagon-linux-musl -Oz -fno-pic
// flags: --target=loongarch64-linux-musl -Oz -ffunction-sections -funwind-tables
// flags: --target=loongarch64-linux-musl -Oz -mno-relax -mcmodel=normal -fno-pic -ffunction-sections -funwind-tables
// flags: --target=loongarch32-unknown-elf -mabi=ilp32s -march=la32v1.0 -msoft-float -w -Oz -ffunction-sections -funwind-tables
// flags: --target=hexagon-linux-musl -Oz -ffunction-sections -funwind-tables
// flags: --target=hexagon-linux-musl -Oz -fno-pic -ffunction-sections -funwind-tables
// has: (?s)\ndecode:.*OUTLINED_FUNCTION_\d+_0:[^:]*(?:\.L\w+:[^:]*)*(?:beqz|beq|jump:n?t) .*\.LBB
// expect: runs
struct in { const unsigned char *next; int left, bits; unsigned word; };
#define NEED(n) while (s->bits < n) { if (!s->left) goto dry; s->word = s->word << 8 | *s->next++; s->left--; s->bits += 8; }
#define TAKE NEED(8) s->bits -= 8; note(s->word >> s->bits & 255);
int total;
__attribute__((noinline)) void note(int byte) { total = total * 3 + byte; }
__attribute__((noinline)) int decode(struct in *s) {
  TAKE TAKE TAKE TAKE TAKE TAKE
  return 1;
dry:
  return 0;
}
int main(void) {
  static const unsigned char bytes[] = {1, 2, 3, 4, 5, 6};
  struct in all = {bytes, 6}, some = {bytes, 2};
  if (decode(&all) != 1 || total != 543) return 1;
  total = 0;
  return decode(&some) != 0 || total != 5;
}

// case: routines-with-calls-inside
// flags: --target=loongarch64-linux-musl -Oz
// flags: --target=loongarch64-linux-musl -Oz -mno-relax -mcmodel=normal -fno-pic
// flags: --target=loongarch32-unknown-elf -mabi=ilp32s -march=la32v1.0 -msoft-float -w -Oz
// flags: --target=hexagon-linux-musl -Oz
// flags: --target=hexagon-linux-musl -Oz -fno-pic
// flags: --target=loongarch64-linux-musl -Oz -ffunction-sections -funwind-tables
// flags: --target=loongarch64-linux-musl -Oz -mno-relax -mcmodel=normal -fno-pic -ffunction-sections -funwind-tables
// flags: --target=loongarch32-unknown-elf -mabi=ilp32s -march=la32v1.0 -msoft-float -w -Oz -ffunction-sections -funwind-tables
// flags: --target=hexagon-linux-musl -Oz -ffunction-sections -funwind-tables
// flags: --target=hexagon-linux-musl -Oz -fno-pic -ffunction-sections -funwind-tables
// has: OUTLINED_FUNCTION_\w+:\s+(\.cfi.*\s+)*(addi\.. \$sp, \$sp, -16|\{[^}]*allocframe)
// expect: runs
int total;
__attribute__((noinline)) int add(int x, int y) { return total += x * y; }
#define STEPS add(add(add(add(1, 2), 3) & 7, 4) & 5, 6);
#define USER(name, n) __attribute__((noinline)) int name(void) { add(n, n); STEPS return add(n, 1) + n; }
USER(a, 1) USER(b, 2) USER(c, 3) USER(d, 4) USER(e, 5)
int main(void) { a(); b(); c(); d(); return e() != 19806; }

// case: routines-in-leaf-functions
// flags: --target=loongarch64-linux-musl -Oz -funwind-tables
// flags: --target=loongarch64-linux-musl -Oz -mno-relax -mcmodel=normal -fno-pic -funwind-tables
// flags: --target=loongarch32-unknown-elf -mabi=ilp32s -march=la32v1.0 -msoft-float -w -Oz -funwind-tables
// flags: --target=hexagon-linux-musl -Oz -funwind-tables
// flags: --target=hexagon-linux-musl -Oz -fno-pic -funwind-tables
// has: \.cfi_register
// has: jr \$a\d|jumpr r(28|13)
// expect: runs
struct state { unsigned a, b, c, d; };
#define MIX s->a += s->b ^ s->c >> 3; s->d ^= s->a * 77; s->b += s->d >> 5 | s->c; s->c -= s->b & s->a;
#define LEAF(name, n) __attribute__((noinline)) unsigned name(struct state *s) { if (s->d == n) return 0; MIX if (s->a & n) s->b++; return s->c + n; }
LEAF(one, 1) LEAF(two, 2) LEAF(four, 4)
int main(void) {
  struct state s = {9, 8, 70, 6};
  one(&s); two(&s);
  return four(&s) != 4294966825u;
}

// case: routines-whatever-the-temporaries-and-the-order
// flags: --target=loongarch64-linux-musl -Oz
// has: (?s)\Ainvalid|OUTLINED_FUNCTION_\d+_0:[^:]*mul\.d[^:]*xor
// lacks: (?s)mul\.d.*mul\.d
// expect: runs
long out[4];
__attribute__((noinline)) void keep(long x) { out[3] += x; }
#define WORK out[0] = ((p[0] * p[1] + p[2]) ^ p[3]) - p[4];
__attribute__((noinline)) void plain(long *p) { WORK keep(0); keep(1); }
__attribute__((noinline)) void busy(long *p) { long held = p[5] + p[6] * 2, more = p[7] | p[6]; WORK keep(held + more + p[8]); keep(2); }
int main(void) {
  long p[] = {2, 3, 4, 5, 6, 7, 8, 9, 10};
  plain(p); busy(p);
  return out[0] != 9 || out[3] != 45;
}

// case: routines-are-comdats-unless-they-name-a-local
// flags: --target=loongarch64-linux-musl -Oz -ffunction-sections
// flags: --target=hexagon-linux-musl -Oz -ffunction-sections
// has: COMDAT group section .* \[OUTLINED_FUNCTION_[0-9a-f]{24}_0\]
// has: FUNC +WEAK +HIDDEN +\d+ OUTLINED_FUNCTION_[0-9a-f]{24}_0
// has: FUNC +LOCAL +DEFAULT +\d+ OUTLINED_FUNCTION_\d{1,3}_0
// link: --gc-sections
// expect: runs
int total;
__attribute__((noinline)) void open(int a, int b, int c, int d) { total += a * b + c * d; }
__attribute__((noinline)) static void hidden(int a, int b, int c, int d) { total ^= a + b * c - d; }
#define USER(name, n) void name(void) { open(300, 400, 500, 600); total += n; hidden(700, 800, 900, total & 1); hidden(n, n + 1, n + 2, total); total--; }
USER(a, 1) USER(b, 2) USER(c, 3) USER(unused, 4)
int main(void) { void (*volatile all[])(void) = {a, b, c}; all[0](); all[1](); all[2](); return total != -122; }

// case: shared-frames
// flags: --target=loongarch64-linux-musl -Oz
// flags: --target=loongarch64-linux-musl -Oz -mno-relax -mcmodel=normal -fno-pic
// flags: --target=loongarch64-linux-musl -Oz -ffunction-sections -funwind-tables
// flags: --target=loongarch64-linux-musl -Oz -mno-relax -mcmodel=normal -fno-pic -ffunction-sections -funwind-tables
// flags: --target=loongarch32-unknown-elf -mabi=ilp32d -march=la32v1.0 -mfpu=64 -w -Oz
// has: \nthree:\n(\t\.cfi.*\n)*\tmove \$t6, \$ra\n
// lacks: (?s)\nthree:[^:]*(move \$s0, \$a0|st\.. \$s0)
// expect: runs
#include <stdarg.h>
#define CALLED __attribute__((noinline))
volatile int sink;
CALLED int id(int x) { return sink = x; }
CALLED double half(double x) { sink = 0; return x / 2; }
CALLED void fill(char *bytes, int count) { while (count--) ((volatile char *)bytes)[count] = count; }
CALLED int none(int a) { return id(a) + 1; }
CALLED int one(int a) { return id(1) + a; }
CALLED int three(int a, int b, int c) { return id(1) * a + id(2) * b + id(3) * c; }
CALLED int second(int a, int b) { return id(a) - b; }
CALLED int many(int a) {
  int b = id(a + 1), c = id(b + 1), d = id(c + 1), e = id(d + 1), f = id(e + 1), g = id(f + 1), h = id(g + 1);
  int i = id(h + 1), j = id(i + 1), k = id(j + 1), l = id(k + 1), m = id(l + 1);
  return id(id(id(id(id(id(m) ^ l) * k + j) ^ i) * h + g) ^ f) * e + id(d) * c + id(b) * a;
}
CALLED int local(int a) { char bytes[40]; fill(bytes, 40); return bytes[a] + a; }
CALLED int large(int a) { char bytes[5000]; fill(bytes, 5000); return bytes[a] + a; }
CALLED int floats(double x, int a) { return half(x) + half(x + 2) * x + a; }
CALLED int tail(int a, int b) { return three(id(a), b, a); }
CALLED int through(int (*f)(int), int a) { return f(id(a) + a); }
CALLED int stacked(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j) { return id(a + j) + i + b + c + d + e + f + g + h; }
CALLED int passes(int a) { return stacked(a, 1, 2, 3, 4, 5, 6, 7, a, 9) + a; }
CALLED int variadic(int n, ...) { va_list list; va_start(list, n); n = id(n) + va_arg(list, int); va_end(list); return n; }
int main(void) {
  int n = id(4);
  return none(n) != 5 || one(n) != 5 || three(n, 5, 6) != 32 || second(n, 1) != 3 || many(n) != 38350 || local(n) != 8 || large(n) != 8
      || floats(n, n) != 18 || tail(n, 1) != 18 || through(none, n) != 9 || passes(n) != 49 || variadic(n, 3) != 7 || n != 4;
}

// case: narrow-tables
// flags: --target=loongarch64-linux-musl -Oz
// flags: --target=loongarch64-linux-musl -Oz -mno-relax -mcmodel=normal -fno-pic
// flags: --target=loongarch32-unknown-elf -mabi=ilp32s -march=la32v1.0 -msoft-float -w -Oz
// flags: --target=hexagon-linux-musl -Oz
// flags: --target=hexagon-linux-musl -Oz -fno-pic
// has: \.byte\t\(?\.LBB\w+-\.LBB
// has: \.2byte\t\(?\.LBB\w+-\.LBB
// lacks: \.[48]byte\t\.LBB
// expect: runs
volatile int v[8];
#define CASES(C) C(0) C(1) C(2) C(3) C(4) C(5) C(6) C(7) C(8) C(9) C(10) C(11) C(12) C(13)
#define SHORT(n) case n: v[n & 7] = n * n + 1; break;
#define STEP(n) v[n & 7] = v[(n + 1) & 7] * (n + 3) + 100 * n;
#define LONG(n) case n: STEP(n) STEP(n * 17) STEP(n * 29) STEP(n * 41) STEP(n * 53) STEP(n * 67) STEP(n * 71) STEP(n * 83) return n * n;
__attribute__((noinline)) void near(int k) { switch (k) { CASES(SHORT) } }
__attribute__((noinline)) int far(int k) { switch (k) { CASES(LONG) } return -1; }
int main(void) {
  for (volatile int k = 0; k < 14; k++) {
    near(k);
    if (v[k & 7] != k * k + 1 || far(k) != k * k) return 1;
  }
  return far(v[0] | 64) != -1;
}

// case: a-table-that-falls-short-is-widened
// flags: --target=loongarch64-linux-musl -Oz -mno-relax
// flags: --target=hexagon-linux-musl -Oz
// has: \.2byte\t\(\.LBB
// lacks: \.byte\t\(\.LBB
// expect: runs
volatile int v;
#ifdef __hexagon__
#define NOPS "{ nop }\n{ nop }\n{ nop }\n{ nop }\n"
#else
#define NOPS "nop\nnop\nnop\nnop\n"
#endif
#define C(n) case n: v = n; __asm__ volatile(NOPS NOPS NOPS NOPS NOPS NOPS NOPS NOPS NOPS :: "i"(n)); return n * n;
__attribute__((noinline)) int pick(int k) { switch (k) { C(0) C(1) C(2) C(3) C(4) C(5) C(6) C(7) C(8) C(9) } return -1; }
int main(void) {
  for (volatile int k = 0; k < 10; k++) if (pick(k) != k * k) return 1;
  return 0;
}

// case: identical-functions-are-folded-unless-their-addresses-matter
// flags: --target=loongarch64-linux-musl -Oz
// flags: --target=hexagon-linux-musl -Oz -ffunction-sections
// has: \.set\ttwin, first
// lacks: \.set\t(second|first),
// expect: runs
volatile int v;
#define BODY (int x) { v = x; return v * 3 + (v ^ x); }
__attribute__((noinline)) int first BODY
__attribute__((noinline)) int second BODY
__attribute__((noinline)) static int twin BODY
int (*volatile pointers[])(int) = {first, second};
int main(void) { return pointers[0] == pointers[1] || pointers[0](v + 1) + pointers[1](v + 1) + twin(v + 1) != 18; }
