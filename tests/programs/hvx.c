/* Prints the checks that fail. With THEIRS, it is the half that clang compiles. */
#include <hexagon_protos.h>
#include <hexagon_types.h>
#include <hvx_hexagon_protos.h>
#include <stdio.h>
#include <string.h>

#define CHECK(condition) ((condition) || printf("line %d: %s\n", __LINE__, #condition))
#define EACH(count, condition) for (int i = 0; i < count; i++) if (!CHECK(condition)) break
#define EIGHT(name) V name##0, V name##1, V name##2, V name##3, V name##4, V name##5, V name##6, V name##7
#define EIGHT_TIMES(x) x, x, x, x, x, x, x, x

typedef HVX_Vector V;
typedef HVX_VectorPair W;
typedef W Callee(V first, W pair, int number, V skipped, EIGHT(a), EIGHT(b), W last);
Callee their_callee, our_callee;
W their_caller(V x, V y, W pair);

/* `skipped` takes the register that `pair` leaves out, and the last arguments lie on the stack. */
#define MIX Q6_W_vcombine_VV(first + skipped * number - b7, Q6_V_hi_W(pair) - a0 + Q6_V_lo_W(last) + b3)
#define CALL(callee) callee(x, pair, 3, y, EIGHT_TIMES(y), EIGHT_TIMES(x), pair)

#ifdef THEIRS
W their_callee(V first, W pair, int number, V skipped, EIGHT(a), EIGHT(b), W last) { return MIX; }
W their_caller(V x, V y, W pair) { return CALL(our_callee); }
#else
W our_callee(V first, W pair, int number, V skipped, EIGHT(a), EIGHT(b), W last) { return MIX; }

static union { V v[4]; W w[2]; unsigned char ub[512]; short h[256]; int i[128]; } in, out;

static void calls(void) {
    V x = in.v[0], y = in.v[1];
    W pair = in.w[1];
    out.w[0] = CALL(their_callee);
    out.w[1] = their_caller(x, y, pair);
    CHECK(!memcmp(out.w, out.w + 1, sizeof(W)));
    EACH(32, out.i[32 + i] == 3 * in.i[32 + i] && out.i[i] == in.i[96 + i] - in.i[32 + i] + in.i[64 + i] + in.i[i]);
}

static void intrinsics(void) {
    HVX_VectorPred greater = Q6_Q_vcmp_gt_VhVh(in.v[0], in.v[1]), carry = Q6_Q_vsetq_R(0);
    W products = Q6_Wuh_vmpy_VubVub(in.v[0], in.v[1]);
    /* The predicate and the pair outlive a call. */
    memset(&out, 0, sizeof out);
    printf("%s", "");
    out.w[0] = Q6_W_vshuff_VVR(Q6_V_hi_W(products), Q6_V_lo_W(products), -2);
    Q6_vmem_QRIV(greater, &out.v[2], in.v[2]);
    out.v[3] = Q6_Vw_vadd_VwVwQ_carry(in.v[0], in.v[1], &carry);
    out.v[3] = Q6_Vw_vadd_VwVwQ_carry(out.v[3], Q6_V_vzero(), &carry);
    EACH(128, (unsigned short)out.h[i] == in.ub[i] * in.ub[128 + i]);
    EACH(64, out.h[128 + i] == (in.h[i] > in.h[64 + i] ? in.h[128 + i] : 0));
    EACH(32, out.i[96 + i] == in.i[i] + in.i[32 + i] + ((unsigned)(in.i[i] + in.i[32 + i]) < (unsigned)in.i[i]));
}

static void assembly(void) {
    __asm__("%0.h = vmax(%1.h,%2.h)" : "=v"(out.v[0]) : "v"(in.v[0]), "v"(in.v[1]));
    __asm__("%0.h = vunpack(%1.b)" : "=v"(out.w[1]) : "v"(in.v[0]));
    EACH(64, out.h[i] == (in.h[i] > in.h[64 + i] ? in.h[i] : in.h[64 + i]));
    EACH(128, out.h[128 + i] == (signed char)in.ub[i]);
}

int main(void) {
    for (unsigned i = 0, state = 1; i < 512; i++) in.ub[i] = (state = state * 69069 + 1) >> 24;
    calls();
    intrinsics();
    assembly();
}
#endif
