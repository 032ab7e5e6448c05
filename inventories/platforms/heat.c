/* Spreads heat along a rod. The lab never times this program: it is the one to predict. */
#include <stdio.h>

#define CELLS 2048

static float now[CELLS], later[CELLS];

static void spread(void)
{
    for (int i = 1; i < CELLS - 1; i++)
        later[i] = 0.25f * (now[i - 1] + now[i + 1]) + 0.5f * now[i];
}

static void warm(float heat)
{
    for (int i = 0; i < CELLS; i++)
        now[i] = later[i] + heat;
}

int main(void)
{
    for (int step = 0; step < 50000; step++) {
        warm(0.001f);
        spread();
    }
    printf("%g\n", now[CELLS / 2]);
    return 0;
}
