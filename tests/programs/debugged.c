// What `tests/debug.rs` asks a debugger about.

enum colour { RED, GREEN };
struct point { int x; long long y; unsigned flags : 3; };
struct point origin = {1, -2, 5};
static const char greeting[] = "hello";
_Thread_local int per_thread = 9;
volatile int sink;
const void *volatile last_seen;

__attribute__((noinline)) void stop(const void *seen) { last_seen = seen; }

static inline __attribute__((always_inline)) void inlined(int doubled) {
  stop(greeting);
  sink = doubled;
}

__attribute__((noinline)) int work(int count, enum colour colour, double scale) {
  struct point local = {count, 7, 2};
  int never_computed = count + 100;
  stop(&local);
  {
    short inner = count * 3;
    inlined(count * 2);
    sink = inner;
  }
  return count + colour + (scale > 1);
}

int main(void) {
  sink = 20;
  return work(sink, sink == 20 ? GREEN : RED, sink / 8.0) != 21 + 1 || per_thread != 9;
}
