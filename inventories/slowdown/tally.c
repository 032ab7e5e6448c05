/* Counts the different numbers in a random list, with a hash table or by sorting. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT 400000
#define BUCKETS 262144

static unsigned numbers[COUNT], first[BUCKETS], next[COUNT + 1];

static int by_size(const void *a, const void *b) {
    return (*(const unsigned *)a > *(const unsigned *)b) - (*(const unsigned *)a < *(const unsigned *)b);
}

int is_known(unsigned number) {
    for (unsigned at = first[number % BUCKETS]; at; at = next[at])
        if (numbers[at - 1] == number) return 1;
    return 0;
}

int count_by_hashing(void) {
    int different = 0;
    for (unsigned at = 0; at < COUNT; at++) {
        if (is_known(numbers[at])) continue;
        next[at + 1] = first[numbers[at] % BUCKETS];
        first[numbers[at] % BUCKETS] = at + 1;
        different++;
    }
    return different;
}

int count_by_sorting(void) {
    int different = 1;
    qsort(numbers, COUNT, sizeof *numbers, by_size);
    for (int at = 1; at < COUNT; at++) different += numbers[at] != numbers[at - 1];
    return different;
}

int main(int count, char **words) {
    for (int at = 0; at < COUNT; at++) numbers[at] = rand() % (4 * COUNT);
    printf("%d\n", count > 1 && !strcmp(words[1], "hash") ? count_by_hashing() : count_by_sorting());
}
