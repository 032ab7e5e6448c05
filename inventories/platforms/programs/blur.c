/* Blurs a grey image by averaging each pixel's four neighbours. */
#include <stdio.h>
#include <stdlib.h>

#define SIDE 128

static unsigned char image[SIDE][SIDE], blurred[SIDE][SIDE];

static void paint(int shift)
{
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            image[y][x] = (unsigned char)(blurred[y][x] + x + shift);
}

static void blur(void)
{
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 1; x < SIDE - 1; x++)
            blurred[y][x] =
                (image[y - 1][x] + image[y + 1][x] + image[y][x - 1] + image[y][x + 1]) / 4;
}

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? atoi(argv[1]) : 1;
    for (int round = 0; round < 50 * rounds; round++) {
        paint(round);
        blur();
    }
    printf("%d\n", blurred[SIDE / 2][SIDE / 2]);
    return 0;
}
