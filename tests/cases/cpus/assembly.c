// Assembly that only clang's assembler knows, and the rarer ways to bind operands.

// case: sections-macros-and-expressions
// flags: --target=loongarch64-linux-musl -O0
// flags: --target=loongarch64-linux-musl -O2 -g
// flags: --target=loongarch64-linux-musl -Oz
// flags: --target=hexagon-linux-musl -O0
// flags: --target=hexagon-linux-musl -O2 -g
// flags: --target=hexagon-linux-musl -Oz
// expect: runs
__asm__(".macro record value\n.pushsection marks, \"a\"\n.p2align 2\n.long (\\value * 3) << 1\n.popsection\n.endm\n"
        ".data\n.globl from_module\nfrom_module:\n.irp n, 1, 2\n.byte \\n\n.endr\n");
extern const int __start_marks[], __stop_marks[];
extern const char from_module[];
static const char secret[] = "text";
int main(void) {
  __asm__ volatile("record %c0" ::"i"(7));
  __asm__ volatile("record %n0" ::"i"(1));
  __asm__ volatile(".pushsection .data\n.p2align 3\n.globl from_inline\nfrom_inline: .dc.a %c0\n.popsection" ::"i"(secret + 1));
  extern const char *volatile from_inline;
  return __stop_marks - __start_marks != 2 || __start_marks[0] != 42 || __start_marks[1] != -6 || from_module[1] != 2 ||
         *from_inline != 'e';
}

// case: a-branch-over-much-text
// flags: --target=loongarch64-linux-musl -O2
// flags: --target=hexagon-linux-musl -O2
// expect: runs
volatile int wanted;
int main(void) {
  if (__builtin_expect(wanted, 1)) __asm__ volatile(".irp n, 1, 2\n.rept 20000\nnop\n.endr\n.endr");
  return wanted;
}

// case: goto-with-outputs
// flags: --target=loongarch64-linux-musl -O0
// flags: --target=loongarch64-linux-musl -O2
// flags: --target=loongarch64-linux-musl -O2 -DPASS
// flags: --target=hexagon-linux-musl -O0
// flags: --target=hexagon-linux-musl -O2
// flags: --target=hexagon-linux-musl -O2 -DPASS
// expect: runs
#ifdef PASS
#define DIRECTIVE ".ifdef nothing\n.endif\n"
#else
#define DIRECTIVE ""
#endif
#ifdef __hexagon__
#define STEP DIRECTIVE "%0 = add(%1,#1)\np0 = cmp.eq(%1,#0)\nif (p0) jump %l[zero]" : "=&r"(next) : "r"(x) : "p0"
#else
#define STEP DIRECTIVE "addi.w %0, %1, 1\nbeqz %1, %l[zero]" : "=&r"(next) : "r"(x) :
#endif
__attribute__((noinline)) int opaque(int x) { __asm__("" : "+r"(x)); return x; }
__attribute__((noinline)) int f(int x) {
  int next;
  __asm__ goto(STEP : zero);
  return opaque(x) + next;
zero:
  return opaque(100) * next;
}
int main(void) { return f(0) != 100 || f(3) != 7; }

// case: hexagon-calls-the-system-and-names-halves
// flags: --target=hexagon-linux-musl -O2
// expect: runs
volatile long long halves = 0x500000003;
int main(void) {
  register int number __asm__("r6") = 172, result __asm__("r0");
  int sum, chosen = 1;
  __asm__ volatile("trap0(#1)" : "=r"(result) : "r"(number) : "memory");
  __asm__("%0 = sub(%H1,%L1)" : "=r"(sum) : "r"(halves));
  __asm__("{ p0 = cmp.eq(%1,#2)\nif (p0.new) %0 = #9 }" : "+r"(chosen) : "r"(sum) : "p0", "lc0", "sa0", "usr");
  return result <= 0 || sum != 2 || chosen != 9;
}

// case: loongarch-memory-operands-and-dialects
// flags: --target=loongarch64-linux-musl -O2
// flags: --target=loongarch64-linux-musl -O2 -DPASS
// expect: runs
int word = 5;
int main(void) {
  int old, linked;
#ifdef PASS
  __asm__(".ifdef nothing\n.endif");
#endif
  __asm__ volatile("amadd.w %0, %z2, %1" : "=&r"(old), "+ZB"(word) : "Jr"(2));
  __asm__ volatile("{ll.w|no such thing} %0, %1" : "=r"(linked) : "ZB"(word));
  return old != 5 || linked != 7;
}

// case: versions-and-unwinding
// flags: --target=loongarch64-linux-musl -O2
// flags: --target=hexagon-linux-musl -O2
// has: f@V1
// has: \.cfi_undefined
__asm__(".symver f, f@V1");
__attribute__((naked)) void f(void) { __asm__(".cfi_undefined 1"); }

// case: a-modifier-that-does-not-exist
// flags: --target=loongarch64-linux-musl -O2
// flags: --target=hexagon-linux-musl -O2
// expect: fails
// has: the modifier `Q` does not suit operand 0
void f(int x) { __asm__ volatile("nop // %Q0" ::"r"(x)); }
