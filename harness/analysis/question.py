"""What is being asked. Every command that answers from stored trials opens its data here."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from harness.analysis.lab import WholeLab
from harness.benchmark.metric import Metric
from harness.benchmark.objective import Objective
from harness.benchmark.settings import parse_settings
from harness.config.locate import Data, is_inventory, label, pick, store_path
from harness.errors import InputError, NotMeasuredError
from harness.store.database import Store
from harness.store.definitions import Definition, read_definitions
from harness.store.units import mixed_units
from harness.store.view import View, lab_machines
from harness.text import closest, command, counted, some
from models.arrays import UNKNOWN, as_list
from models.errors import Doubt, MeasureMore, ModelError
from models.levels import Levels
from models.limits import Limit, parse_limits

if TYPE_CHECKING:
    from harness.analysis.results import Results
    from harness.config.benchmark import Benchmark

GivenLevels = str | Iterable[str] | Mapping[str, object] | None
"""`option=level` texts, or a level or several for each option."""


@dataclass(frozen=True)
class Question:
    """As the user put it. The benchmark's objective fills in the rest."""

    data: Data
    benchmark: str | None = None
    machine: str | None = None
    metric: str | None = None
    higher_is_better: bool | None = None
    """Of `metric`, for the commands whose --maximize names none."""
    front: str | None = None
    """Metrics, with commas between. A single one is set against `metric`."""
    maximize: Sequence[str] = ()
    minimize: Sequence[str] = ()
    where: Sequence[str] = ()
    keeps_limits: bool = True
    """Whether the objective's limits hold too, but for those on a name that `where` has."""
    settings: GivenLevels = None
    count: int = 5
    seed: int = 0


@dataclass
class Topic:
    """One benchmark's current trials, and what a question means for it."""

    question: Question
    definition: Definition
    view: View | None
    """None if there is no store yet. It can be read only within `open_question`."""
    lab: WholeLab
    warnings: list[str] = field(default_factory=list)
    is_outdated: bool = False
    """Whether it has trials, and the inventory has changed under them all."""

    def __post_init__(self) -> None:
        asked, definition = self.question, self.definition
        self.data, self.benchmark = asked.data, definition.name
        names = [asked.metric or definition.objective.metric]
        if asked.front is not None:
            named = [name.strip() for name in asked.front.split(",")]
            names = named if len(named) > 1 else [*names, *named]
        for name in set(asked.maximize).intersection(asked.minimize):
            raise InputError(f"{name} is given to both --maximize and --minimize; keep one")
        given = dict.fromkeys(asked.maximize, True) | dict.fromkeys(asked.minimize, False)
        if asked.higher_is_better is not None:
            given[names[0]] = asked.higher_is_better
        self.metrics = definition.metric_records(given)
        """All that the benchmark has, by name."""
        for name in (*names, *given):
            if name not in self.metrics:
                fix = closest(name, self.metrics)
                raise InputError(f"{self.benchmark} has no metric '{name}'; {fix}")
        self.ranked: list[Metric] = [self.metrics[name] for name in names]
        """Several for a front."""
        self.metric, options = self.ranked[0], definition.options
        with self.advising():
            where = _limits(asked, definition.objective, [*options, *self.metrics])
            self.limits = parse_limits(where, [*options, *self.metrics])
        self.objective = Objective(self.metric.name, self.metric.maximize, where)
        binding = {limit.name for limit in self.limits} | {definition.objective.metric} & {*names}
        self.required = binding.intersection(definition.metrics)
        """A trial that sought one of these metrics in vain has failed."""
        if (texts := setting_texts(asked.settings, options)) and "revision" in options:
            self._list_revisions(texts)
        self.settings = parse_settings(
            texts, self.definition.options, commits=lambda: self.results.commits
        )

    def _list_revisions(self, settings: list[str]) -> None:
        """A commit that `bisect` measured joins the space where a setting names it."""
        options = self.definition.options
        named = dict.fromkeys(self.results.revisions_named(settings))
        if added := [each for each in named if each not in options["revision"]]:
            options = options | {"revision": [*added, *options["revision"]]}
            self.definition = replace(self.definition, options=options)
            del self.results

    @cached_property
    def results(self) -> "Results":
        """The trials as DataFrames, with the question's objective."""
        from harness.analysis.results import read_results

        read = read_results(self.definition, self.view, self.objective, self.metrics, self.required)
        if read.lacking:
            trials = counted(read.lacking, "trial")
            self.warnings.append(f"took {trials} as failed, for lack of a limit's metric")
        return replace(read, lab=self.lab.around(self.definition))

    def measured(self) -> "Results":
        """The results without the trials of `bisect`. They have each ranked metric."""
        results, run = self.results.without_bisect(), ("run", label(self.data))
        if results.trials.empty:
            raise NotMeasuredError(
                f"{label(self.data)} has no trial of {self.benchmark}; `harness run` measures it"
            )
        for name in (each.name for each in self.ranked if results.table[each.name].isna().all()):
            fix = "`harness show` says what was measured and what failed"
            if self.view and is_inventory(self.data) and self._is_new(self.view, name):
                fix = f"`{command(*run, '-b', self.benchmark, '--fresh')}` measures it"
            raise NotMeasuredError(f"no successful trial of {self.benchmark} has {name}; {fix}")
        return results

    def _is_new(self, view: View, metric: str) -> bool:
        current = (each for each in view.contexts.values() if each.is_current)
        sought = {name for each in current for name in each.metrics_sought(self.definition)}
        return metric in self.definition.metric_rules.keys() - sought

    def worded(self, said: Doubt | MeasureMore | str) -> str:
        """What a model says, with the command that carries out its remedy."""
        if isinstance(said, Doubt):
            return str(Doubt(said.problem, self.worded(said.remedy)))
        if isinstance(said, str):
            return said
        path = store_path(self.data) if isinstance(self.data, Mapping) else label(self.data)
        metric = self.metric.name
        flags = [] if metric == self.definition.objective.metric else ["--metric", metric]
        flags += [] if said.method == "joint" else ["--method", said.method]
        flags += ["--target", said.machine, "-n", str(said.count)]
        return (
            f"{said}, such as those from `{command('suggest', path, '-b', self.benchmark, *flags)}`"
        )

    @contextmanager
    def advising(self) -> Iterator[None]:
        try:
            yield
        except ModelError as error:
            raise InputError(self.worded(error.doubt)) from error


@contextmanager
def open_question(
    question: Question, benchmarks: Sequence[str] | None = None, by_plan: bool = False
) -> Iterator[list[Topic]]:
    """The question's benchmark, or else these `benchmarks`. An empty list stands for all.

    An inventory's present files define its benchmarks, and trials of other work do not count.
    If that leaves none, the question is refused. One `by_plan` is about what the inventory lists,
    whether it is measured or not.
    """
    data, path = question.data, store_path(question.data)
    with ExitStack() as stack:
        store = (
            stack.enter_context(_checked(path)) if path.exists() or not is_inventory(data) else None
        )
        stored = read_definitions(store) if store else {}
        only = benchmarks or question.benchmark
        planned, settings, warnings = _read_plan(data, bool(stored), only)
        known = stored | {name: each.definition for name, each in planned.items()}
        if benchmarks is not None:
            names = list(
                dict.fromkeys(benchmarks or (by_plan and planned) or stored or planned or [""])
            )
        elif question.benchmark:
            names = [question.benchmark]
        else:
            is_planned = planned and (by_plan or len(planned) == 1 or not stored)
            names = [pick({name: name for name in (planned if is_planned else stored)}, None, data)]

        @cache
        def unasked() -> dict[str, "Benchmark"]:
            """Their files may be large, so they are read only if the answer draws on them."""
            from harness.config.inventory import readable_benchmarks

            return {each.name: each for each in readable_benchmarks(data)}

        def view_of(opened: Store, name: str) -> View:
            listed = planned.get(name) or (unasked().get(name) if planned and only else None)
            if not listed:
                return View(opened, stored[name], settings=settings)
            return View(opened, listed.definition, workload=listed.workload, settings=settings)

        machines = lab_machines(store) if store else []
        lab = WholeLab(path, stored, view_of, machines, list(settings), question.seed)
        topics, chosen = list[Topic](), [pick(known, name, data) for name in names]
        for definition in chosen:
            name, own = definition.name, _as_far_as_it_applies(question, definition, chosen)
            view = view_of(store, name) if store else None
            topics.append(
                topic := Topic(own, definition, view, lab, [] if topics else list(warnings))
            )
            for metric, problem in mixed_units(view).items() if view else ():
                if metric in topic.required.union(each.name for each in topic.ranked):
                    raise InputError(problem)
                topic.warnings.append(problem)
            if view and name in stored and settings:
                _note_outdated(topic, view, View(view.store, stored[name]))
        if not by_plan and all(topic.is_outdated for topic in topics):
            raise NotMeasuredError("; ".join(topic.warnings[-1] for topic in topics))
        yield topics


def ask(question: Question, by_plan: bool = False) -> Topic:
    """The question's one benchmark, with its `results` read and the store closed again."""
    with open_question(question, by_plan=by_plan) as (topic,):
        _ = topic.results
    return topic


def check_machine(results: "Results", machine: str, others: Collection[str] = ()) -> None:
    if machine not in (known := list(dict.fromkeys([*results.machines.index, *others]))):
        raise InputError(
            f"{results.benchmark} has no trial on '{machine}'; {closest(machine, known)}"
        )


def setting_texts(given: GivenLevels, options: Mapping[str, Sequence[str]]) -> list[str]:
    """As `option=level`. A number or a truth value stands for the level of equal value."""
    if not isinstance(given, Mapping):
        return list(dict.fromkeys(map(str, as_list(given or []))))
    texts = []
    for name, each in given.items():
        if not (values := as_list(each)):
            raise InputError(f"settings: {name} is given no level; name at least one")
        known = Levels(name, options.get(name, []))
        for value in values:
            try:
                code = UNKNOWN if str(value) in known.texts else known.code(value)
            except ModelError as error:
                raise InputError(f"settings: {error}") from None
            texts.append(f"{name}={value if code == UNKNOWN else known.texts[code]}")
    return texts


@contextmanager
def _checked(path: Path) -> Iterator[Store]:
    # Checking a large store takes a third as long as reading it, so the two go side by side.
    with ThreadPoolExecutor(1) as pool, Store(path) as checked, Store(path) as store:
        check = pool.submit(checked.verify)
        try:
            yield store
        except Exception:
            check.result()
            raise
        check.result()


def _read_plan(
    data: Data, has_stored: bool, only: Sequence[str] | None
) -> tuple[dict[str, "Benchmark"], dict[str, dict[str, str]], list[str]]:
    """An inventory's benchmarks and its machines' settings, by name. Also warnings."""
    if not is_inventory(data):
        return {}, {}, []
    from harness.config.inventory import read_inventory

    try:
        inventory = read_inventory(data, with_designs=False, only=only)
    except InputError as error:
        if not has_stored:
            raise
        # Stored trials give answers where the repository or the benchmark's files are gone.
        return {}, {}, [f"this is about the benchmarks as they were last run, because of {error}"]
    settings = {machine.name: machine.settings for machine in inventory.machines}
    return {each.name: each for each in inventory.benchmarks}, settings, []


def _as_far_as_it_applies(
    question: Question, definition: Definition, every: list[Definition]
) -> Question:
    """Of several benchmarks, one may lack a metric that another has."""
    if question.metric is None and not question.maximize:
        return question
    foreign = {name for each in every for name in each.metrics}.difference(definition.metrics)
    return replace(
        question,
        metric=None if question.metric in foreign else question.metric,
        maximize=[name for name in question.maximize if name not in foreign],
    )


def _note_outdated(topic: Topic, now: View, then: View) -> None:
    new, old = now.definition, then.definition
    moved = {each.machine for key, each in then.contexts.items() if each != now.contexts.get(key)}
    if new.digest == old.digest and not moved:
        return
    left = now.current_ids()
    if not (lost := len(then.current_ids() - left)):
        return
    changed = [name for name, held in new.files.items() if old.files.get(name, held) != held]
    changed += [f"the settings of {some(sorted(moved), prose=True)}"] if moved else []
    run = command("run", label(topic.data), "-b", new.name)
    topic.is_outdated = not left
    effect = f"{counted(lost, 'trial')} of {new.name}" if left else f"every trial of {new.name}"
    topic.warnings.append(
        f"{some(changed, prose=True) or label(topic.data)} changed, which leaves {effect} "
        f"out of date and not counted; `{run}` measures what is missing"
    )


def _limits(question: Question, objective: Objective, names: list[str]) -> list[str]:
    replaced = {limit.name for limit in parse_limits(question.where, names)}
    kept: list[str] = []
    for text in objective.where if question.keeps_limits else ():
        limits = parse_limits(text, names)
        left = [limit for limit in limits if limit.name not in replaced]
        kept += [text] if left == limits else map(_written, left)
    return [*kept, *question.where]


def _written(limit: Limit) -> str:
    """As a text that reads back as the same limit."""
    if limit.factor is not None or limit.value.replace(".", "").isalnum():
        return str(limit)
    quote = '"' if "'" in limit.value else "'"
    return f"{limit.name} {limit.sign} {quote}{limit.value}{quote}"
