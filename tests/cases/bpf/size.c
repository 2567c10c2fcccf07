// What makes eBPF smaller, with and without a known kernel.

// case: immediates-go-where-an-old-verifier-takes-them
// flags: --target=bpfel -O2 -g -mcpu=v1 -fisel=--bpf-kernel=6.1
// flags: --target=bpfel -O2 -g -mcpu=v3 -fisel=--bpf-kernel=6.1.0-18-amd64
// has: \) = 11$
// has: \(r10 - \d+\) = 22$
// lacks: \) = (33|3)$
// expect: loads
static long (*store_bytes)(void *, unsigned, void *, unsigned, unsigned long) = (void *)9;
int seen, slots[4];
__attribute__((section("tc"))) int program(int *context) {
  int only_passed = 22;
  volatile unsigned long read_back = 3;
  seen = 11;
  context[2] = 33;
  store_bytes(context, 0, &only_passed, 4, 0);
  return slots[read_back];
}

// case: a-callback-reads-the-stack
// flags: --target=bpfel -O2 -g -fisel=--bpf-kernel=6.1
// lacks: \(r10 - \d+\) = 3$
// expect: loads
static long (*loop)(unsigned, void *, void *, unsigned long) = (void *)181;
int slots[4];
static long round(unsigned count, unsigned long *index) { slots[*index] += count; return 0; }
__attribute__((section("tc"))) int program(void *context) {
  unsigned long index = 3;
  return loop(5, round, &index, 0);
}

// case: a-new-kernel-takes-immediates-anywhere
// flags: --target=bpfel -O2 -g -mcpu=v3 -fisel=--bpf-kernel=6.6
// flags: --target=bpfel -O2 -g -mcpu=v4
// has: \(r1 \+ 8\) = 33$
int mark(int *context) { return context[2] = 33, 0; }

// case: an-unknown-kernel-gets-no-immediates-and-no-loops
// flags: --target=bpfel -O2 -g -mcpu=v3
// lacks: \) = \d+$|goto
long seen, from[16], to[16];
int copy(void *context) { seen = 1; __builtin_memcpy(to, from, sizeof to); return 0; }

// case: long-fills-and-copies-are-loops
// flags: --target=bpfel -O2 -g -mcpu=v1 -fisel=--bpf-kernel=5.3
// flags: --target=bpfel -O2 -g -mcpu=v3 -fisel=--bpf-kernel=6.1
// has: (?s)goto \.L.*goto \.L
// lacks: \(r\d+ [-+] 64\)
// expect: loads
static long (*store_bytes)(void *, unsigned, void *, unsigned, unsigned long) = (void *)9;
char from[131], to[131];
__attribute__((section("tc"))) int program(void *context) {
  char zeros[203] = {0};
  __builtin_memcpy(to, from, sizeof to);
  return store_bytes(context, 0, zeros, sizeof zeros, 0);
}

// case: a-level-that-the-kernel-lacks
// flags: --target=bpfel -O2 -g -mcpu=v4 -fisel=--bpf-kernel=6.1
// expect: fails
// has: `v4` needs Linux 6\.6
int nothing(void) { return 0; }

// case: globals-are-copied-as-wide-as-they-lie
// flags: --target=bpfel -O2 -g
// has: \*\(u64 \*\)\(r\d \+ 8\) =
// has: \.bss +NOBITS .* 8$
// lacks: u8 \*
// expect: loads
char first[16], second[16];
__attribute__((section("tc"))) int program(void *context) { __builtin_memcpy(first, second, 16); return 0; }

// case: a-bit-test-chooses-without-a-goto
// flags: --target=bpfel -O2 -g
// lacks: ^\tgoto
int choose(unsigned long *words) { words[1] = words[0] & 4 ? 'x' : '-'; return 0; }
