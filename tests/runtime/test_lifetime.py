import shutil
from pathlib import Path
from random import Random

import pytest

import arenite
from arenite.lifetime import LifetimeArena
from arenite_host.device import open_device
from arenite_host.memory.check import check_placement
from arenite_host.memory.problem import Buffer, Piece
from runtime import lifetime_scenarios
from runtime.lifetime_scenarios import SCENARIOS


@pytest.fixture(scope="module")
def micropython(tmp_path_factory):
    files = tmp_path_factory.mktemp("lifetime")
    shutil.copytree(Path(arenite.__file__).parent, files / "arenite")
    shutil.copy(lifetime_scenarios.__file__, files)
    with open_device("unix", files=files) as device:
        yield device


@pytest.mark.parametrize("name", SCENARIOS)
def test_under_cpython(name):
    SCENARIOS[name]()


@pytest.mark.parametrize("name", SCENARIOS)
def test_under_micropython(micropython, name):
    script = f"from lifetime_scenarios import SCENARIOS\nSCENARIOS[{name!r}]()\nprint('passed')"
    assert micropython.execute(script).strip() == "passed"


@pytest.mark.parametrize("seed", range(5))
def test_random_intervals_get_safe_offsets_and_the_same_on_both(micropython, seed):
    random = Random(seed)
    requests = [
        (random.choice((1, 4, 16)), random.randrange(100), first, first + random.randrange(10))
        for first in random.choices(range(40), k=150)
    ]
    arena = LifetimeArena(16)
    offsets = [arena.allocate(*request).offset for request in requests]
    buffers = [Buffer((Piece(0, *request),), alignment) for alignment, *request in requests]
    check_placement(buffers, offsets, arena.required_size)

    script = f"""
from arenite.lifetime import LifetimeArena
arena = LifetimeArena(16)
print([arena.allocate(*request).offset for request in {requests}])
"""
    assert micropython.execute(script).strip() == str(offsets)
