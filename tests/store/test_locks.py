"""A store that another program holds is waited for, and Ctrl-C still works."""

import contextlib
import signal
import sqlite3
import threading

import psutil
import pytest

from harness import load
from tests.support.inline import InlineLab
from tests.support.lab import wait_until


@contextlib.contextmanager
def locked(path, how="BEGIN EXCLUSIVE"):
    connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    with contextlib.closing(connection):
        connection.executescript(how)
        yield connection


def test_a_reader_waits_for_the_lock(old_store):
    with locked(old_store) as connection:
        threading.Timer(0.4, connection.rollback).start()
        assert len(load(old_store).trials) == 4


def test_ctrl_c_stops_a_run_and_its_machines_while_the_store_is_locked(tmp_path):
    with InlineLab(tmp_path) as lab:
        lab.write(lab.logged("sleep 0.1"), "ab", repeats=500)
        run = lab.start()
        lab.wait_for_executions(4)
        with locked(lab.store):
            reader = lab.start("status")
            files = psutil.Process(reader.pid).open_files
            wait_until(lambda: str(lab.store) in [file.path for file in files()])
            for process in (reader, run):
                process.send_signal(signal.SIGINT)
                output = lab.finish(process, expect=130)
            assert "the store is locked" in output
            wait_until(lambda: not lab.runners())
        lab.do("status")
        assert len(lab.executions()) - 2 <= len(lab.rows()) <= len(lab.executions())


@pytest.mark.parametrize("how", ["BEGIN EXCLUSIVE", "BEGIN; SELECT * FROM meta"])
def test_stop_does_not_wait_for_a_locked_store_to_stop_the_machines(tmp_path, how):
    with InlineLab(tmp_path) as lab:
        lab.write(lab.logged("sleep 0.1"), "a", repeats=5000)
        lab.do("run", "--detach")
        lab.wait_for_executions(4)
        with locked(lab.store, how):
            stop = lab.start("stop")
            wait_until(lambda: "is locked; waiting" in stop.output() and not lab.runners())
        lab.finish(stop)
        assert len(lab.executions()) - 1 <= len(lab.rows()) <= len(lab.executions())
