"""What `arenite run` makes of a file, without running anything."""

from functools import cache

from arenite_host.compiler import compile_model
from arenite_host.inputs.files import load_inputs
from support.builder import Builder


@cache
def taking(shape, dtype="float32", scale=None, zero_point=None):
    """A build with that input, which it passes on. Without a scale, integers are not quantised."""
    net = Builder()
    x = net.input_like(net.tensor(shape, dtype, scale, zero_point))
    return compile_model(net.build(net.reshape(x, (1, -1))), "portable")


def loaded(build, path, *options):
    """Each sample's stored values, flat."""
    return [x.values[0].ravel().tolist() for x in load_inputs(build, [path], *options)]
