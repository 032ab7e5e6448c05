/* Adds a multiple of one vector to another, many times over. */
#include <stdio.h>
#include <stdlib.h>

#define LENGTH 2048

static float x[LENGTH], y[LENGTH];

static void fill(void)
{
    for (int i = 0; i < LENGTH; i++)
        x[i] = (float)(i % 17);
}

static void add_multiple(float factor)
{
    for (int i = 0; i < LENGTH; i++)
        y[i] += factor * x[i];
}

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? atoi(argv[1]) : 1;
    fill();
    for (int round = 0; round < 1000 * rounds; round++)
        add_multiple(round % 2 ? 0.5f : -0.25f);
    printf("%g\n", y[5]);
    return 0;
}
