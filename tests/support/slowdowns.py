"""Small C programs, each with a known change between its two sides."""

import random
import subprocess
from dataclasses import dataclass, replace

LIBRARY = r"""
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#define APART __attribute__((noipa))
#define INLINE static inline __attribute__((always_inline))
volatile unsigned long sink;
unsigned cells[1 << 18];
INLINE void hash(long n) {
    unsigned long h = sink;
    while (n--) h = (h ^ n) * 1099511628211ul;
    sink = h;
}
INLINE void divide(long n) {
    double x = sink + 3.0;
    while (n--) x = (x + n) / 1.7;
    sink = x;
}
INLINE void branch(long n) {
    unsigned long x = 27;
    while (n--) if (x % 2) x = x == 1 ? n : 3 * x + 1; else sink = x /= 2;
}
INLINE void shuffle(long n) {
    static unsigned char deck[4096];
    unsigned r = 1;
    while (n--) r = r * 1664525 + 1013904223, deck[n & 4095] += deck[r >> 20];
    sink = deck[5];
}
INLINE void walk(long n, long scattered) {
    unsigned at = 0;
    while (n--) {
        unsigned mask = n < scattered ? (1 << 18) - 1 : 1023;
        at = (at * 1664525 + 1013904223 + cells[at]) & mask;
    }
    sink = at;
}
INLINE void reads(long n) {
    static char block[1 << 15];
    int zero = open("/dev/zero", O_RDONLY);
    while (n--) sink = read(zero, block, sizeof block);
}
INLINE void lookups(long n) { while (n--) sink = access("/usr/bin/../lib/../bin/env", R_OK); }
INLINE void fill(void) { memset(cells, sink > 1e30, sizeof cells); }
"""
KERNELS = ("hash", "divide", "branch", "shuffle")
_CALLS = {name: name + "({0})" for name in (*KERNELS, "reads", "lookups")}
_CALLS |= {"near": "walk({0}, 0)", "far": "walk({0}, {0})"}
SLOWDOWNS = ("more work", "new function", "memory", "system calls", "sleep", "child")
NO_SLOWDOWNS = ("identical", "renamed", "inlined", "split")


@dataclass(frozen=True)
class Function:
    name: str
    body: str
    is_inlined: bool = False


@dataclass(frozen=True)
class Planted:
    kind: str
    size: float
    base: str
    new: str
    part: str | None = None
    function: str | None = None

    def benchmark(self, folder):
        """Its option `side` has the levels base and new."""
        for side in ("base", "new"):
            (folder / f"{side}.c").write_text(getattr(self, side))
            subprocess.run(["gcc", "-O2", "-o", side, f"{side}.c"], cwd=folder, check=True)
        return {
            "name": "planted",
            "files": [str(folder / "base"), str(folder / "new")],
            "options": {"side": ["base", "new"]},
            "build": "cp {side} prog",
            "command": "./prog",
        }


def calibrate(folder):
    """The seconds that one step of each loop takes on this machine."""
    steps = {name: 500 if name in ("reads", "lookups") else 1_000_000 for name in _CALLS}
    loops = [Function(f"do_{n}", call.format(steps[n]) + ";") for n, call in _CALLS.items()]
    timed = "".join(
        f'start = clock(); {each.name}(); printf("%ld ", clock() - start);' for each in loops
    )
    main = f"int main(void) {{ long start; fill(); for (int i = 0; i < 5; i++) {{ {timed} }} }}"
    (folder / "rates.c").write_text(LIBRARY + _definitions(loops) + main)
    subprocess.run(["gcc", "-O2", "-o", "rates", "rates.c"], cwd=folder, check=True)
    clocks = list(map(int, subprocess.check_output([folder / "rates"]).split()))
    return {n: min(clocks[at :: len(steps)]) / 1e6 / steps[n] for at, n in enumerate(steps)}


def plant(kind, size, step_s, seed=0, whole_s=0.02):
    """A program of about `whole_s`, whose new side takes that share longer."""
    rng, extra_s = random.Random(f"{kind}/{seed}"), size * whole_s

    def call(kernel, seconds):
        return _CALLS[kernel].format(round(seconds / step_s[kernel])) + ";"

    weights = [rng.lognormvariate(0, 0.8) for _ in range(rng.randint(2, 6))]
    loads = [(rng.choice(KERNELS), whole_s * each / sum(weights)) for each in weights]
    at, other = rng.randrange(len(loads)), rng.choice(KERNELS)
    base = [Function(f"stage{n}", call(*load)) for n, load in enumerate(loads)]
    new, chosen, part, name = list(base), base[at], "user_s", base[at].name
    if kind == "more work":
        new[at] = replace(chosen, body=call(loads[at][0], loads[at][1] + extra_s))
    elif kind == "new function":
        new.insert(at, Function(name := "added", call(other, extra_s)))
    elif kind == "memory":
        # The same steps, of which some now leave the cache.
        scattered = round(extra_s / (step_s["far"] - step_s["near"]))
        steps = max(round(loads[at][1] / step_s["near"]), scattered)
        base[at] = replace(chosen, body=f"fill(); walk({steps}, sink > 1e30);")
        new[at] = replace(chosen, body=f"fill(); walk({steps}, {scattered});")
    elif kind == "system calls":
        more = call(rng.choice(["reads", "lookups"]), extra_s)
        new[at], part, name = replace(chosen, body=chosen.body + more), "system_s", None
    elif kind == "sleep":
        naps = rng.choice([1, 2, 4])
        more = f"usleep({round(1e6 * extra_s / naps)});" * naps
        new[at], part, name = replace(chosen, body=chosen.body + more), "waiting_s", None
    elif kind == "child":
        start = 'if (!fork()) execl("./prog", "prog", "child", NULL); wait(NULL);'
        new.insert(at, Function("start", start))
        text = _program(new, Function("helper", call(other, extra_s)))
        return Planted(kind, size, _program(base), text, part, "helper")
    else:
        part = name = None
        if kind == "renamed":
            new[at] = replace(chosen, name="renamed")
        elif kind != "identical":
            (new if kind == "inlined" else base)[at] = replace(chosen, is_inlined=True)
    return Planted(kind, size, _program(base), _program(new), part, name)


def _definitions(functions):
    return "".join(
        f"{'INLINE' if each.is_inlined else 'APART'} void {each.name}(void) {{ {each.body} }}\n"
        for each in functions
    )


def _program(functions, child=None):
    calls = "".join(f"{each.name}(); " for each in functions)
    start = f"if (count > 1) return {child.name}(), 0; " if child else ""
    main = f"int main(int count, char **words) {{ {start}{calls}}}\n"
    return LIBRARY + _definitions([*functions, *filter(None, [child])]) + main


SIDES = ("--base", "side=base", "--new", "side=new")
STAGES = """
volatile unsigned long sink;
#define LOOP(n) unsigned long h = sink; for (long i = 0; i < n; i++) h = (h ^ i) * 1099511628211;
#if N > 1
__attribute__((noipa)) void unused(void) { LOOP(sink) sink = h * h / 7; }
#endif
__attribute__((noipa)) void first(void) { LOOP(5000000) sink = h; }
__attribute__((noipa)) void second(void) { LOOP(N * 10000000L) sink = h; }
int main(void) { first(); second(); }
"""


def staged(folder, before_build=""):
    """A benchmark whose new side is far slower in `second`, and has it at another address."""
    (folder / "p.c").write_text(STAGES)
    return {
        "name": "staged",
        "files": [str(folder / "p.c")],
        "options": {"side": {"base": "-DN=1", "new": "-DN=10"}},
        "build": before_build + "gcc -O1 {side} p.c",
        "command": "./a.out",
    }


def assert_explained(why):
    assert why["resources"][0]["name"] == "user_s", why
    assert why["functions"][0]["name"] == "second", why
    assert why["functions"][0]["low"] > 0 and why["functions"][0]["base_s"] > 0
    assert "unused" not in str(why["functions"])
