/* Smooths a signal many times, and prints a checksum and a compensated sum. */
#include <stdio.h>

enum { LENGTH = 4096, PASSES = 3000, TERMS = 1000000 };

static unsigned short signal[LENGTH], next[LENGTH];

static unsigned short blend(unsigned left, unsigned middle, unsigned right)
{
    return (left + 2 * middle + right + 3) / 4 ^ (left >> 9);
}

static unsigned smooth(void)
{
    unsigned checksum = 0;
    for (int pass = 0; pass < PASSES; pass++) {
        for (int i = 1; i < LENGTH - 1; i++)
            next[i] = blend(signal[i - 1], signal[i], signal[i + 1]);
        for (int i = 0; i < LENGTH; i++)
            checksum += signal[i] = next[i] + i;
    }
    return checksum;
}

/* -ffast-math takes `lost` for zero, which it is only on paper. */
static float compensated_sum(void)
{
    float sum = 0, lost = 0;
    for (int i = 0; i < TERMS; i++) {
        float term = 0.1f - lost, total = sum + term;
        lost = (total - sum) - term;
        sum = total;
    }
    return sum;
}

int main(void)
{
    for (int i = 0; i < LENGTH; i++)
        signal[i] = i * 2654435761u >> 16;
    printf("%u %.0f\n", smooth(), compensated_sum());
    return 0;
}
