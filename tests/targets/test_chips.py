"""A model runs only where its code can, and elsewhere names the target to use."""

import pytest

from arenite.chip import targets_for
from arenite_host.compiler import compile_model
from arenite_host.device import start_emulator
from arenite_host.output import write_files
from arenite_host.targets import TARGET_NAMES
from support.builder import Builder
from support.devices import require

CORTEX_M = ["cortex-m0", "cortex-m3", "cortex-m4", "cortex-m7"]

SCRIPT = """
import arenite
for name in {names}:
    try:
        arenite.Interpreter(__import__(name)).invoke()
        print("runs")
    except arenite.ModelError as error:
        print(str(error).split(". ")[-1])
"""


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """A folder with one model compiled for every target, as m0, m1 and so on."""
    net, folder = Builder(), tmp_path_factory.mktemp("models")
    data = net.build(net.dense(net.input((1, 4), "float32"), 2, activation="RELU6"))
    for i, target in enumerate(TARGET_NAMES):
        write_files(folder, compile_model(data, target, f"m{i}").files)
    return folder


@pytest.mark.parametrize(
    ("board", "chip_name", "best", "others"),
    [
        ("cortex-m3", None, "cortex-m3", CORTEX_M[:1]),
        ("cortex-m4", None, "cortex-m4", CORTEX_M[:2]),
        ("cortex-m7", None, "cortex-m7", CORTEX_M[:3]),
        ("esp32c3", None, "esp32c3", []),
        ("esp32", None, "esp32", []),
        ("esp32s2", None, "esp32s2", []),
        ("esp32s2", "ESP32-S2", "esp32s2", []),
        ("esp32s3", None, "esp32s3", ["esp32"]),
    ],
)
def test_a_board_refuses_other_chips_models(models, board, chip_name, best, others):
    require(board)
    with start_emulator(board, files=models, chip_name=chip_name) as device:
        printed = device.execute(SCRIPT.format(names=[f"m{i}" for i in range(len(TARGET_NAMES))]))
    accepted = {best, *others, "portable"}
    wanted = {
        name: "runs" if name in accepted else f"Compile it with --target {best}" for name in TARGET_NAMES
    }
    assert dict(zip(TARGET_NAMES, printed.splitlines(), strict=True)) == wanted


# Architectures as MicroPython's persistentcode.h derives them from each family's compiler options.
@pytest.mark.parametrize(
    ("architecture", "machine", "native"),
    [
        (4, "NUCLEO-G0B1RE with STM32G0B1xE", CORTEX_M[:1]),
        (6, "NUCLEO-L152RE with STM32L152xE", CORTEX_M[:2]),
        (7, "PYBv1.1 with STM32F405RG", CORTEX_M[:3]),
        (7, "STM32H573I-DK with STM32H573IIK3Q", CORTEX_M[:3]),
        (7, "PYBD-SF2W with STM32F722IEK", CORTEX_M),
        (8, "NUCLEO_H743ZI with STM32H743", CORTEX_M),
        (11, "ESP32C6 module with ESP32C6", ["esp32c3"]),
        (0, "NUCLEO-F091RC with STM32F091RCT6", []),
    ],
)
def test_real_boards_get_their_best_target_first(architecture, machine, native):
    mpy = architecture << 10 | 3 << 8 | 6
    assert targets_for((1, 25, 0), mpy, machine) == (*reversed(native), "portable")
    assert targets_for((1, 23, 0), mpy, machine) == ("portable",)
