/* Counts the ways to place nine queens. */
#include <stdio.h>
#include <stdlib.h>

static unsigned lowest(unsigned bits) { return bits & -bits; }

static unsigned without(unsigned bits, unsigned taken) { return bits & ~taken; }

static int is_full(unsigned board, unsigned files) { return files == board; }

static long place(unsigned board, unsigned files, unsigned rising, unsigned falling)
{
    long ways = is_full(board, files);
    unsigned open = without(board, files | rising | falling);
    while (open) {
        unsigned queen = lowest(open);
        open = without(open, queen);
        ways += place(board, files | queen, (rising | queen) << 1, (falling | queen) >> 1);
    }
    return ways;
}

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? atoi(argv[1]) : 1;
    volatile unsigned board = (1u << 9) - 1;
    long ways = 0;
    for (int round = 0; round < 20 * rounds; round++)
        ways += place(board, 0, 0, 0);
    printf("%ld\n", ways);
    return 0;
}
