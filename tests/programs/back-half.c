// Gives each pass after selection something to do.
int note(int);
void fill(int *, int *);

int mix(int *out, int a, int b, int c) {
    int first[4], second[4];
    fill(first, second);
    int x = note(a ^ 77), y = note(b);
    if (x > y)
        out[1] = note(first[2] - x) + c;
    else
        out[2] = note(second[1] + y) ^ a;
    out[0] = x - y;
    return note(b + c);
}

void clamp(int *value, int *count, int most) {
    if (*value > most)
        *count = most;
    note(most);
}

int total(const int *values, int count) {
    int sum = 0;
    for (int index = 0; index < count; index++)
        sum = sum * 31 + values[index];
    return sum;
}

void number(int *to, int count) {
    for (int index = 0; index < count; index++)
        to[index] = index;
}

// The last branch goes, since both of its sides leave the same result.
int first_error(int a, int b) {
    int error = note(a);
    if (error)
        return error;
    if (b && (error = note(b)))
        return error;
    return 0;
}

// Two moves become one of a pair.
int grow(int *p, int a, int b) { return mix(p, (a + b) * 4, a, b) + (a + b) * 4; }

#define STEP(name, last)                                                                                               \
    int name(int *p, int *q) {                                                                                         \
        p[0] = (q[1] << 3) ^ q[2];                                                                                     \
        p[5] = (q[7] + q[9]) | p[4];                                                                                   \
        if (note(p[3]) == last)                                                                                        \
            return note(q[last]);                                                                                      \
        return note(last) + p[last];                                                                                   \
    }
STEP(one, 11)
STEP(two, 12)
STEP(three, 13)

// A predicate is spilled across the call.
int *search(int *table) {
    int low = 0, high = 65, middle = 0;
    while (low <= high) {
        int order = note(table[middle = (low + high) / 2]);
        if (order == 0)
            break;
        if (order < 0)
            high = middle - 1;
        else
            low = middle + 1;
    }
    return low > high ? 0 : &table[middle];
}
