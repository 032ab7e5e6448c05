"""Sees one machine through a run: collects, plans what is missing, and mends what breaks."""

from collections.abc import Mapping

from agent.names import Record
from harness.campaign import plan
from harness.campaign.batch import is_outage, why_no_trial
from harness.campaign.collector import Collector
from harness.campaign.control import last_stop, stop_plans
from harness.campaign.news import News
from harness.campaign.planner import Campaign, Interrupted, Planner
from harness.campaign.sites import close_site
from harness.campaign.tally import Phase
from harness.config.machine import Machine
from harness.errors import MachineError
from harness.link.session import Session, agent_error
from harness.store.standings import read_standing

_MOST_IDLE_PLANS = 5
_MOST_IDENTITIES = 3
_FIRST_OUTAGE_PAUSE_S = 2.0
_LONGEST_OUTAGE_PAUSE_S = 60.0


class Driver:
    def __init__(self, campaign: Campaign, machine: Machine) -> None:
        self._campaign, self._machine = campaign, machine
        self._lab, self._store = campaign.lab, campaign.store
        self._state = self._lab.states[machine.name]
        self._news = News(self._lab, machine.name)
        self._collector = Collector(self._store, machine, self._news.tell)
        self._planner = Planner(campaign, machine, self._news)
        self._stop_at_start = last_stop(self._store, machine.name)
        self._watched: dict[str, int] = {}
        """The plans seen running, with the count of trials collected until then."""
        self._idle_plans = 0
        self._outage_pause_s = 0.0
        # Asking less often spares the measured machine, and a large lab's store.
        self._wait_s = min(3.0, max(1.0, len(self._lab.states) / 50))

    def __call__(self, session: Session) -> None:
        self._state.phase, self._state.detail = Phase.PREPARING, ""
        session.call("take_over")
        try:
            self._follow(session)
        except Interrupted:
            self._state.phase, self._state.detail = Phase.STOPPED, ""

    def _follow(self, session: Session) -> None:
        is_plan_due, wait_s = True, 0.0
        while True:
            plans = self._collector.collect(session, wait_s)
            self._news.take(self._collector.records)
            if self._is_told_to_stop():
                return self._stop(session)
            live = {key: each for key, each in plans.items() if each["is_live"]}
            ended = {key: each for key, each in plans.items() if key not in live}
            # A plan that is gone altogether went with a wiped workdir.
            is_plan_due |= bool(ended or self._watched.keys() - plans.keys())
            self._close(session, ended, live)
            is_plan_due |= self._planner.is_source_ready()
            wait_s = self._wait_s
            if self._end_outdated(session, live):
                continue
            if is_plan_due:
                running = {name for each in live.values() for name in each["intents"]}
                try:
                    started = self._planner.start_missing(session, running)
                except MachineError as error:
                    self._sit_out(error)
                    continue
                is_plan_due, self._outage_pause_s = False, 0.0
                if started:
                    self._watched[started], wait_s = self._state.new_trials, 0.0
                    continue
            asked = {benchmark.name for benchmark in self._lab.inventory.benchmarks}
            own = {key: each for key, each in live.items() if asked & each["intents"].keys()}
            if self._campaign.detach or not (own or self._planner.awaited):
                self._leave(live, asked)
                return self._finish(own)
            self._show(own)

    def _leave(self, live: Mapping[str, Record], asked: set[str]) -> None:
        self._collector.forget_all_but(live)
        if not live:
            close_site(self._store, self._machine.name)
        if others := {name for each in live.values() for name in each["intents"]} - asked:
            self._news.tell(f"goes on measuring {', '.join(sorted(others))}, for an earlier run")

    def _sit_out(self, error: MachineError) -> None:
        """A restart of Slurm's controller must not end a campaign. Other errors are raised."""
        if self._campaign.detach or not is_outage(str(error)):
            raise error
        self._state.phase, self._state.detail = Phase.WAITING, f"will submit later. {error}"
        pause_s = 2 * self._outage_pause_s or _FIRST_OUTAGE_PAUSE_S
        self._outage_pause_s = min(pause_s, _LONGEST_OUTAGE_PAUSE_S)
        self._lab.interrupted.wait(self._outage_pause_s)

    def _show(self, live: Mapping[str, Record]) -> None:
        if live:
            self._news.show(list(live.values()))
        else:
            detail = self._state.outcomes[self._planner.awaited[0].name]
            self._state.phase, self._state.detail = Phase.WAITING, detail

    def _finish(self, live: Mapping[str, Record]) -> None:
        self._state.detail = ""
        if live:
            self._show(live)
            self._state.phase = Phase.STARTED
        else:
            is_whole = not (self._state.skipped or self._planner.awaited)
            self._state.phase = Phase.DONE if is_whole else Phase.INCOMPLETE

    def _is_told_to_stop(self) -> bool:
        is_stopped = last_stop(self._store, self._machine.name) != self._stop_at_start
        return is_stopped or self._lab.interrupted.is_set()

    def _stop(self, session: Session) -> None:
        stop_plans(session, self._collector, self._state)
        close_site(self._store, self._machine.name)
        self._news.take(self._collector.records)

    def _end_outdated(self, session: Session, live: Mapping[str, Record]) -> bool:
        """Stop the plans that the inventory no longer asks for. Returns whether any is ending."""
        outdated = []
        for key, each in live.items():
            if key in self._watched or each["is_stopping"]:
                continue
            if self._is_outdated(each):
                outdated.append(key)
            else:
                self._watched[key] = self._state.new_trials
                self._news.tell("found its plan still running, and follows it")
        if outdated:
            self._news.tell("stops its running plan, which the inventory no longer matches")
            session.call("stop", ids=outdated)
        return bool(outdated) or any(each["is_stopping"] for each in live.values())

    def _is_outdated(self, running: Record) -> bool:
        for benchmark in self._lab.inventory.benchmarks:
            standing = read_standing(self._store, benchmark.name, self._machine.name)
            intent = plan.intent(benchmark, self._machine, standing)
            if running["intents"].get(benchmark.name, intent) != intent:
                return True
        return False

    def _close(
        self, session: Session, ended: Mapping[str, Record], live: Mapping[str, Record]
    ) -> None:
        """Remove the ended plans. How those of an earlier run ended no longer matters."""
        for key, each in ended.items():
            if any(state.get("end") != "done" for state in each["states"]) or not each["states"]:
                session.call("sweep")
            self._collector.drop(session, key)
        for key in self._watched.keys() - live.keys():
            has_progress = self._state.new_trials > self._watched.pop(key)
            self._judge(ended.get(key, {"states": [], "log": ""}), has_progress)

    def _judge(self, ended: Record, has_progress: bool) -> None:
        self._news.take_skips(ended)
        for state in ended["states"]:
            if state.get("end") in ("machine", "full"):
                raise agent_error(state["end"], state["error"])
        self._planner.excluded_nodes.update(ended.get("misfits", ()))
        if self._collector.identity_changes >= _MOST_IDENTITIES:
            fix = "make 'version:' print the same text each time"
            raise MachineError(f"its hardware or a tool's version keeps changing; {fix}")
        ends = {state.get("end") for state in ended["states"]}
        has_progress |= any(state.get("skipped") for state in ended["states"])
        self._idle_plans = 0 if has_progress else self._idle_plans + 1
        what = "its job" if self._machine.slurm else "its agent"
        if self._idle_plans >= _MOST_IDLE_PLANS:
            cause = " / ".join(ended["log"].splitlines()[-3:]) or "does one kill it?"
            cause = why_no_trial(ended) if self._machine.slurm else cause
            raise MachineError(f"{what} ended {self._idle_plans} times without a trial: {cause}")
        if not ends & {"done", "stopped", "other_hardware"}:
            again = "resubmitting" if self._machine.slurm else "starting it again for"
            self._news.tell(f"{what} ended early; {again} the rest")
