import numpy as np
import pytest

from arenite_host import reference
from arenite_host.errors import AreniteError, ModelError
from arenite_host.model.offline import with_plan
from arenite_host.reference import LITERT, TFLM, noise, run_reference
from support.builder import Builder
from support.sample_models import bottleneck, classifier


@pytest.mark.parametrize("dtype", ["int8", "int16"])
@pytest.mark.parametrize("seed", range(4))
def test_built_layers_use_their_range_without_saturating(dtype, seed):
    net, data = classifier(dtype, seed)
    result = run_reference(data, net.noise(4), inner=True)
    assert result.name == TFLM
    bounds = np.iinfo(dtype)
    for operator in net.graph.operators[:-1]:
        values = np.array([tensors[net.index(operator.outputs[0])] for tensors in result.tensors], float)
        assert np.ptp(values) > bounds.max / 3, operator.kind
        assert np.isin(values, (bounds.min, bounds.max)).mean() < 1 / 3, operator.kind


def test_state_carries_over_within_a_run_only():
    net = Builder()
    x = net.input((2,), "float32")
    net.call_once(lambda net: net.assign(net.handle("sum"), [10.0, 20.0]))
    handle = net.handle("sum")
    total = net.add(net.read(handle, x), x)
    net.assign(handle, total)
    for _ in range(2):
        result = run_reference(net.build(total), [[np.float32([1, 2])]] * 2, inner=True)
        assert [outputs[0].tolist() for outputs in result.outputs] == [[11, 22], [12, 24]]


def test_inner_tensors_of_a_model_with_a_plan():
    net, data = bottleneck()
    inputs = net.noise()
    plain, planned = (
        run_reference(data, inputs, inner=True),
        run_reference(with_plan(data), inputs, inner=True),
    )
    assert (planned.name, list(planned.tensors[0])) == (TFLM, [3, 6, 9])
    np.testing.assert_equal(planned.tensors, plain.tensors)


def test_litert_runs_what_tflm_refuses(capfd):
    net = Builder()
    data = net.build(net.op("POW", [net.input((2,), "float32"), [2.0]]))
    result = run_reference(data, [[np.float32([3, 4])]])
    assert (result.name, result.outputs[0][0].tolist()) == (LITERT, [9, 16])
    assert "POW" in result.refusal
    assert capfd.readouterr() == ("", "")


def test_litert_stands_in_where_tflm_is_not_installed(monkeypatch):
    net, data = classifier("float32")
    inputs = net.noise()
    expected = run_reference(data, inputs, inner=True)
    monkeypatch.setattr(reference, "find_spec", lambda name: None)
    result = run_reference(data, inputs, inner=True)
    assert (expected.name, result.name) == (TFLM, LITERT)
    for index, value in expected.tensors[0].items():
        np.testing.assert_allclose(result.tensors[0][index], value, atol=1e-4)


def test_a_crash_is_reported_and_the_next_run_works():
    net = Builder()
    data = net.build(
        net.op("CONV_2D", [net.input((1, 4, 4, 1), "float32"), [1.0], None])
    )  # a filter of rank 1
    with pytest.raises(ModelError, match=r"TFLM: .*crashed.* LiteRT: "):
        run_reference(data, net.noise())
    net, data = classifier()
    assert run_reference(data, net.noise()).name == TFLM


def test_a_wrong_input_is_the_callers_fault():
    with pytest.raises(AreniteError, match=r"takes int8\[1, 12, 10, 3\], but was given int8\[1\]"):
        run_reference(classifier()[1], [[np.int8([1])]])


@pytest.mark.parametrize(("dtype", "low", "high"), [("int8", -128, 127), ("bool", 0, 1), ("float32", -1, 1)])
def test_noise_spans_the_range(dtype, low, high):
    values = noise(Builder().tensor((100, 100), dtype), np.random.default_rng(0))
    assert (values.dtype, values.shape) == (dtype, (100, 100))
    assert (float(values.min()), float(values.max())) == pytest.approx((low, high), abs=0.01)
