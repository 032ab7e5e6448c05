"""Works on all machines at once, each in a thread, and keeps their connections up."""

import contextlib
import queue
import random
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future

from harness.campaign.events import Event
from harness.campaign.tally import MachineState, Phase
from harness.config.inventory import Inventory
from harness.errors import LinkError, MachineError
from harness.remote.machine import Machine
from harness.remote.session import Session
from harness.remote.transports.connector import Connector

_FIRST_PAUSE_S = 0.25
_LONGEST_PAUSE_S = 30.0
_STEADY_S = 10.0
_FEW_TRIES = 3
_LULL_S = 1.0

Work = Callable[[Session], None]
"""Goes on where it was, if it is called again with a new connection."""


class Lab:
    def __init__(self, inventory: Inventory, store_id: str) -> None:
        self.inventory = inventory
        self.states = {machine.name: MachineState(machine.name) for machine in inventory.machines}
        self.events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self.questions: queue.SimpleQueue[tuple[str, Future[str | None]]] = queue.SimpleQueue()
        self.interrupted = threading.Event()
        self.finished = threading.Event()
        self.failure: BaseException | None = None
        """An error that concerns every machine, such as a store that cannot be written."""
        self._store_id = store_id
        self._connector = Connector(
            inventory.ssh_config,
            inventory.accept_new_host_keys,
            self._ask,
            lambda text: self.tell(None, text),
        )
        self._is_closed = False
        self._unfinished = set(self.states)
        self._unreached = set(self.states)
        self._all_reached = threading.Event()
        self._reached_s = 0.0

    def start(
        self,
        work_for: Callable[[Machine], Work],
        is_patient: bool,
        on_end: Callable[[Machine], None],
    ) -> None:
        """A patient lab waits for a machine that was reached once and then lost."""

        def work_on(machine: Machine) -> None:
            state = self.states[machine.name]
            try:
                self._keep_connected(machine, work_for(machine), is_patient)
            except MachineError as error:
                state.error, state.detail = error, str(error)
                state.phase = Phase.UNREACHABLE if isinstance(error, LinkError) else Phase.FAILED
            except BaseException as error:
                self.failure = self.failure or error
                self.finished.set()
            self._note_reached(machine)
            on_end(machine)
            self._unfinished.discard(machine.name)
            if not self._unfinished:
                self.finished.set()

        for machine in self.inventory.machines:
            threading.Thread(target=work_on, args=[machine], daemon=True).start()

    def await_logins(self) -> None:
        """Logins load the controller and shared hosts, so trials start once they end or stall."""
        while (left_s := self._reached_s + _LULL_S - time.monotonic()) > 0:
            if self._all_reached.wait(left_s):
                return

    def tell(self, machine: str | None, text: str, is_warning: bool = False) -> None:
        self.events.put(Event("warning" if is_warning else "note", text, machine))

    def close(self) -> None:
        """The threads that are still at work end soon after, and their machines measure on."""
        self._is_closed = True
        self._connector.close()

    def _ask(self, prompt: str) -> str | None:
        """A machine's thread cannot be interrupted at a prompt, so the caller's thread asks."""
        answer: Future[str | None] = Future()
        self.questions.put((prompt, answer))
        return answer.result()

    def _keep_connected(self, machine: Machine, work: Work, is_patient: bool) -> None:
        state = self.states[machine.name]
        was_reached, tries, refusals, lost_s = False, 0, 0, time.monotonic()
        while True:
            began_s, progress, session = time.monotonic(), state.new_trials, None
            try:
                with self._session(machine) as session:
                    was_reached = True
                    self._note_reached(machine)
                    work(session)
                    return session.leave()
            except MachineError as error:
                is_lasting = not isinstance(error, LinkError)
                # A machine that is still booting refuses logins that it will soon accept.
                refusals += is_lasting
                is_final = is_lasting and (session or not was_reached or refusals > _FEW_TRIES)
                if is_final or self._is_closed:
                    raise
                now_s = time.monotonic()
                if session and (state.new_trials > progress or now_s - began_s > _STEADY_S):
                    tries, refusals = 0, 0
                if not tries:
                    lost_s = now_s
                tries += 1
                if not (was_reached and is_patient):
                    if tries >= _FEW_TRIES or now_s - began_s > _STEADY_S:
                        raise
                # While the run goes on anyway, waiting for a lost machine costs nothing.
                elif now_s - lost_s >= self.inventory.reconnect_for_s and not self.is_measuring:
                    raise LinkError(
                        f"the link is lost, but it may still be measuring: {error}"
                    ) from error
                elif tries == 1:
                    self.tell(machine.name, f"{error}; reconnecting", is_warning=True)
                state.phase = Phase.RECONNECTING if was_reached else Phase.CONNECTING
                state.detail = str(error)
                pause_s = min(_FIRST_PAUSE_S * 2 ** min(tries - 1, 10), _LONGEST_PAUSE_S)
                if self.interrupted.wait(pause_s * random.uniform(0.5, 1)) and tries > 1:
                    raise

    def _note_reached(self, machine: Machine) -> None:
        """Or given up. Only a first login counts, so a link that keeps dropping holds nobody up."""
        if machine.name in self._unreached:
            self._reached_s = time.monotonic()
            self._unreached.discard(machine.name)
        if not self._unreached:
            self._all_reached.set()

    @contextlib.contextmanager
    def _session(self, machine: Machine) -> Iterator[Session]:
        with contextlib.closing(self._connector.start(machine.address, "sh")) as pipes:
            yield Session(pipes, machine, self._store_id)

    @property
    def is_measuring(self) -> bool:
        return any(state.phase == Phase.MEASURING for state in self.states.values())
