"""Writes a YUV4MPEG2 video to standard output: make_video.py SCALE.

A camera pans over a textured landscape while tiles cross it, under changing light and some grain.
That gives motion search, reference frames and weighted prediction real work. SHAKE-256 and integer
arithmetic give the same bytes on every Python and architecture.
"""

import hashlib
import sys
from typing import List

FRAMES_PER_SCALE = 64
WIDTH, HEIGHT = 128, 96

_SIDE = 256
_TILES = 6
_LIGHT_STEPS = 24
_GRAIN = bytes(value % 5 for value in range(256))


def noise(purpose: str, size: int) -> bytes:
    return hashlib.shake_256(purpose.encode()).digest(size)


def landscape(name: str) -> List[bytes]:
    """Rows of a square in which coarse, middling and fine patches overlap."""
    coarse, middling, fine = (noise(f"{name} {layer}", _SIDE * _SIDE) for layer in range(3))
    return [
        bytes(
            24
            + coarse[(y + x // 3) // 23 * _SIDE + (x + y // 2) // 29] * 3 // 8
            + middling[y // 7 * _SIDE + x // 5] // 4
            + fine[y // 2 * _SIDE + x // 2] // 8
            for x in range(_SIDE)
        )
        for y in range(_SIDE)
    ]


def bounce(position: int, most: int) -> int:
    """Goes from 0 to `most` and back, again and again."""
    return most - abs(position % (2 * most) - most)


def picture(ground: List[bytes], frame: int) -> List[bytearray]:
    left, top = bounce(frame * 3 // 2, _SIDE - WIDTH), bounce(frame * 2 // 3, _SIDE - HEIGHT)
    rows = [bytearray(row[left : left + WIDTH]) for row in ground[top : top + HEIGHT]]
    for tile in range(_TILES):
        size = 14 + 4 * tile
        x = bounce(37 * tile + frame * (2 + tile % 3), WIDTH - size)
        y = bounce(53 * tile + frame * (1 + tile % 4), HEIGHT - size)
        for line in range(size):
            rows[y + line][x : x + size] = ground[-1 - line - 30 * tile][-size:]
    return rows


def filmed(rows: List[bytearray], frame: int) -> bytes:
    light = bounce(frame, _LIGHT_STEPS)
    lit = b"".join(rows).translate(bytes(min(value + light, 250) for value in range(256)))
    grain = noise(f"grain {frame}", len(lit)).translate(_GRAIN)
    # No sum passes 255, so one addition of two long numbers adds every pair of bytes.
    return (int.from_bytes(lit, "big") + int.from_bytes(grain, "big")).to_bytes(len(lit), "big")


def main(scale: float) -> None:
    luma, *colours = map(landscape, "YUV")
    output = sys.stdout.buffer
    output.write(f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F25:1 Ip A1:1 C420jpeg\n".encode())
    for frame in range(max(1, round(scale * FRAMES_PER_SCALE))):
        output.write(b"FRAME\n" + filmed(picture(luma, frame), frame))
        for colour in colours:
            output.writelines(row[::2] for row in picture(colour, frame)[::2])


if __name__ == "__main__":
    main(float(sys.argv[1]))
