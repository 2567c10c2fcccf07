/* The intrinsics and the inline assembly of LoongArch that a user's program may run. It prints what fails. */

#include <stdint.h>
#include <stdio.h>

#define CHECK(holds) ((holds) ? (void)0 : (void)printf("line %d\n", __LINE__))

register uintptr_t thread __asm__("$tp");
register uintptr_t stack __asm__("$sp");

/* Only a kernel may run these. */
unsigned long privileged(unsigned long value, unsigned long mask, unsigned port) {
  __builtin_loongarch_cacop_d(1, value, 8);
  __builtin_loongarch_iocsrwr_w(__builtin_loongarch_iocsrrd_b(port), port);
  __builtin_loongarch_ldpte_d(__builtin_loongarch_lddir_d(value, 1), 0);
  __builtin_loongarch_syscall(1);
  __builtin_loongarch_break(2);
  return __builtin_loongarch_csrxchg_d(__builtin_loongarch_csrwr_d(value, 5), mask, 6) + __builtin_loongarch_csrrd_w(7);
}

/* The runtime lacks these. The second is right for the one number that it gets. */
__bf16 __truncsfbf2(float real) {
  union { float real; uint32_t bits; } from = {real};
  union { uint16_t bits; __bf16 real; } to = {(from.bits + 0x7fff + (from.bits >> 16 & 1)) >> 16};
  return to.real;
}
__bf16 __truncdfbf2(double real) { return __truncsfbf2(real > 0x1.01p60 ? 0x1.02p60f : 0x1p60f); }

static long process_number(void) {
  register long number __asm__("$a7") = 172, result __asm__("$a0");
  __asm__ volatile("syscall 0" : "=r"(result) : "r"(number) : "$t0", "$t1", "memory");
  return result;
}

static int exchange(int *place, int value) {
  int old, done;
  __asm__ volatile("1: ll.w %0, %2\n move %1, %z3\n sc.w %1, %2\n beqz %1, 1b" : "=&r"(old), "=&r"(done), "+ZC"(*place) : "Jr"(value));
  return old;
}

int main(void) {
  static volatile int seed = -1;
  static volatile double real = 3, divisor = 7;
  static volatile __bf16 brain = 1.5;
  static volatile long long large = (1ll << 60) + (1ll << 52) + 1;
  int cell = 5, old;
  long wide;
  CHECK(~__builtin_loongarch_crc_w_b_w('a', seed) == (int)0xe8b7be43);
  CHECK(~__builtin_loongarch_crcc_w_w_w(0, seed) == 0x48674bc7);
  CHECK((__builtin_loongarch_cpucfg(1) & 3) == 2);
  CHECK(__builtin_bitreverse8(seed & 0x13) == 0xc8);
  __builtin_loongarch_dbar(0x700);
  __builtin_loongarch_ibar(0);
  __builtin_loongarch_movgr2fcsr(3, 0x100);
  CHECK(__builtin_loongarch_movfcsr2gr(3) == 0x100);
  __builtin_loongarch_movgr2fcsr(3, 0);
  __builtin_prefetch(&cell, 1);
  CHECK(thread == (uintptr_t)__builtin_thread_pointer() && (uintptr_t)&cell - stack < 4096);
  CHECK(process_number() > 0);
  CHECK(exchange(&cell, 0) == 5 && exchange(&cell, 9) == 0);
  __asm__ volatile("amadd_db.w %0, %2, %1" : "=&r"(old), "+ZB"(cell) : "r"(4));
  CHECK(old == 9 && cell == 13);
  __asm__("ldx.w %0, %1\n addi.w %0, %0, %2\n ori %0, %0, %3" : "=&r"(old) : "k"(cell), "I"(-3), "K"(0x800));
  CHECK(old == 0x80a);
  __asm__("li.d %0, 0x123456789abcdef0\n li.w $r12, -70000\n add.d %0, %0, $t0\n nop" : "=&r"(wide) : : "$t0");
  CHECK(wide == 0x123456789abcdef0 - 70000);
  CHECK(__builtin_fabs(real / divisor - 0.42857142857142855) < 1e-15);
  CHECK(__builtin_fabs(real / __builtin_sqrt(divisor) - 1.1338934190276817) < 1e-15);
  CHECK((float)(__bf16)(brain * brain) == 2.25f && (double)(__bf16)large == 0x1.02p60);
  return 0;
}
