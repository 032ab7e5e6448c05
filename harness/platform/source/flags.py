"""The compiler flags that may reach gcc. Others could make it run programs or write files."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

_FOLDER_FLAGS = ("-I", "-isystem", "-iquote", "-idirafter", "-isysroot", "--sysroot")
_FILE_FLAGS = ("-include", "-imacros")
_WITH_VALUE = (*_FOLDER_FLAGS, *_FILE_FLAGS, "-D", "-U", "-x")
# The word after one of these is its value, even if it looks like a flag that is allowed.
_REFUSED_WITH_VALUE = {
    *("-o", "-MF", "-MT", "-MQ", "-B", "-wrapper", "-specs", "-include-pch", "-mllvm"),
    *("-Xclang", "-Xpreprocessor", "-Xassembler", "-Xlinker", "--param", "-arch", "-target"),
}
_PLAIN = re.compile(
    r"-std=(c|gnu|iso9899:)[\w+]+|-ansi|-pthread|-nostdinc(\+\+)?|-trigraphs"
    r"|-f(no-)?(exceptions|rtti|signed-char|unsigned-char|ms-extensions"
    r"|gnu89-inline|coroutines|concepts|char8_t|builtin|operator-names|asm|short-enums)"
    r"|-ffreestanding|-m(32|64)|-m(arch|cpu|fpu)=\w[\w.+-]*"
    r"|-m(no-)?(mmx|s?sse|avx|fma|f16c|bmi|popcnt|lzcnt|aes|pclmul|sha|crc32|altivec|vsx)[\w.]*"
)
_MACRO = re.compile(r"[A-Za-z_][^\n\0]*")
_LANGUAGES = {"c": False, "c-header": False, "c++": True, "c++-header": True}


@dataclass(frozen=True)
class Flags:
    words: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()
    cpp: bool | None = None

    def __add__(self, later: "Flags") -> "Flags":
        cpp = self.cpp if later.cpp is None else later.cpp
        return Flags(self.words + later.words, self.refused + later.refused, cpp)

    def definitions(self) -> tuple[bytes, ...]:
        """The macros of -D that no -U takes back, each as the text after #define."""
        found = {}
        for flag, value in pairwise(self.words):
            head, equals, body = value.partition("=")
            if flag == "-D":
                found[head.partition("(")[0]] = f"{head} {body if equals else 1}"
            elif flag == "-U":
                found.pop(value, None)
        return tuple(map(os.fsencode, found.values()))

    def values(self, flag: str) -> list[str]:
        return [self.words[at + 1] for at, word in enumerate(self.words) if word == flag]


def allowed(words: Iterable[str], folder: Path) -> Flags:
    """Keep what changes the meaning of source. Paths become absolute, so none reads as a flag."""
    kept: list[str] = []
    refused: list[str] = []
    cpp = None
    rest = iter(words)
    for word in rest:
        flag = next((flag for flag in _WITH_VALUE if word.startswith(flag)), None)
        if word in _REFUSED_WITH_VALUE:
            refused += [word, next(rest, "")]
        elif word == "-fopenmp":
            # The flag itself would move each parallel loop out of its function's graph.
            kept += ["-D", "_OPENMP=201511"]
        elif _PLAIN.fullmatch(word):
            kept.append(word)
        elif flag is None or "\0" in word:
            refused.append(word)
        else:
            value = word[len(flag) :].removeprefix("=") or next(rest, "")
            if flag == "-x" and value in _LANGUAGES:
                cpp = _LANGUAGES[value]
            elif flag in ("-D", "-U") and _MACRO.fullmatch(value):
                kept += [flag, value]
            elif flag in _FOLDER_FLAGS + _FILE_FLAGS and value and "\0" not in value:
                kept += [flag, _path(flag, value, folder)]
            else:
                refused.append(word)
    return Flags(tuple(kept), tuple(refused), cpp)


def _path(flag: str, value: str, folder: Path) -> str:
    path = os.path.abspath(folder / value)
    # gcc looks for such a header along the include path.
    searched = flag in _FILE_FLAGS and not os.path.exists(path) and value[0].isalnum()
    return value if searched else path
