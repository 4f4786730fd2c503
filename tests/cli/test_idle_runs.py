"""A model with a strided CIRCULAR_BUFFER, some of whose runs end early."""

import pytest

from arenite_host import AreniteError, compile_model, run, verify
from arenite_host.execution.predictions import prediction
from support.builder import Builder


def test_a_run_that_ends_early_predicts_nothing():
    net = Builder()
    slots = net.op("CIRCULAR_BUFFER", [net.input((1, 1, 1, 2))], (1, 4, 1, 2), cycles_max=2)
    build = compile_model(net.build(net.softmax(net.reshape(slots, (1, 8)))), "unix")
    idle, due = (prediction(build, x) for x in run(build, net.noise(2), keep_state=True))
    assert [x["name"] for x in idle["outputs"]] == ["ready"] and "class" not in idle
    assert "class" in due
    with pytest.raises(AreniteError, match="CIRCULAR_BUFFER"):
        verify(build)
