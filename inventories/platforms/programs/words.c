/* Counts the words and numbers in a text. */
#include <stdio.h>
#include <stdlib.h>

enum kind { SPACE, LETTER, DIGIT };

static int between(char c, char first, char last) { return c >= first && c <= last; }

static int is_letter(char c) { return between(c, 'a', 'z') || between(c, 'A', 'Z'); }

static enum kind kind_of(char c)
{
    if (is_letter(c))
        return LETTER;
    return between(c, '0', '9') ? DIGIT : SPACE;
}

static int starts_token(enum kind now, enum kind before) { return now != SPACE && now != before; }

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? atoi(argv[1]) : 1;
    const char *volatile text = "Ten machines ran 154 settings 3 times, and 2 of them failed. ";
    enum kind before = SPACE;
    long tokens = 0;
    for (int round = 0; round < 10000 * rounds; round++)
        for (const char *at = text; *at; at++) {
            enum kind now = kind_of(*at);
            tokens += starts_token(now, before);
            before = now;
        }
    printf("%ld\n", tokens);
    return 0;
}
