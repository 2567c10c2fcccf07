// One of each thing that BTF describes, and of each way to reach the kernel.
#define SEC(name) __attribute__((section(name), used))
#define TAG(name) __attribute__((btf_decl_tag(name)))

enum wide { LARGE = 0x100000000 };
enum colour { RED, GREEN = 5 };
struct hidden { long secret; };
struct __attribute__((preserve_access_index)) task {
    int pid TAG("identity");
    unsigned flags : 3;
    struct hidden *hidden;
    char __attribute__((btf_type_tag("user"))) *name;
    union { float load; enum wide wide; };
    char pad[70000];
    int tail;
};
struct { int (*type)[2], (*max_entries)[4]; int *key; long *value; } table SEC(".maps");

extern int version SEC(".kconfig");
extern void release(struct task *) __attribute__((section(".ksyms")));
static void *(*lookup)(void *, const void *) = (void *)1;
const volatile int limit = 3;
long hits, misses;

static __attribute__((noinline)) int twice(int x) { return 2 * x + limit; }

SEC("tp/probe") int probe(struct task *task) {
    int key = twice(task->pid);
    long *value = lookup(&table, &key);
    value ? __sync_fetch_and_add(value, task->tail) : misses++;
    hits += __builtin_preserve_field_info(task->flags, 1) + __builtin_btf_type_id(*task, 1) + version;
    hits += __builtin_preserve_type_info(*task, 1) + __builtin_preserve_enum_value(*(enum colour *)GREEN, 1);
    asm volatile goto("if %0 > 7 goto %l[late]" ::"r"(hits)::late);
    release(task);
late:
    return 0;
}

SEC("socket") __attribute__((naked)) void bare(void) {
    asm volatile("r1 = %0 ll; .rept 2; r0 = 0; .endr; 1: call %1; if r0 s< 0 goto 1b; exit" ::"i"(&table), "i"(7));
}
