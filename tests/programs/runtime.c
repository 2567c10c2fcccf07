/* What needs the linker or the C library: threads, atomics, jumps, sections, frames and halves. It prints what fails. */

#include <pthread.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define CHECK(holds) ((holds) ? (void)0 : (void)printf("line %d\n", __LINE__))
#define APART __attribute__((noinline))
#define ROUNDS 2000

static __thread int own = 5;
__thread long long shared_name[3];
__attribute__((tls_model("initial-exec"))) __thread char early = 'e';

static struct { uint8_t byte, beside; uint16_t half; uint32_t word; uint64_t wide; float real; int most; } totals;

static void *work(void *seed) {
  own += (int)(intptr_t)seed;
  shared_name[2] = own;
  for (int round = 0; round < ROUNDS; round++) {
    __atomic_fetch_add(&totals.byte, 1, __ATOMIC_RELAXED);
    __atomic_fetch_sub(&totals.half, 1, __ATOMIC_ACQUIRE);
    __atomic_fetch_add(&totals.wide, 1ull << 31, __ATOMIC_SEQ_CST);
    __atomic_fetch_add(&totals.real, 0.5f, __ATOMIC_RELEASE);
    __atomic_fetch_max(&totals.most, round - 7, __ATOMIC_ACQ_REL);
    uint32_t old = totals.word;
    while (!__atomic_compare_exchange_n(&totals.word, &old, old - 3, 1, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {}
  }
  return (void *)(intptr_t)(shared_name[2] + early++);
}

static void threads(void) {
  pthread_t other;
  void *result;
  CHECK(pthread_create(&other, 0, work, (void *)10) == 0);
  CHECK(work((void *)1) == (void *)(6 + 'e'));
  pthread_join(other, &result);
  CHECK(result == (void *)(15 + 'e') && own == 6 && early == 'f');
  CHECK(totals.byte == (uint8_t)(2 * ROUNDS) && totals.beside == 0 && totals.half == (uint16_t)(-2 * ROUNDS));
  CHECK(totals.word == -6u * ROUNDS && totals.wide == (uint64_t)ROUNDS << 32);
  CHECK(totals.real == ROUNDS && totals.most == ROUNDS - 8);
  uint8_t expected = 1;
  CHECK(!__atomic_compare_exchange_n(&totals.beside, &expected, 9, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
  CHECK(__atomic_compare_exchange_n(&totals.beside, &expected, 0xf0, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
  CHECK(__atomic_fetch_nand(&totals.beside, 0x3c, __ATOMIC_SEQ_CST) == 0xf0 && totals.beside == 0xcf);
  CHECK(__atomic_exchange_n(&totals.word, 1, __ATOMIC_SEQ_CST) == -6u * ROUNDS && totals.word == 1);
}

static jmp_buf back;
static int order;
int tentative;
extern int absent(void) __attribute__((weak));

__attribute__((constructor(200))) static void second(void) { order = order * 10 + 2; }
__attribute__((constructor(101))) static void first(void) { order = order * 10 + 1; }
APART static void leap(int value) { longjmp(back, value); }

/* The protector's failure comes back here. */
void __stack_chk_fail(void) { leap(77); }
uintptr_t __stack_chk_guard = 0x5eed;
void __init_ssp(void *entropy) { (void)entropy; }

APART static int overrun(size_t length) {
  char buffer[16];
  memset(buffer, 1, length);
  __asm__ volatile("" : : "r"(buffer) : "memory");
  return buffer[3];
}

APART static void *caller(void) { return __builtin_return_address(0); }
APART static void *frame_above(void) { return __builtin_frame_address(1); }

__asm__(".section .rodata\n.p2align 2\ntable: .long 7, 0x10\n.text\n.p2align 2\n.globl answer\nanswer:\n"
#ifdef __hexagon__
        "r0 = #42\njumpr lr\n");
#else
        "li.w $a0, 42\njr $ra\n");
#endif
extern const int table[] __attribute__((visibility("hidden")));
int answer(void);

APART static _Float16 blend(_Float16 left, _Float16 right, int weight) { return left * (_Float16)weight + right; }

int main(void) {
  static volatile size_t lengths[] = {16, 24};
  static volatile _Float16 half = 1.5;
  threads();
  CHECK(order == 12 && !absent && ++tentative == 1);
  CHECK(table[0] + table[1] == 23 && answer() == 42);
  CHECK(blend(half, half, 3) == 6 && (double)(_Float16)(half + 2048.0) == 2050);
  char *place = caller();
  CHECK(place > (char *)main && place < (char *)main + 8192);
  CHECK(frame_above() == __builtin_frame_address(0));
  CHECK(overrun(lengths[0]) == 1);
#if defined __SSP__ || defined __SSP_STRONG__ || defined __SSP_ALL__
  if (setjmp(back) != 77) CHECK(!overrun(lengths[1]));
#endif
  if (setjmp(back) != 3) leap(3);
  return 0;
}
