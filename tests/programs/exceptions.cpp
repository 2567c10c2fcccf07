// Exceptions pass through frames of every shape, run destructors, and restore registers.

#include <stdio.h>

#define APART __attribute__((noinline))

struct Base { int code; virtual ~Base() {} };
struct Derived : Base { explicit Derived(int own) { code = own; } };
struct Noisy { int name; ~Noisy() { printf("~%d ", name); } };

static volatile int seed = 3;

template <typename T> APART void raise(T value) { if (seed) throw value; }

// Its early exit needs no frame.
APART static long shrunk(long depth) {
  if (depth > 100) return 0;
  if (depth == 0) raise(Derived(7));
  long kept = depth * seed;
  return shrunk(depth - 1) * kept + kept;
}

APART static void large(int count) {
  Noisy guard{1};
  volatile char fixed[70000];
  volatile char *varying = (char *)__builtin_alloca(count * 16);
  fixed[count] = varying[count] = 1;
  shrunk(count);
}

APART static void variadic(int count, ...) {
  Noisy guard{2};
  __builtin_va_list list;
  __builtin_va_start(list, count);
  large(__builtin_va_arg(list, int));
}

APART static void again() {
  try {
    variadic(1, seed);
  } catch (int) {
    puts("wrong");
  } catch (...) {
    printf("again ");
    throw;
  }
}

// These repeat, so that their calls are outlined.
#define REPEATED(name) APART static int name(int x) { Noisy guard{x}; raise(x * seed + 11); raise(x * seed + 12); return x; }
REPEATED(one) REPEATED(two) REPEATED(three)

int main() {
  int a = seed, b = seed * 5, c = seed * 7, d = seed * 11;
  double e = seed * 0.5;
  try {
    again();
  } catch (const Base &error) {
    printf("caught %d, kept %d %d %d %d %d\n", error.code, a, b, c, d, int(e * 2));
  }
  int (*const functions[])(int) = {one, two, three};
  for (auto function : functions) {
    try {
      a += function(a);
    } catch (long) {
      puts("wrong");
    } catch (int value) {
      a += value;
    }
  }
  printf("%d\n", a);
}
