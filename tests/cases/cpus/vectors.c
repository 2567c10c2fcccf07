// Vector intrinsics, vector operands of inline assembly, and portable code that has an instruction.

// case: lsx-intrinsics
// flags: --target=loongarch64-linux-musl -O0 -mlsx
// flags: --target=loongarch64-linux-musl -Oz -mlsx
// has: vsat\.w
// has: vssrarni\.h\.w
// expect: runs
#include <lsxintrin.h>
volatile v4i32 words = {-100, 5, 70000, -3};
int main(void) {
  v4i32 clamped = (v4i32)__lsx_vsat_w((__m128i)words, 3);
  v8i16 narrow = (v8i16)__lsx_vssrarni_h_w((__m128i)clamped, (__m128i)words, 1);
  return clamped[0] != -8 || clamped[2] != 7 || narrow[0] != -50 || narrow[1] != 3 || narrow[2] != 32767 || narrow[7] != -1 ||
         __lsx_bz_v((__m128i)words);
}

// case: lasx-intrinsics
// flags: --target=loongarch64-linux-musl -O2 -mlasx
// has: xvpermi\.q \$xr\d+, \$xr\d+, 2$
// has: xvstelm\.w \$xr\d+, \$a2, 8, 5$
#include <lasxintrin.h>
void f(__m256i *a, __m256i *b, int *word) {
  *a = __lasx_xvpermi_q(*a, *b, 2);
  __lasx_xvstelm_w(*b, word, 8, 5);
}

// case: rules-fold-through-intrinsics
// flags: --target=loongarch64-linux-musl -O2 -mlsx
// has: vmadd\.w
// lacks: vmul\.w
#include <lsxintrin.h>
void f(__m128i *a, __m128i *b, __m128i *c) { *a = __lsx_vadd_w(*a, __lsx_vmul_w(*b, *c)); }

// case: vector-operands-of-assembly
// flags: --target=loongarch64-linux-musl -O0 -mlsx
// flags: --target=loongarch64-linux-musl -O2 -mlsx
// has: vavgr\.bu \$vr\d+, \$vr\d+, \$vr\d+
// expect: runs
typedef unsigned char bytes __attribute__((vector_size(16)));
volatile bytes one = {255, 1}, other = {254, 2, 9};
int main(void) {
  bytes mean;
  __asm__("vavgr.bu %w0, %w1, %w2" : "=f"(mean) : "f"(one), "f"(other));
  return mean[0] != 255 || mean[1] != 2 || mean[2] != 5;
}

// case: long-vector-operands-of-assembly
// flags: --target=loongarch64-linux-musl -O2 -mlasx
// has: xvaddi\.wu \$xr\d+, \$xr\d+, 3
typedef int words __attribute__((vector_size(32)));
void f(words *p) { __asm__("xvaddi.wu %u0, %u0, 3" : "+f"(*p)); }

// case: portable-spellings
// flags: --target=loongarch64-linux-musl -Oz -mlsx
// has: vavgr\.bu
// has: vabsd\.bu
// has: vsadd\.bu
// lacks: vadd\.h
// expect: runs
typedef unsigned char bytes __attribute__((vector_size(16)));
typedef short wide __attribute__((vector_size(32)));
#define WIDE(x) __builtin_convertvector(x, wide)
#define KEPT __attribute__((noinline)) void
KEPT mean(bytes *r, bytes *a, bytes *b) { *r = __builtin_convertvector((WIDE(*a) + WIDE(*b) + 1) >> 1, bytes); }
KEPT distance(bytes *r, bytes *a, bytes *b) { *r = __builtin_convertvector(__builtin_elementwise_abs(WIDE(*a) - WIDE(*b)), bytes); }
KEPT sum(bytes *r, bytes *a, bytes *b) {
  *r = __builtin_convertvector(__builtin_elementwise_min(WIDE(*a) + WIDE(*b), (wide){0} + 255), bytes);
}
bytes a = {255, 1, 200}, b = {254, 4, 100}, r[3];
int main(void) {
  mean(r, &a, &b), distance(r + 1, &a, &b), sum(r + 2, &a, &b);
  return r[0][0] != 255 || r[0][1] != 3 || r[1][1] != 3 || r[1][2] != 100 || r[2][1] != 5 || r[2][2] != 255;
}
