/* Prints the checks that fail. */
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

#define CHECK(condition) ((condition) || printf("line %d: %s\n", __LINE__, #condition))
#define APART __attribute__((noinline))

/* llc 22 gives both dead loads one register in one packet. */
long table[2], *somewhere = table;
APART void touch(int skip) {
    if (!skip) (void)*(volatile long *)somewhere;
    (void)*(volatile long *)&table[1];
}

/* llc 22 does not reduce the count. */
APART unsigned rotated(unsigned value, unsigned count) { return __builtin_rotateleft32(value, count); }

APART long long sum_of(int count, ...) {
    va_list list;
    long long sum = 0;
    va_start(list, count);
    while (count--) sum += va_arg(list, int) + va_arg(list, long long);
    va_end(list);
    return sum;
}

struct strict { _Alignas(32) int value; };
APART int strict_value(int first, ...) {
    va_list list;
    va_start(list, first);
    first += va_arg(list, struct strict).value;
    va_end(list);
    return first;
}

APART int misalignment(int count) {
    _Alignas(64) volatile char fixed[3];
    volatile char varying[count];
    varying[count - 1] = fixed[0] = 1;
    return ((unsigned)fixed & 63) + varying[count - 1] - fixed[0];
}

static void atomics(void) {
    static _Atomic char bytes[4] = {1, 2, 3, 4};
    static _Atomic long long wide = 0xffffffff;
    char expected = 3;
    CHECK(atomic_fetch_add(&bytes[1], 255) == 2 && bytes[1] == 1 && bytes[2] == 3);
    CHECK(atomic_compare_exchange_strong(&bytes[2], &expected, 9) && bytes[2] == 9 && bytes[3] == 4);
    CHECK(++wide == 0x100000000);
}

static void addressing(void) {
    static _Alignas(65536) int ring[4] = {10, 11, 12, 13};
    void *place = ring + 3;
    CHECK(__builtin_HEXAGON_L2_loadri_pci(&place, 4, sizeof ring, ring) == 13 && place == ring);
    __builtin_HEXAGON_S2_storeri_pci(&place, -4, sizeof ring, 20, ring);
    CHECK(ring[0] == 20 && place == ring + 3);
    CHECK(__builtin_HEXAGON_L2_loadrub_pcr(&place, sizeof ring | 8 << 17, ring) == 13 && place == ring + 1);
    int value;
    place = __builtin_brev_ldw(ring + 0x400, &value, 0x1000);
    CHECK(value == 12 && place == (char *)ring + 0x2000);
    __builtin_brev_stw(place, 21, 0);
    CHECK(ring[1] == 21);
}

APART int swapped_difference(int left, int right) {
    __asm__("{ %0 = %1; %1 = %0 }" : "+r"(left), "+r"(right));
    return left - right;
}

typedef unsigned char bytes __attribute__((vector_size(8)));
APART bytes in_lanes(bytes left, bytes right) { return left + right - (bytes){1, 1, 1, 1, 1, 1, 1, 1}; }

/* The count is not always a multiple of the step, or more than none. */
APART int strided(const char *from, const char *to) {
    int sum = 0;
    _Pragma("nounroll") do sum = sum * 3 + *from, from += 4; while (from < to);
    return sum;
}

int main(void) {
    static const char text[] = "\1...\2...\3...";
    volatile int three = 3;
    touch(three), touch(three - 3);
    CHECK(rotated(0x80000001, 30 + three) == 3);
    CHECK(sum_of(three, 1, 1LL << 40, 2, 3LL, 4, 5LL) == (1LL << 40) + 15);
    CHECK(strict_value(three, (struct strict){4}) == 7);
    CHECK(misalignment(three) == 0);
    atomics();
    addressing();
    CHECK(swapped_difference(three, 10) == 7);
    CHECK((long long)in_lanes((bytes){255, 0, three}, (bytes){2, 0, 128}) == (long long)0xffffffffff82ff00);
    CHECK(strided(text, text + 6 + three) == 18 && strided(text + 4, text + three) == 2);
}
