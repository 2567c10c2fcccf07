// What CUDA asks of the code generator.

// case: flushing
// flags: -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_90 --cuda-feature=+ptx87 -O2 -fgpu-flush-denormals-to-zero
// has: add\.rn\.ftz\.f32
// has: setp\.\w+\.ftz\.f32
// has: cvt\.ftz\.f64\.f32
// lacks: \.ftz\.f64 |neg\.ftz
__attribute__((global)) void k(float *out, double *wide, float a, float b) {
  out[0] = a + b, out[1] = -a, wide[0] = a, wide[1] += 1;
  if (a < b) out[2] = 0;
}

// case: grid-constant
// flags: -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_90 --cuda-feature=+ptx87 -O2
// has: cvta\.param
// lacks: \.local
struct Table { int cells[32]; };
__attribute__((device)) int look(const Table *);
__attribute__((global)) void k(const __attribute__((grid_constant)) Table table, int *out) { *out = look(&table); }

// case: atomics-on-the-stack
// flags: -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_90 --cuda-feature=+ptx87 -O2
// lacks: \batom\.
__attribute__((global)) void k(int *out, int i) {
  int cells[8] = {}, expected = 0;
  __atomic_fetch_or(&cells[i & 7], 2, __ATOMIC_SEQ_CST);
  __atomic_compare_exchange_n(&cells[i >> 3 & 7], &expected, 3, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  *out = cells[2];
}

// case: store-buffering
// flags: -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_90 --cuda-feature=+ptx87 -O2
// has: (?s)st\.relaxed\.sys.*fence\.sc.*ld\.acquire\.sys
// has: (?s)atom.*fence\.sc.*ld\.acquire\.sys.*fence\.sc.*st\.relaxed\.sys
__attribute__((global)) void k(int *x, int *y) {
  __atomic_fetch_add(x, 1, __ATOMIC_SEQ_CST);
  __atomic_store_n(x, __atomic_load_n(y, __ATOMIC_SEQ_CST), __ATOMIC_SEQ_CST);
  y[1] = __atomic_load_n(y, __ATOMIC_SEQ_CST);
}

// case: updates-without-an-instruction
// flags: -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_90 --cuda-feature=+ptx87 -O2
// has: (?s)\.cas\.b32.*\.cas\.b32
__attribute__((global)) void k(int *word, char *byte) {
  __atomic_fetch_nand(word, 5, __ATOMIC_ACQ_REL);
  __atomic_fetch_add(byte, 1, __ATOMIC_RELAXED);
}

// case: short-pointers
// flags: -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_90 --cuda-feature=+ptx87 -O2 -fcuda-short-ptr
// has: st\.shared
__attribute__((shared)) int tile[8];
__attribute__((global)) void k(int i) { tile[i] = i; }
