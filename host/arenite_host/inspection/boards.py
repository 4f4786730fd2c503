"""Which boards a model fits. Scratch and code differ by chip, so each is judged on a build for its own."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter

from arenite_host.catalog import all_boards, fit
from arenite_host.compiler import Build, compile_model
from arenite_host.errors import ModelError
from arenite_host.model.writer import write_model
from arenite_host.options import Options


@dataclass(frozen=True)
class BoardFit:
    """For each way onto the board, what the model needs too much of. With nothing listed, it fits."""

    board: str
    target: str
    frozen: list[str]
    deployed: list[str]
    streamed: list[str]


@contextmanager
def judging_boards(build: Build, options: Options) -> Iterator[Callable[[], list[BoardFit]]]:
    """Other processes compile for the other chips meanwhile. The function waits for them."""
    targets = {board.target for board in all_boards()} - {build.target.name}
    pool = ProcessPoolExecutor(
        min(len(targets), os.cpu_count() or 1),
        multiprocessing.get_context("spawn"),  # forking is unsafe beside the progress display's thread
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_DFL),  # Ctrl-C ends them, with no traceback
    )
    try:
        file = bytes(build.model.file or write_model(build.model))
        jobs = [pool.submit(_compile_and_judge, file, build.name, target, options) for target in targets]
        yield lambda: sorted(
            _judge(build) + [x for job in jobs for x in job.result()], key=attrgetter("board")
        )
    finally:
        pool.shutdown(cancel_futures=True)


def _compile_and_judge(file: bytes, name: str, target: str, options: Options) -> list[BoardFit]:
    try:
        return _judge(compile_model(file, target, name, options))
    except ModelError:
        short = ["a larger arena than --ram allows"]
        return [BoardFit(x.name, target, short, short, short) for x in all_boards() if x.target == target]


def _judge(build: Build) -> list[BoardFit]:
    ways = {x.name: fit(build, x) for x in all_boards() if x.target == build.target.name}
    return [BoardFit(name, build.target.name, x.frozen, x.deployed, x.streamed) for name, x in ways.items()]
