"""Runs that pause, are cancelled or are interrupted."""

import signal
import subprocess
import time
from contextlib import closing

import pytest
from mpremote.transport_serial import SerialTransport

from arenite_host.compiler import compile_model
from arenite_host.device.unix import find_micropython
from arenite_host.options import Options, Weights
from runtime.scripts import GUARDED_OR_NOT, check, convolutional
from support.builder import Builder
from support.devices import device_for


def test_slices_are_bounded_by_their_time_and_one_step():
    """The emulated clock counts instructions, so this repeats exactly."""
    net = Builder()
    x = net.input((1, 24, 24, 8))
    deep = compile_model(net.build(net.conv(net.conv(net.conv(x, 16), 16), 2)), "cortex-m4", "deep")
    check(
        """
        import time
        net = arenite.Interpreter(deep)
        expected = infer(net)
        def gaps(slice_us):
            net.input(0).data[:] = pattern(24 * 24 * 8, 0)
            found, run = [], net.invoke_in_slices(slice_us)
            started = time.ticks_us()
            for _ in run:
                found.append(time.ticks_diff(time.ticks_us(), started))
                started = time.ticks_us()
            assert net.output(0).data == expected
            return found
        gaps(0)  # imports what it needs
        longest_step, sliced = max(gaps(0)), gaps(3000)
        assert longest_step < 3000 and len(sliced) > 5, (longest_step, sliced)
        assert all(3000 <= gap <= 3000 + longest_step for gap in sliced), (longest_step, sliced)
        assert gaps(1 << 28) == []
        """,
        more=[deep],
    )


def test_a_run_that_is_never_awaited_leaves_no_old_answer():
    check(
        """
        net = arenite.Interpreter(tiny)
        for start in (net.invoke_async, net.invoke_in_slices):
            infer(net)
            start()
            raises(arenite.StaleError, lambda: net.output(0).data, "not finished")
        """,
        "tiny",
    )


@pytest.mark.parametrize("target", GUARDED_OR_NOT)
@pytest.mark.parametrize(
    "options", [None, Options(weights=Weights.STREAM, window_bytes=256)], ids=["", "streamed"]
)
def test_other_tasks_run_and_a_cancelled_run_leaves_the_model_usable(target, options):
    check(
        """
        import asyncio
        async def main(model):
            net = arenite.Interpreter(model)
            expected = infer(net)
            net.reset()
            held = net.input(0).data
            held[:] = pattern(len(held), 0)
            task, turns = asyncio.create_task(net.invoke_async(0)), 0
            while not task.done():
                turns += 1
                await asyncio.sleep(0)
            assert turns > 5 and net.output(0).data == expected

            for cancelled_at in range(1, turns, 2):
                held[:] = pattern(len(held), 1)
                task = asyncio.create_task(net.invoke_async(0))
                for _ in range(cancelled_at):
                    await asyncio.sleep(0)
                if task.done():  # only a first run has the steps that start the state
                    break
                raises(arenite.StaleError, lambda: net.output(0).data, "not finished")
                raises(arenite.StaleError, net.save_state, "middle of a run")
                assert task.cancel()
                await asyncio.gather(task, return_exceptions=True)
                raises(arenite.StaleError, lambda: net.output(0).data)
                raises(arenite.StaleError, net.invoke, "input 0")
                held[:] = pattern(len(held), 0)
                await net.invoke_async()
                assert net.output(0).data == expected  # so its state was reset
        for model in (cnn, memo):
            asyncio.run(main(model))
        """,
        "cnn",
        "memo",
        target=target,
        options=options,
    )


def test_a_paused_run_notices_what_disturbs_it():
    check(
        """
        arena = arenite.Arena(1000 + cnn.ARENA_BYTES)
        net, second = arenite.Interpreter(memo, arena), arenite.Interpreter(cnn, arena)
        expected = infer(net)
        saved, following = net.save_state(), infer(net)
        for disturb, then in (
            (lambda: net.input(0).data, expected),
            (lambda: infer(second), expected),
            (net.reset, expected),
            (lambda: net.restore_state(saved), following),
        ):
            net.input(0).data[:] = pattern(24, 5)
            run = net.invoke_in_slices(0)
            next(run), next(run), next(run)
            disturb()
            raises(arenite.StaleError, lambda: next(run), "middle of its run")
            assert infer(net) == then
        """,
        "memo",
        "cnn",
    )


def test_rows_can_be_fed_in_slices_without_allocating():
    check(
        """
        import io
        expected = infer(arenite.Interpreter(cnn))
        net = arenite.Interpreter(fed)
        raises(ValueError, lambda: next(net.invoke_in_slices()), "feed")
        raises(ValueError, lambda: arenite.Interpreter(cnn).feed(print), "invoke()")
        run = net.invoke_in_slices(0, io.BytesIO(pattern(240, 0)).readinto)
        def finish():
            for _ in run:
                pass
        next(run)
        micropython.heap_lock()
        finish()
        micropython.heap_unlock()
        assert net.output(0).data == expected
        """,
        "cnn",
        more=[compile_model(convolutional(), "unix", "fed", Options(feed_rows=True))],
    )


ENDLESS_SCRIPT = """
import arenite, endless
net = arenite.Interpreter(endless)
net.input(0).data[0] = 1
try:
    print("running")
    net.invoke()
except KeyboardInterrupt:
    net.input(0).data[0] = 0
    net.invoke()
    print("stopped", net.output(0).data[0])
"""


def endless(target):
    net = Builder()
    forever = net.while_([net.input((1,), "bool")], lambda inner, go: go, lambda inner, go: go)
    return compile_model(net.build(*forever), target, "endless")


def test_ctrl_c_stops_an_endless_loop(tmp_path):
    endless("unix").write(tmp_path)
    with subprocess.Popen(
        [find_micropython(), "-c", ENDLESS_SCRIPT], cwd=tmp_path, stdout=subprocess.PIPE, text=True
    ) as board:
        try:
            assert board.stdout.readline() == "running\n"
            time.sleep(0.2)
            board.send_signal(signal.SIGINT)
            assert board.communicate(timeout=60)[0] == "stopped 0\n"
        finally:
            board.kill()


def test_ctrl_c_on_a_boards_console_stops_an_endless_loop(tmp_path):
    endless("cortex-m4").write(tmp_path)
    with device_for("cortex-m4", files=tmp_path) as board, closing(SerialTransport(board.port)) as line:
        line.enter_raw_repl()
        line.exec_raw_no_follow(ENDLESS_SCRIPT)
        assert line.read_until(1, b"running\r\n", timeout=60).endswith(b"running\r\n")
        time.sleep(0.2)
        line.serial.write(b"\x03")
        assert line.follow(timeout=60) == (b"stopped 0\r\n", b"")
