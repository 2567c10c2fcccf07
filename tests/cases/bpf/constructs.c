// What eBPF has no plain instruction for.

// case: ordered-accesses
// flags: --target=bpfel -O2 -g -mcpu=v4
// has: w\d = load_acquire\(\(u8 \*\)
// has: store_release\(\(u64 \*\)\(r\d \+ 0\), r\d\)
void f(char *from, long *to) { __atomic_store_n(to, __atomic_load_n(from, __ATOMIC_ACQUIRE), __ATOMIC_RELEASE); }

// case: traps-gotos-and-products
// flags: --target=bpfel -O2 -g -mcpu=v1
// flags: --target=bpfel -O2 -g -mcpu=v3
// expect: loads
// lacks: gotox
char _license[] __attribute__((section("license"))) = "GPL";
const volatile int never = 0;
volatile unsigned long factor = 3;
__attribute__((section("tc"))) int test(void *context) {
  static void *const labels[] = {&&even, &&odd};
  unsigned long product;
  if (never) __builtin_trap();
  goto *labels[factor & 1];
even:
  return 1;
odd:
  return __builtin_mul_overflow(factor, factor, &product) || __builtin_mul_overflow((long)factor, (long)factor, (long *)&product);
}

// case: its-own-memcpy
// flags: --target=bpfel -O2 -g -fno-builtin
// has: call memcpy
// expect: loads
char _license[] __attribute__((section("license"))) = "GPL";
char from[16], to[16];
volatile unsigned length;
__attribute__((noinline, used, visibility("hidden"))) void *memcpy(void *target, const void *source, unsigned long count) {
  for (unsigned long i = 0; i < count; i++) ((char *)target)[i] = ((const char *)source)[i];
  return target;
}
__attribute__((section("tc"))) int test(void *context) {
  __builtin_memcpy(to, from, length & 7);
  return 0;
}

// case: macros-beside-btf
// flags: --target=bpfel -O2 -g
// has: FUNC 'test'
// expect: loads
char _license[] __attribute__((section("license"))) = "GPL";
static __attribute__((noinline)) int next(int x) { return x + *(volatile int *)&x; }
__attribute__((section("tc"))) int test(void *context) {
  long sum = 0;
  __asm__ volatile(".irp n, 1, 2, 3\n%0 += \\n * 2\n.endr" : "+r"(sum));
  return next(sum);
}
