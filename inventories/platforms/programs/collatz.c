/* Finds the longest Collatz chain that starts below a limit. */
#include <stdio.h>
#include <stdlib.h>

static int is_even(unsigned long long n) { return n % 2 == 0; }

static unsigned long long next(unsigned long long n) { return is_even(n) ? n / 2 : 3 * n + 1; }

static int larger(int a, int b) { return a > b ? a : b; }

static int chain(unsigned long long n) { return n == 1 ? 0 : 1 + chain(next(n)); }

int main(int argc, char **argv)
{
    int limit = 5000 * (argc > 1 ? atoi(argv[1]) : 1), longest = 0;
    for (int start = 1; start < limit; start++)
        longest = larger(longest, chain(start));
    printf("%d\n", longest);
    return 0;
}
