/* Sums the squared differences between a signal and shifted copies of it. */
#include <stdio.h>
#include <stdlib.h>

#define LENGTH 4096
#define SHIFTS 500

static short samples[LENGTH + SHIFTS];

static void record(int phase)
{
    for (int i = 0; i < LENGTH + SHIFTS; i++)
        samples[i] = (short)((i * 7 + phase) & 255);
}

static int distance(int shift)
{
    int sum = 0;
    for (int i = 0; i < LENGTH; i++)
        sum += (samples[i] - samples[i + shift]) * (samples[i] - samples[i + shift]);
    return sum;
}

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? atoi(argv[1]) : 1;
    long long total = 0;
    for (int round = 0; round < rounds; round++) {
        record(round);
        for (int shift = 0; shift < SHIFTS; shift++)
            total += distance(shift);
    }
    printf("%lld\n", total);
    return 0;
}
