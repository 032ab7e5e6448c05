/* Multiplies two square matrices. */
#include <stdio.h>
#include <stdlib.h>

#define SIDE 64

static float left[SIDE][SIDE], right[SIDE][SIDE], product[SIDE][SIDE];

static void fill(void)
{
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++) {
            left[i][j] = (float)(i - j);
            right[i][j] = (float)(i + j);
        }
}

static void multiply(void)
{
    for (int i = 0; i < SIDE; i++)
        for (int k = 0; k < SIDE; k++)
            for (int j = 0; j < SIDE; j++)
                product[i][j] += left[i][k] * right[k][j];
}

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? atoi(argv[1]) : 1;
    fill();
    for (int round = 0; round < 10 * rounds; round++)
        multiply();
    printf("%g\n", product[1][2]);
    return 0;
}
