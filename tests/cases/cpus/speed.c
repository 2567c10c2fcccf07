// What only fast code has: work that moves above a branch.

// case: a-load-joins-the-branch-that-guards-it
// flags: --target=hexagon-linux-musl -O2
// has: \{[^}]*if \(!?p0\.new\) r\d+ = memw[^}]*if \(!?p0\.new\) jump
// expect: runs
struct node { struct node *next; int value; };
int total;
__attribute__((noinline)) void note(int value) { total += value; }
__attribute__((noinline)) int second(struct node *node, int otherwise) {
  if (node) note(node->next->value * 3);
  return otherwise + total;
}
int main(void) {
  struct node last = {0, 5}, first = {&last, 1};
  return second(0, 7) != 7 || second(&first, 1) != 16;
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
