"""Writes lines of 32 to 158 characters to standard output: make_rows.py SCALE."""

import hashlib
import sys

ROWS_PER_SCALE = 10000


def main(scale: float) -> None:
    for row in range(max(1, round(scale * ROWS_PER_SCALE))):
        data = hashlib.shake_256(f"row {row}".encode()).digest(80)
        sys.stdout.buffer.write(data[: 16 + data[-1] % 64].hex().encode() + b"\n")


if __name__ == "__main__":
    main(float(sys.argv[1]))
