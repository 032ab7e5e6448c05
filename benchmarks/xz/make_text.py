"""Writes word-like text to standard output: make_text.py SCALE.

Zeros or random bytes would hide what the options do. SHAKE-256 and integer arithmetic give the
same bytes on every Python and architecture, which the random module does not promise.
"""

import hashlib
import itertools
import struct
import sys
from typing import Iterator, List

BYTES_PER_SCALE = 512 * 1024

_LETTERS = b"eeeeeeetttttaaaaaooooiiiinnnnsssshhhrrrrddlllccuummwffggyppbvkxz"
_RANK_BITS = 13
_ENDINGS = [b".\n", b", ", *[b" "] * 14]
_PHRASES = 1024


def draws(purpose: str) -> Iterator[int]:
    for block in itertools.count():
        data = hashlib.shake_256(f"{purpose} {block}".encode()).digest(4096)
        yield from struct.unpack("<1024I", data)


def vocabulary() -> List[bytes]:
    """The commonest words come first, and are the shortest."""
    numbers = draws("words")
    lengths = [2 + rank.bit_length() // 3 + next(numbers) % 4 for rank in range(1 << _RANK_BITS)]
    return [bytes(_LETTERS[next(numbers) % len(_LETTERS)] for _ in range(n)) for n in lengths]


def phrases() -> Iterator[bytes]:
    """Words whose frequency falls with their rank. Every fourth phrase repeats an earlier one."""
    words, numbers = vocabulary(), draws("text")

    def word(number: int) -> bytes:
        rank = (number >> 16) % (2 << (number >> 4 & 0xFFF) % _RANK_BITS)
        return words[rank] + _ENDINGS[number % len(_ENDINGS)]

    def phrase() -> bytes:
        return b"".join(word(next(numbers)) for _ in range(2 + next(numbers) % 6))

    known = [phrase() for _ in range(_PHRASES)]
    for number in draws("phrases"):
        place = (number >> 2) % _PHRASES
        if number % 4:
            known[place] = phrase()
        yield known[place]


def main(scale: float) -> None:
    left = max(1, round(scale * BYTES_PER_SCALE))
    for phrase in phrases():
        left -= sys.stdout.buffer.write(phrase[:left])
        if not left:
            return


if __name__ == "__main__":
    main(float(sys.argv[1]))
