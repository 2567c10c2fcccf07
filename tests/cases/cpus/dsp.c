// Hexagon's scalar intrinsics.

// case: dsp-intrinsics
// flags: --target=hexagon-linux-musl -O0
// flags: --target=hexagon-linux-musl -Os
// has: mpy\(r\d+\.l,r\d+\.h\):<<1:sat
// has: vcmph\.gt
// expect: runs
#include <hexagon_protos.h>
volatile int least = 0x80008000;
volatile long long halves = 0x0004000300020001;
int main(void) {
  return Q6_R_mpy_RlRh_s1_sat(least, least) != 0x7fffffff || Q6_P_vrmpyh_PP(halves, halves) != 30 ||
         Q6_p_vcmph_gt_PI(halves, 2) != 0xf0 || Q6_P_mask_p(0x81) != (long long)0xff000000000000ff ||
         Q6_R_asrrnd_RI(least, 16) != -32767 || Q6_P_pmpyw_RR(3, (int)halves) != 0x60003;
}

// case: rules-fold-through-dsp-intrinsics
// flags: --target=hexagon-linux-musl -Os
// has: r0 = add\(r0,#47\)
// lacks: mpyi
int f(int x) { return __builtin_HEXAGON_A2_add(__builtin_HEXAGON_A2_addi(x, 5), __builtin_HEXAGON_M2_mpyi(6, 7)); }

// case: an-intrinsic-of-a-later-processor
// flags: --target=hexagon-linux-musl -O2 -mv62
// flags: --target=hexagon-linux-musl -O2 -mv81
// has: vabsdiffb
long long f(long long x, long long y) { return __builtin_HEXAGON_M6_vabsdiffb(x, y); }
