/* Walks at random between two walls, and counts the bumps. */
#include <stdio.h>
#include <stdlib.h>

static unsigned next(unsigned state) { return state * 1664525u + 1013904223u; }

static int step(unsigned state) { return state >> 31 ? 1 : -1; }

static int outside(int place, int wall) { return place < -wall || place > wall; }

static int moved(int place, unsigned state) { return place + step(state); }

int main(int argc, char **argv)
{
    long steps = 500000L * (argc > 1 ? atoi(argv[1]) : 1), bumps = 0;
    unsigned state = 1;
    int place = 0;
    while (steps-- > 0) {
        state = next(state);
        place = moved(place, state);
        if (outside(place, 20)) {
            place = 0;
            bumps++;
        }
    }
    printf("%ld\n", bumps);
    return 0;
}
