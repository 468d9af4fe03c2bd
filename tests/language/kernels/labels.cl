/* Case labels within the statements of their switch, and variables that a label skips. */
#include "check.h"

int duff(global const int *from, int count) {
    int sum = 0, rounds = (count + 3) / 4;
    switch (count % 4) {
    case 0:
        do {
            sum += *from++;
        case 3: sum += *from++;
        case 2: sum += *from++;
        case 1: sum += *from++;
        } while (--rounds > 0);
    }
    return sum;
}

/* Each step that runs adds a digit. */
#define STEP(digit) (trail = 10 * trail + digit)

ulong wander(int x, int y) {
    ulong trail = 0;
    int i = 1;
    switch (STEP(1), x) {
    case 0: STEP(2);
        if (STEP(3), y) {
            STEP(4);
        case 1: STEP(5);
            break;
        } else if (y == 0) {
        default: STEP(6);
        } else
        case 2: STEP(7);
        for (i = 0; STEP(8), i < 2; i++) {
            if (i)
                continue;
            switch (y) {
            case 3: return 0; /* this switch's own */
            }
        case 3: STEP(9);
            if (y)
                break;
        }
    case 4: STEP(1);
    }
    return trail;
}

int skip_declarations(int x, global int *a, global int *b) {
    int rounds = 0;
    switch (x)
        while (rounds < 3) {
            const int table[] = {5, 6, 7};
            global int *p = a;
            int square = rounds * rounds;
            if (false) {
            case 1: p = b, square = 100;
            }
            x += p[1] + square + table[rounds++];
        }
    return x;
}

TEST(nested_labels, 8) {
    BEGIN;
    const int id = get_local_id(0);
    CHECK(duff(a, id + 1) == id * (id + 1) / 2 && duff(b, I(6)) == 6015);
    const ulong trails[][3] = {{0, 1, 12345}, {0, 0, 123689881}, {1, 0, 15},  {2, 1, 17891},
                               {3, 0, 1981},  {3, 1, 191},       {4, 0, 11}, {9, 1, 16891}};
    CHECK(wander(trails[id][0], trails[id][1]) == trails[id][2] && wander(I(3), I(3)) == 191);
    CHECK(skip_declarations(id, a, b) == (id == 1 ? 1 + 1106 + 8 + 12 : id));
    END;
}
