"""Long calls let other threads run, and end at Ctrl-C."""

import os
import signal
import threading
import time

import pyarrow as pa
import pytest

import tamis


def endless(text):
    """A column of a billion rows that share their memory."""
    return pa.chunked_array([pa.repeat(text, 100_000)] * 10_000)


@pytest.fixture
def pipe(tmp_path):
    """A pipe that stays open, and its writer."""
    os.mkfifo(path := tmp_path / "pipe")
    with open(os.open(path, os.O_RDWR), "wb", buffering=0) as writer:
        yield path, writer


CALLS = {
    "open": lambda lists, pipe, column: tamis.Lists(pipe),
    "scan": lambda lists, pipe, column: next(lists.scan(pipe)),
    "extract": lambda lists, pipe, column: tamis.extract(pipe),
    "matches": lambda lists, pipe, column: lists.matches(column),
    "hits": lambda lists, pipe, column: lists.hits(column),
    "contains": lambda lists, pipe, column: lists.contains(column),
    "update": lambda lists, pipe, column: tamis.Count().update(column),
}


@pytest.mark.parametrize("name", CALLS)
def test_ctrl_c_from_another_thread_ends_a_call(lists, pipe, name):
    column, threads = endless("a line with good.example " * 8), len(os.listdir("/proc/self/task"))
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        CALLS[name](lists, pipe[0], column)
    pipe[1].close()
    for _ in range(300):
        if len(os.listdir("/proc/self/task")) <= threads:
            return
        time.sleep(0.1)
    pytest.fail("the work goes on")


def test_a_record_comes_before_the_input_ends(lists, pipe):
    pipe[1].write(b"to bad.example\n")
    assert next(lists.scan(pipe[0])).line == 1


USES = {
    "read": lambda sketch: sketch.estimate(),
    "add": lambda sketch: sketch.add("a"),
    "copy": lambda sketch: sketch.copy(),
}


@pytest.mark.parametrize("name", USES)
def test_a_handler_that_uses_the_sketch_being_updated_raises(name):
    sketch, other, column = tamis.HyperLogLog(), tamis.HyperLogLog(), endless("a")

    def handle(number, frame):
        other.add("b")
        USES[name](sketch)

    before = signal.signal(signal.SIGUSR1, handle)
    try:
        threading.Timer(0.5, signal.raise_signal, [signal.SIGUSR1]).start()
        with pytest.raises(RuntimeError, match="in use by the call"):
            sketch.update(column)
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert (len(sketch), len(other)) == (1, 1)
