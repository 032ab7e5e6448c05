"""Sees one machine through a run: collects, plans what is missing, and mends what breaks."""

from collections.abc import Mapping

from agent.records import PlanStatus
from harness.campaign import plan
from harness.campaign.collector import Collector
from harness.campaign.control import last_stop, stop_plans, stop_uncollected
from harness.campaign.planner import Abandoned, Campaign, Planner
from harness.campaign.tally import Phase
from harness.campaign.tracker import Tracker
from harness.errors import MachineError, StoreLockedError
from harness.remote.machine import Machine
from harness.remote.session import Session, agent_error
from harness.store.sites import close_site
from harness.store.standings import read_standing

_MOST_IDLE_PLANS = 5
_MOST_IDENTITIES = 3
_FIRST_OUTAGE_PAUSE_S = 2.0
_LONGEST_OUTAGE_PAUSE_S = 60.0
_WIPED = PlanStatus(False, False, {}, [], {}, [], "")


class Driver:
    def __init__(self, campaign: Campaign, machine: Machine) -> None:
        self._campaign, self._machine = campaign, machine
        self._lab, self._store = campaign.lab, campaign.store
        self._state = self._lab.states[machine.name]
        self._tracker = Tracker(self._lab, machine.name)
        self._collector = Collector(self._store, machine, self._tracker.tell)
        self._planner = Planner(campaign, machine, self._tracker)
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
        except Abandoned:
            self._state.phase, self._state.detail = Phase.STOPPED, ""
        except StoreLockedError:
            if not self._lab.interrupted.is_set():
                raise
            stop_uncollected(self._state, session)
            self._tracker.tell("the store is locked, so the next run collects its last trials")

    def _follow(self, session: Session) -> None:
        is_plan_due, wait_s = True, 0.0
        while True:
            plans = self._collector.collect(session, wait_s)
            self._tracker.take(self._collector.records)
            if self._is_told_to_stop():
                return self._stop(session)
            live = {key: each for key, each in plans.items() if each.is_live}
            ended = {key: each for key, each in plans.items() if key not in live}
            # A plan that is gone altogether went with a wiped workdir.
            is_plan_due |= bool(ended or self._watched.keys() - plans.keys())
            self._close(session, ended, live)
            is_plan_due |= self._planner.is_source_ready()
            wait_s = self._wait_s
            if self._end_outdated(session, live):
                continue
            if is_plan_due:
                running = {name for each in live.values() for name in each.intents}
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
            own = {key: each for key, each in live.items() if asked & each.intents.keys()}
            if self._campaign.detach or not (own or self._planner.awaited):
                self._leave(live, asked)
                return self._finish(own)
            self._show(own)

    def _leave(self, live: Mapping[str, PlanStatus], asked: set[str]) -> None:
        self._collector.forget_all_but(live)
        if not live:
            close_site(self._store, self._machine.name)
        if others := {name for each in live.values() for name in each.intents} - asked:
            self._tracker.tell(f"goes on measuring {', '.join(sorted(others))}, for an earlier run")

    def _sit_out(self, error: MachineError) -> None:
        """A restart of the scheduler must not end a campaign. Other errors are raised."""
        if self._campaign.detach or not self._machine.scheduler.is_outage(str(error)):
            raise error
        self._state.phase, self._state.detail = Phase.WAITING, f"will submit later. {error}"
        pause_s = 2 * self._outage_pause_s or _FIRST_OUTAGE_PAUSE_S
        self._outage_pause_s = min(pause_s, _LONGEST_OUTAGE_PAUSE_S)
        self._lab.interrupted.wait(self._outage_pause_s)

    def _show(self, live: Mapping[str, PlanStatus]) -> None:
        if live:
            self._tracker.show(list(live.values()))
        else:
            detail = self._state.outcomes[self._planner.awaited[0].name]
            self._state.phase, self._state.detail = Phase.WAITING, detail

    def _finish(self, live: Mapping[str, PlanStatus]) -> None:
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
        self._tracker.take(self._collector.records)

    def _end_outdated(self, session: Session, live: Mapping[str, PlanStatus]) -> bool:
        """Stop the plans that the inventory no longer asks for. Returns whether any is ending."""
        outdated = []
        for key, each in live.items():
            if key in self._watched or each.is_stopping:
                continue
            if self._is_outdated(each):
                outdated.append(key)
            else:
                self._watched[key] = self._state.new_trials
                self._tracker.tell("is still measuring for an earlier run; collecting its trials")
        if outdated:
            self._tracker.tell("stopping its earlier work, which the inventory no longer matches")
            session.call("stop", ids=outdated)
        return bool(outdated) or any(each.is_stopping for each in live.values())

    def _is_outdated(self, running: PlanStatus) -> bool:
        for benchmark in self._lab.inventory.benchmarks:
            standing = read_standing(self._store, benchmark.name, self._machine.name)
            intent = plan.intent(benchmark, self._machine, standing)
            if running.intents.get(benchmark.name, intent) != intent:
                return True
        return False

    def _close(
        self, session: Session, ended: Mapping[str, PlanStatus], live: Mapping[str, PlanStatus]
    ) -> None:
        """Remove the ended plans. How those of an earlier run ended no longer matters."""
        for key, each in ended.items():
            if any(state.end != "done" for state in each.states) or not each.states:
                session.call("sweep")
            self._collector.drop(session, key)
        for key in self._watched.keys() - live.keys():
            has_progress = self._state.new_trials > self._watched.pop(key)
            self._judge(ended.get(key, _WIPED), has_progress)

    def _judge(self, ended: PlanStatus, has_progress: bool) -> None:
        self._tracker.take_skips(ended)
        for state in ended.states:
            if state.end in ("machine", "full"):
                raise agent_error(state.end, state.error)
        self._planner.excluded_nodes.update(ended.misfits)
        if self._collector.identity_changes >= _MOST_IDENTITIES:
            fix = "make 'version:' print the same text each time"
            raise MachineError(f"its hardware or a tool's version keeps changing; {fix}")
        ends = {state.end for state in ended.states}
        has_progress |= any(state.skipped for state in ended.states)
        self._idle_plans = 0 if has_progress else self._idle_plans + 1
        scheduler = self._machine.scheduler
        if self._idle_plans >= _MOST_IDLE_PLANS:
            ends_in_vain = f"{scheduler.worker} ended {self._idle_plans} times without a trial"
            raise MachineError(f"{ends_in_vain}: {scheduler.why_no_trial(ended)}")
        if not ends & {"done", "stopped", "other_hardware"}:
            self._tracker.tell(f"{scheduler.worker} ended early; {scheduler.restarting} the rest")
