// Shapes that are easy to compile into something that Linux 6.1 refuses.

// case: over-aligned-locals
// flags: --target=bpfel -O2 -g -mcpu=v1
// flags: --target=bpfel -O2 -g -mcpu=v2
// flags: --target=bpfel -O2 -g -mcpu=v3
// expect: loads
#define PROGRAM __attribute__((section("tc"))) int program(void *context)
static unsigned (*draw)(void) = (void *)7;
static long (*load_bytes)(void *, unsigned, void *, unsigned) = (void *)26;
PROGRAM {
  char small[3], wide[40] __attribute__((aligned(32)));
  return load_bytes(context, 0, small, 3) || load_bytes(context, 3, wide, 40) ? 0 : wide[9] + small[1];
}

// case: logic-forgets-the-upper-half
// flags: --target=bpfel -O2 -g -mcpu=v1
// flags: --target=bpfel -O2 -g -mcpu=v2
// flags: --target=bpfel -O2 -g -mcpu=v3
// expect: loads
#define PROGRAM __attribute__((section("tc"))) int program(void *context)
static unsigned (*draw)(void) = (void *)7;
long slots[18];
PROGRAM {
  unsigned value = draw(), base = value > 999 ? 16 : 0;
  unsigned long slot = (value >> base & 3) | base;
  return slots[slot > 17 ? 17 : slot];
}

// case: a-byte-is-masked-after-logic
// flags: --target=bpfel -O2 -g -mcpu=v1
// flags: --target=bpfel -O2 -g -mcpu=v2
// flags: --target=bpfel -O2 -g -mcpu=v3
// expect: loads
#define PROGRAM __attribute__((section("tc"))) int program(void *context)
static unsigned (*draw)(void) = (void *)7;
unsigned char table[256];
volatile unsigned char one, other;
PROGRAM { return table[(unsigned char)(one ^ other)]; }

// case: a-product-is-tested
// flags: --target=bpfel -O2 -g -mcpu=v1
// flags: --target=bpfel -O2 -g -mcpu=v2
// flags: --target=bpfel -O2 -g -mcpu=v3
// expect: loads
#define PROGRAM __attribute__((section("tc"))) int program(void *context)
static unsigned (*draw)(void) = (void *)7;
int table[50];
PROGRAM {
  unsigned index = draw() * draw();
  return index < 50 ? table[index] : 0;
}

// case: the-index-is-the-tested-copy
// flags: --target=bpfel -O2 -g -mcpu=v1
// flags: --target=bpfel -O2 -g -mcpu=v2
// flags: --target=bpfel -O2 -g -mcpu=v3
// expect: loads
#define PROGRAM __attribute__((section("tc"))) int program(void *context)
static unsigned (*draw)(void) = (void *)7;
long table[12];
PROGRAM {
  int first = draw();
  unsigned second = draw();
  if (first < 0 || first > 11) return 0;
  return table[first] + table[second < 11 ? second : 11];
}

// case: each-arm-tests-the-index
// flags: --target=bpfel -O2 -g -mcpu=v1
// flags: --target=bpfel -O2 -g -mcpu=v2
// flags: --target=bpfel -O2 -g -mcpu=v3
// expect: loads
#define PROGRAM __attribute__((section("tc"))) int program(void *context)
static unsigned (*draw)(void) = (void *)7;
int reads[6][5], writes[6][5];
PROGRAM {
  unsigned row = draw();
  if (draw() & 1) return row < 6 ? reads[row][1] : 0;
  if (row < 6) writes[row][1] = 2;
  return 1;
}

// case: a-pointer-less-a-field-offset
// flags: --target=bpfel -O2 -g -mcpu=v1
// flags: --target=bpfel -O2 -g -mcpu=v2
// flags: --target=bpfel -O2 -g -mcpu=v3
// expect: loads
struct list_head { int unused; };
struct task_struct { int tgid; struct list_head tasks; } __attribute__((preserve_access_index));
static long (*peek)(void *, unsigned, const void *) = (void *)113;
char licence[] __attribute__((section("license"))) = "GPL";
__attribute__((section("tp_btf/sched_wakeup"))) int program(char **arguments) {
  struct task_struct *task = (void *)(arguments[0] - __builtin_preserve_field_info(task->tasks, 0));
  int tgid;
  return peek(&tgid, 4, &task->tgid) == 0 && tgid == 2;
}

// case: only-a-jump-closes-a-loop
// flags: --target=bpfel -O2 -g -mcpu=v1
// flags: --target=bpfel -O2 -g -mcpu=v2
// flags: --target=bpfel -O2 -g -mcpu=v3
// expect: loads
#define PROGRAM __attribute__((section("tc"))) int program(void *context)
static unsigned (*draw)(void) = (void *)7;
PROGRAM {
  unsigned sum = 0, node = draw();
#pragma nounroll
  for (int step = 0; node && step < 8; step++) {
    sum ^= draw();
    if (draw() & 4) break;
    if ((node = draw()) & 1) node = draw() & ~7;
  }
  return sum;
}

// case: a-long-jump-leaves-room-for-patches
// flags: --target=bpfel -O2 -g -mcpu=v3
// expect: loads
#define PROGRAM __attribute__((section("tc"))) int program(void *context)
static unsigned (*draw)(void) = (void *)7;
#define FOUR(x) x x x x
volatile unsigned long cell;
PROGRAM {
  // The kernel turns each division into several instructions.
  unsigned long value = draw(), divisor = draw();
  if (draw()) {
    FOUR(FOUR(FOUR(FOUR(FOUR(FOUR(cell = value; cell = value; cell = value; cell = value; cell = value; cell = value; cell = value;))))))
    FOUR(FOUR(FOUR(FOUR(FOUR(cell = cell / divisor;)))))
  }
  return 0;
}

// case: a-small-difference-is-not-zero
// flags: --target=bpfel -O2 -g -mcpu=v2
// flags: --target=bpfel -O2 -g -mcpu=v3
// expect: loads
#define PROGRAM __attribute__((section("tc"))) int program(void *context)
static long (*load_bytes)(void *, unsigned, void *, unsigned) = (void *)26;
volatile unsigned char used;
volatile unsigned char last_room;
PROGRAM {
  char padding[8] = {0};
  unsigned char room = 8 - (used & 7);
  last_room = room;
  return load_bytes(context, 0, padding, room);
}

// case: many-branches-in-a-long-loop
// flags: --target=bpfel -O2 -g -mcpu=v3
// expect: loads
#define PROGRAM __attribute__((section("tc"))) int program(void *context)
static unsigned (*draw)(void) = (void *)7;
volatile int seen;
#define MAYBE if (draw()) seen = 1;
PROGRAM {
#pragma nounroll
  for (int round = 0; round < 1500; round++) {
    if (!draw()) {
      (void)seen;
      continue;
    }
    MAYBE MAYBE MAYBE MAYBE MAYBE MAYBE
  }
  return 0;
}
