"""How honest the optimize design's final figures are, on planted spaces with noise.

    python -m evaluation.optimize_replay [--seeds 40] [--budget 80] [--noise 0.05]

It replays the design's own decisions. Each seed plants another space of 20 switches and two
ranges, in which five settings matter, two of them only together, and one switch always fails.
"""

import argparse
import math
import random
from statistics import fmean, stdev

from harness.benchmark.space import Space
from tests.support.search import Replay

SWITCHES = [f"s{number}" for number in range(20)]
SPACE = Space(
    {name: ["off", "on"] for name in SWITCHES}
    | {name: [str(level) for level in range(1, 17)] for name in ("block", "idle")}
)


class Planted:
    def __init__(self, seed: int, noise: float) -> None:
        self._generator, self._noise = random.Random(seed), noise
        *helpful, first, second, harmful, self._broken = self._generator.sample(SWITCHES, 6)
        self._effects = {(name,): -self._generator.uniform(0.1, 0.3) for name in helpful}
        self._effects |= {(first, second): -0.15, (harmful,): 0.2}
        self._block = self._generator.randint(6, 16)
        self.matter = {*helpful, first, second, "block"}
        self.harmful = {harmful, self._broken}
        self.optimum = math.exp(sum(min(effect, 0) for effect in self._effects.values()))

    def truth(self, levels: dict[str, str]) -> float:
        effects = (e for own, e in self._effects.items() if all(levels[n] == "on" for n in own))
        return math.exp(sum(effects) + 0.1 * abs(math.log2(int(levels["block"]) / self._block)))

    def measure(self, levels: dict[str, str]) -> float | None:
        if levels[self._broken] == "on":
            return None
        return self.truth(levels) * self._generator.gauss(1, self._noise)


def figures(seed: int, budget: int, noise: float) -> dict[str, float]:
    planted = Planted(seed, noise)
    search = (replay := Replay(planted.measure, seed)).run(SPACE, budget)
    truth, first = planted.truth(search.levels), search.baseline.levels
    luckiest = min(
        (t for t in replay.trials if t.status == "ok"), key=lambda t: t.metrics["time_s"]
    )
    luck = luckiest.metrics["time_s"] / planted.truth(SPACE.named(luckiest.configuration))
    gain, trimmed = truth / planted.truth(first), planted.truth(search.essential.levels)
    needed = {each.option for each in search.needs if each.verdict == "needed"}
    return {
        "signed error of the reported value, %": 100 * (search.value / truth - 1),
        "signed error of the best single trial, %": 100 * (luck - 1),
        "90% intervals that hold the true value, %": 100 * (search.low <= truth <= search.high),
        "signed error of the reported ratio, %": 100 * (search.ratio / gain - 1),
        "excess of the pick over the optimum, %": 100 * (truth / planted.optimum - 1),
        "cost of dropping the other settings, %": 100 * (trimmed / truth - 1),
        "settings in the pick": sum(search.levels[name] != first[name] for name in first),
        "settings kept": len(search.matter),
        "idle settings among those": len(search.matter.keys() - planted.matter),
        "idle settings said to be needed": len(needed - planted.matter - planted.harmful),
        "planted settings shown to be needed, of 5": len(needed & planted.matter),
        "90% intervals that hold the true ratio, %": 100
        * (search.ratio_low <= gain <= search.ratio_high),
        "trials": search.trials,
        "rounds": len(replay.rounds),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--budget", type=int, default=80)
    parser.add_argument("--noise", type=float, default=0.05)
    flags = parser.parse_args()
    runs = [figures(seed, flags.budget, flags.noise) for seed in range(flags.seeds)]
    print(f"mean and standard error over {len(runs)} seeds")
    for name in runs[0]:
        values = [run[name] for run in runs]
        print(f"{fmean(values):7.2f} ± {stdev(values) / math.sqrt(len(values)):4.2f}  {name}")


if __name__ == "__main__":
    main()
