"""What users stored with a release opens in today's runtime. Never regenerate the files in released/."""

from pathlib import Path

import numpy as np
import pytest

from arenite_host.compiler import compile_model
from arenite_host.reference import run_reference
from runtime.scripts import check


@pytest.mark.parametrize(
    "folder", sorted(Path(__file__).with_name("released").iterdir()), ids=lambda x: x.name
)
def test_a_stored_model_and_state_go_on_where_they_stopped(folder):
    """The state was saved after one run on pattern 1. It also suits the model when that is compiled again."""
    printed = check(
        """
        import stored
        print(pattern(24, 1).hex(), pattern(24, 2).hex())
        for model in (stored, memo):
            net = arenite.Interpreter(model)
            net.restore_state(open("state", "rb").read())
            print(infer(net, 2).hex())
        """,
        more=[compile_model(folder / "memo.tflite", "unix")],
        files={path.name: path.read_bytes() for path in folder.iterdir()},
    )
    first, second, *outputs = map(bytes.fromhex, printed.split())
    inputs = [[np.frombuffer(x, np.int8).reshape(1, 24)] for x in (first, second)]
    expected = run_reference((folder / "memo.tflite").read_bytes(), inputs).outputs[1][0]
    assert outputs == [expected.tobytes()] * 2
