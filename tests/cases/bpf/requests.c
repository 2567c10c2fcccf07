// What C and clang's flags ask of eBPF.

// case: a-plain-sum-takes-no-lock
// flags: --target=bpfel -O2 -g
// lacks: \block |GNU-stack
long total;
void add(long amount) { total += amount; }

// case: btf-declares-what-members-point-to
// flags: --target=bpfel -O2 -g
// has: FWD 'operations'
// lacks: 'buffer'
struct buffer { char bytes[99]; };
struct operations { int (*read)(struct buffer *); };
typedef const struct operations *handle;
struct file { handle operations; } file;

// case: btf-defines-what-llc-does
// flags: --target=bpfel -O2 -g
// has: STRUCT 'operations'
struct operations { int flags; };
struct file { const struct operations *own, *inherited; } file;

// case: an-offset-that-btf-cannot-hold
// flags: --target=bpfel -O2 -g
// expect: fails
// has: BTF has 24 bits for a member's offset
struct table { char slots[1 << 21]; int is_full : 1; } *table;

// case: btf-of-an-extern-in-an-arena
// flags: --target=bpfel -O2 -g
// has: DATASEC '\.addr_space\.1'
extern int __attribute__((address_space(1))) count;
int get(void) { return count; }

// case: fetching-before-v3
// flags: --target=bpfel -O2 -g -mcpu=v2
// has: input\.c:4:\d+: warning: this atomic update yields the old value
int next;
int take(void) { return __sync_fetch_and_add(&next, 1); }

// case: a-narrow-argument-is-extended-only-to-32-bits
// flags: --target=bpfel -O2 -g -mcpu=v4
// has: r0 = \(s(8|32)\)r1
long widen(signed char byte) { return byte; }

// case: the-kernel-extends-no-result
// flags: --target=bpfel -O2 -g
// has: &= 1|& 1 goto
extern _Bool is_ready(void) __attribute__((section(".ksyms")));
int ask(void) { return is_ready(); }

// case: a-larger-frame
// flags: --target=bpfel -O2 -g -mllvm -bpf-stack-size=800 -mllvm -bpf-expand-memcpy-in-order -mllvm -disable-gotox -mcpu=probe
// has: r1 \+= -700
void use(char *);
void deep(void) { char bytes[700]; use(bytes); }

// case: errors-name-the-construct
// flags: --target=bpfel -O2 -g
// expect: fails
// has: ^error: a memory fence, such as `atomic_thread_fence`, is not supported on this target: no instruction only
// has: note: in `@order`\n.*note: from .*input\.c:5\n.*help: with `-mcpu=v4`, loads may acquire
void order(void) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

// case: errors-name-floats
// flags: --target=bpfel -O2 -g
// expect: fails
// has: `float` is not supported on this target: it has no floating-point numbers
void scale(float *x) { *x *= 3; }
