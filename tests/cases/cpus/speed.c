// What only fast code has: work that moves above a branch.

// case: a-load-joins-the-branch-that-guards-it
// flags: --target=hexagon-linux-musl -O2
// has: \{[^}]*if \(!?p0\.new\) r\d+ = memw[^}]*if \(!?p0\.new\) jump
// expect: runs
struct node { struct node *next; int value; };
__attribute__((noinline)) int fourth(struct node *node, int otherwise) {
  return node ? node->next->next->next->value * otherwise : otherwise;
}
int main(void) {
  struct node ring = {&ring, 5};
  return fourth(0, 7) != 7 || fourth(&ring, 3) != 15;
}

// case: two-branches-share-a-packet
// flags: --target=hexagon-linux-musl -O2
// has: \{[^}]*if \(!?p0\.new\) jump[^}]*if \(!?p1\.new\) jump
// expect: runs
int total;
__attribute__((noinline)) void note(int value) { total = total * 10 + value; }
__attribute__((noinline)) void sort(int a, int b, int c) {
  if (__builtin_expect(a == b, 0)) note(1), note(1);
  else if (__builtin_expect(a > c, 0)) note(2), note(a);
  else note(3);
}
int main(void) {
  sort(4, 4, 0), sort(5, 4, 0), sort(5, 4, 9);
  return total != 11253;
}

// case: volatile-loads-keep-their-order-across-a-branch
// flags: --target=hexagon-linux-musl -O2
// has: (?s)\nread:.*memw\(r\d+\+#4\).*memw\(r\d+\+#8\)
int read(volatile int *device, int *table, int ready) {
  if (!ready) return 0;
  int first = device[1], second = device[2];
  return table[table[second]] + first;
}

// case: a-loop-starts-with-a-guard
// flags: --target=hexagon-linux-musl -O1
// has: if \(!?p\d\) memw
// expect: runs
__attribute__((noinline)) void pulse(volatile int *port, int mask, int count) {
  int is_on = (mask & 0x50) != 0;
  do {
    if (is_on) port[0] = count;
    port[1] = count;
  } while (--count);
}
int main(void) {
  int on[2] = {9, 9}, off[2] = {9, 9};
  pulse(on, 16, 3), pulse(off, 1, 3);
  return on[0] != 1 || off[0] != 9 || off[1] != 1;
}
