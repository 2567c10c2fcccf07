/* C that needs the runtime, the linker or the calling convention. It prints what it computes. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

struct mixed { float f; int i; };
struct large { long a[5]; };

static volatile int seed = 3;
static int constructed;
static jmp_buf escape;
int tentative;
extern int absent __attribute__((weak));

__attribute__((constructor)) static void construct(void) { constructed = seed; }

APART struct mixed swap(struct mixed m) { return (struct mixed){m.i, (int)m.f}; }
APART struct large reverse(struct large l) { return (struct large){{l.a[4], l.a[3], l.a[2], l.a[1], l.a[0]}}; }

APART long double total(int count, ...) {
  va_list list;
  long double sum = 0;
  va_start(list, count);
  while (count--) {
    sum += va_arg(list, int);
    sum *= va_arg(list, long double);
    sum -= va_arg(list, double);
  }
  va_end(list);
  return sum;
}

APART double many(double a, double b, double c, double d, double e, double f, double g, double h, double i, float j) {
  return a - b + c - d + e - f + g - h + i * j;
}

APART int interpret(const unsigned char *code) {
  static const void *steps[] = {&&stop, &&increment, &&twice};
  int value = 0;
  goto *steps[*code++];
increment:
  value++;
  goto *steps[*code++];
twice:
  value *= 2;
  goto *steps[*code++];
stop:
  return value;
}

APART const char *name(int n) {
  switch (n) {
  case 0: return "zero";
  case 1: return "one";
  case 2: return "two";
  case 3: return "three";
  case 5: return "five";
  default: return "many";
  }
}

APART long squares(int n) {
  long sum = 0;
  for (int length = 1; length <= n; length++) {
    long array[length];
    for (int i = 0; i < length; i++) array[i] = i * i;
    sum += array[length - seed % length - 1];
  }
  return sum;
}

APART void leave(int value) { longjmp(escape, value); }
static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

int main(void) {
  struct mixed m = swap((struct mixed){seed + 0.5f, 7});
  printf("%d %d %d %g %d\n", constructed, tentative, &absent == 0, m.f, m.i);
  printf("%ld\n", reverse((struct large){{1, 2, 3, 4, seed}}).a[0]);
  printf("%.12Lf\n", total(3, 1, 1.5L, 0.25, 2, 2.5L, 0.5, seed, 1.0L / seed, 0.125));
  printf("%g\n", many(1, 2, 3, 4, 5, 6, 7, 8, 9, seed));
  printf("%d %s %s %ld\n", interpret((const unsigned char *)"\1\2\1\2"), name(seed), name(seed + 1), squares(9));

  unsigned _BitInt(128) wide = ((unsigned _BitInt(128))seed << 100) / (seed + 4);
  printf("%llx %llx %g\n", (unsigned long long)(wide >> 64), (unsigned long long)wide, (double)wide);
  printf("%g %g %g %d\n", floor(seed / 2.0), fmod(10, seed), sqrt(seed * 3), seed / 2.0L < 1.75L);

  int numbers[64];
  for (int i = 0; i < 64; i++) numbers[i] = (i * seed * 37) % 101;
  qsort(numbers, 64, sizeof *numbers, compare);
  long sum = 0;
  for (int i = 0; i < 64; i++) sum += numbers[i] * i;
  printf("%ld\n", sum);

  int before = seed * 11;
  switch (setjmp(escape)) {
  case 0: leave(2);
  default: printf("%d\n", before);
  }
  return 0;
}
