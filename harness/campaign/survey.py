"""Asks a machine what it is, which tools it has, and what could disturb it."""

from collections.abc import Callable, Sequence

from agent.names import Json
from agent.records import encode
from harness.campaign import plan
from harness.config.benchmark import Benchmark
from harness.remote.machine import Machine
from harness.remote.session import Session


def survey(
    session: Session,
    machine: Machine,
    benchmarks: Sequence[Benchmark],
    listen: bool = False,
    on_chunk: Callable[[str], None] = lambda name: None,
) -> Json:
    """`specs`, `tools` and `noise`. With `listen` it also watches the load for a moment."""
    session.send_files([f for each in benchmarks for f in plan.tool_files(each)], on_chunk)
    return dict(
        session.call(
            "survey",
            benchmarks={benchmark.name: encode(plan.tools(benchmark)) for benchmark in benchmarks},
            env=plan.environments(machine, benchmarks),
            scratch=machine.scratch,
            cpus=machine.cpus,
            listen=listen,
        )
    )
