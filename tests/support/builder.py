"""Builds small .tflite models, so that a test case takes a line or two.

    net = Builder(seed)
    x = net.input((1, 8, 8, 3), "int8")
    data = net.build(net.conv(x, 4, (3, 3), stride=(2, 1), activation="RELU"))

A layer follows its input's type: int8, int16 (with int8 weights) or float32. Weights, scales and zero
points come from the seed, such that noise at the input spreads over each output's range. Give `scale`,
`zero_point`, `weights`, `weight_scale` or `bias` to choose your own. Pairs are (height, width).
"""

import numpy as np

from arenite_host.model.graph import Model, Operator, Quantization, Subgraph, Tensor
from arenite_host.model.writer import write_model
from arenite_host.reference import noise

SPREAD = 3.0  # the real values after a layer have about this RMS, so that RELU6 has something to clip
HEADROOM = 2.5  # an output's range, in multiples of its RMS
QUANTIZED = ("int8", "uint8", "int16")


class Builder:
    def __init__(self, seed=0, parent=None):
        self.rng = parent.rng if parent else np.random.default_rng(seed)
        self.model = parent.model if parent else Model("built.tflite", [])
        self.graph = Subgraph((), (), [])
        self.number = len(self.model.subgraphs)
        self.model.subgraphs.append(self.graph)
        self._rms = {}

    def build(self, *outputs):
        """The model's bytes."""
        self.returns(*outputs)
        return write_model(self.model)

    def noise(self, invocations=1):
        """Seeded inputs, as `run_reference` takes them."""
        return [[noise(tensor, self.rng) for tensor in self.graph.inputs] for _ in range(invocations)]

    def index(self, tensor):
        return self.graph.tensors.index(tensor)

    # Tensors

    def tensor(self, shape, dtype, scale=None, zero_point=None, axis=0, name=None, **fields):
        """Quantised only if it has a scale, which may be one for each index along `axis`."""
        quantization = None
        if scale is not None:
            scales = np.atleast_1d(np.asarray(scale, np.float32))
            zero_points = np.full(scales.shape, 0 if zero_point is None else zero_point, np.int64)
            quantization = Quantization(scales, zero_points, axis)
        name = name or f"t{len(self.graph.tensors)}"
        tensor = Tensor(name, tuple(map(int, shape)), np.dtype(dtype), quantization, **fields)
        self.graph.tensors += (tensor,)
        return tensor

    def input(self, shape, dtype="int8", scale=None, zero_point=None, **fields):
        tensor = self._activation(shape, dtype, 1.5, scale, zero_point, **fields)
        self.graph.inputs += (tensor,)
        return tensor

    def input_like(self, tensor):
        self.graph.inputs += (self.like(tensor),)
        return self.graph.inputs[-1]

    def like(self, tensor, shape=None):
        """A new tensor with the same type and quantisation."""
        new = self.tensor(tensor.shape if shape is None else shape, tensor.dtype)
        new.quantization = tensor.quantization
        return new

    def variable(self, shape, dtype="int8", scale=None, zero_point=None):
        return self._activation(shape, dtype, SPREAD, scale, zero_point, variable=True)

    def constant(self, value, dtype=None, scale=None, zero_point=None, axis=0, **fields):
        """Python's ints become int32, and its floats float32. `stored_as="INT4"` packs the value."""
        array = np.asarray(value, dtype)
        if dtype is None and not isinstance(value, np.ndarray | np.generic):
            array = array.astype({"i": "int32", "f": "float32", "b": "bool"}[array.dtype.kind])
        return self.tensor(array.shape, array.dtype, scale, zero_point, axis, data=array, **fields)

    # Any operator

    def emit(self, kind, inputs, outputs, /, intermediates=(), **options):
        """An operator with the given output tensors. Inputs that are plain values become constants.

        A `kind` that is no builtin's name makes a custom operator, with its options in a flexbuffer.
        """
        inputs = tuple(x if x is None or isinstance(x, Tensor) else self.constant(x) for x in inputs)
        operators = self.graph.operators
        operators.append(Operator(kind, inputs, tuple(outputs), options, len(operators), intermediates))
        return tuple(outputs)

    def op(self, kind, inputs, shape=None, /, dtype=None, scale=None, zero_point=None, **options):
        """An operator with one output, which is like its first tensor input where nothing else is said."""
        first = next(x for x in inputs if isinstance(x, Tensor))
        shape = first.shape if shape is None else shape
        dtype = np.dtype(first.dtype if dtype is None else dtype)
        if dtype == first.dtype and first.quantization:
            scale = first.scale if scale is None else scale
            zero_point = first.zero_point if zero_point is None else zero_point
        output = self.tensor(shape, dtype, scale, zero_point)
        if (output.scale, output.dtype) == (first.scale, first.dtype):
            self._rms[output] = self._rms_of(first)
        return self.emit(kind, inputs, [output], **options)[0]

    # Layers

    def conv(self, x, channels, kernel=3, stride=1, dilation=1, padding="SAME", groups=1, **layer):
        size, options = _window(x, kernel, stride, dilation, padding)
        filters = (channels, *_pair(kernel), x.shape[3] // groups)
        return self._weighted("CONV_2D", x, filters, 0, (*size, channels), options, **layer)

    def depthwise(self, x, kernel=3, stride=1, dilation=1, padding="SAME", multiplier=1, **layer):
        size, options = _window(x, kernel, stride, dilation, padding)
        options["depth_multiplier"] = multiplier
        channels = x.shape[3] * multiplier
        filters = (1, *_pair(kernel), channels)
        return self._weighted("DEPTHWISE_CONV_2D", x, filters, 3, (*size, channels), options, **layer)

    def dense(self, x, units, depth=None, keep_num_dims=False, per_channel=False, **layer):
        """Each row has `depth` values of `x`: by default, its last axis."""
        depth = depth or x.shape[-1]
        shape = (*x.shape[:-1], units) if keep_num_dims else (x.size // depth, units)
        options = {"keep_num_dims": keep_num_dims}
        layer["per_channel"] = per_channel
        return self._weighted("FULLY_CONNECTED", x, (units, depth), 0, shape, options, **layer)

    def average_pool(self, x, kernel=2, stride=None, padding="VALID", activation="NONE", **output):
        return self._pool("AVERAGE_POOL_2D", x, kernel, stride, padding, activation, output)

    def max_pool(self, x, kernel=2, stride=None, padding="VALID", activation="NONE", **output):
        y = self._pool("MAX_POOL_2D", x, kernel, stride, padding, activation, output)
        self._rms[y] = 1.4 * self._rms_of(x)
        return y

    def add(self, a, b, activation="NONE", scale=None, zero_point=None):
        rms = np.hypot(self._rms_of(a), self._rms_of(b))
        output = self._activation(np.broadcast_shapes(a.shape, b.shape), a.dtype, rms, scale, zero_point)
        self._rms[output] = rms
        options = {"fused_activation_function": activation, "pot_scale_int16": False}
        return self.emit("ADD", [a, b], [output], **options)[0]

    def reshape(self, x, shape):
        shape = np.empty(x.shape, "V0").reshape(shape).shape  # works out a -1
        return self.op("RESHAPE", [x, np.array(shape, np.int32)], shape, new_shape=shape)

    def softmax(self, x, beta=1.0, dtype=None):
        dtype = np.dtype(x.dtype if dtype is None else dtype)
        scale, zero_point = {
            ("int8", "int8"): (2**-8, -128),
            ("int8", "int16"): (2**-16, -32768),
            ("int16", "int16"): (2**-15, 0),
        }.get((x.dtype.name, dtype.name), (None, None))
        return self.op("SOFTMAX", [x], dtype=dtype, scale=scale, zero_point=zero_point, beta=beta)

    # Subgraphs and resource variables

    def subgraph(self, function, *arguments):
        """The index of a new subgraph that returns `function(builder, *inputs like the arguments)`."""
        inner = Builder(parent=self)
        results = function(inner, *[inner.input_like(tensor) for tensor in arguments]) or ()
        inner.returns(*([results] if isinstance(results, Tensor) else results))
        return inner.number

    def returns(self, *outputs):
        self.graph.outputs = outputs

    def if_(self, condition, arguments, then, otherwise):
        """Each branch is a function as `subgraph` takes it. Returns a tuple."""
        first, second = self.subgraph(then, *arguments), self.subgraph(otherwise, *arguments)
        outputs = [self.like(tensor) for tensor in self.model.subgraphs[first].outputs]
        inputs = [condition, *arguments]
        return self.emit("IF", inputs, outputs, then_subgraph_index=first, else_subgraph_index=second)

    def while_(self, state, condition, body):
        first, second = self.subgraph(condition, *state), self.subgraph(body, *state)
        outputs = [self.like(tensor) for tensor in state]
        return self.emit("WHILE", state, outputs, cond_subgraph_index=first, body_subgraph_index=second)

    def call_once(self, function):
        self.emit("CALL_ONCE", [], [], init_subgraph_index=self.subgraph(function))

    def handle(self, name, container=""):
        output = self.tensor((), "int32", stored_as="RESOURCE")
        return self.emit("VAR_HANDLE", [], [output], container=container, shared_name=name)[0]

    def read(self, handle, like):
        return self.emit("READ_VARIABLE", [handle], [self.like(like)])[0]

    def assign(self, handle, value):
        self.emit("ASSIGN_VARIABLE", [handle, value], [])

    # What the layers share

    def _pool(self, kind, x, kernel, stride, padding, activation, output):
        size, _ = _window(x, kernel, stride or kernel, 1, padding)
        options = dict(zip(("filter_height", "filter_width"), _pair(kernel), strict=True))
        options |= zip(("stride_h", "stride_w"), _pair(stride or kernel), strict=True)
        options |= {"padding": padding, "fused_activation_function": activation}
        return self.op(kind, [x], (*size, x.shape[3]), **output, **options)

    def _weighted(
        self,
        kind,
        x,
        filters,
        axis,
        shape,
        options,
        activation="NONE",
        per_channel=True,
        weights=None,  # as stored
        weight_scale=None,
        int4=False,
        bias=True,  # True for a random one, None or False for none, else the stored values
        bias_dtype=None,
        scale=None,
        zero_point=None,
    ):
        channels = filters[axis]
        gain = self._rms_of(x) * np.sqrt(np.prod(filters) / channels)  # from the weights' RMS to the sums'
        if x.dtype.kind == "f":
            weights = self.rng.normal(0, SPREAD / gain, filters) if weights is None else weights
            kernel = self.constant(np.broadcast_to(weights, filters), x.dtype)
            rms = gain * _rms(kernel.data)
            bias_scale, bias_dtype, biases = None, x.dtype, self.rng.normal(0, rms / 4, channels)
        else:
            largest = 7 if int4 else 127
            weights = self.rng.integers(-largest, largest + 1, filters) if weights is None else weights
            weights = np.broadcast_to(weights, filters)
            if weight_scale is None:
                variety = self.rng.uniform(0.6, 1.4, channels if per_channel else 1)
                weight_scale = variety * SPREAD / (gain * _rms(weights))
            kernel = self.constant(weights, "int8", weight_scale, 0, axis, stored_as="INT4" if int4 else None)
            weight_scales = kernel.quantization.scales.astype(float)
            rms = gain * _rms(weights) * _rms(weight_scales)
            bias_scale = x.scale * weight_scales
            bias_dtype = bias_dtype or ("int64" if x.dtype == "int16" else "int32")
            biases = self.rng.normal(0, gain * _rms(weights) / x.scale / 4, channels)
        offsets = None
        if bias is not None and bias is not False:
            values = np.broadcast_to(biases if bias is True else bias, channels)
            offsets = self.constant(values, bias_dtype, bias_scale)
        output = self._activation(shape, x.dtype, rms, scale, zero_point)
        self._rms[output] = rms if activation == "NONE" else rms * 0.7
        return self.emit(
            kind, [x, kernel, offsets], [output], fused_activation_function=activation, **options
        )[0]

    def _activation(self, shape, dtype, rms, scale, zero_point, **fields):
        """A tensor whose range, if it is quantised, suits real values of that RMS."""
        if np.dtype(dtype).name in QUANTIZED:
            bounds = np.iinfo(dtype)
            if scale is None:
                scale = self.rng.uniform(0.9, 1.1) * 2 * HEADROOM * rms / (bounds.max - bounds.min)
            if zero_point is None and bounds.bits == 8:
                zero_point = bounds.min + 128 + self.rng.integers(-30, 31)
        return self.tensor(shape, dtype, scale, zero_point, **fields)

    def _rms_of(self, tensor):
        """Of its real values: as a layer left them, or else as noise would have them."""
        if tensor in self._rms:
            return self._rms[tensor]
        if not tensor.quantization:
            return 3**-0.5
        bounds = np.iinfo(tensor.dtype)
        return tensor.scale * _rms(np.linspace(bounds.min, bounds.max, 32) - tensor.zero_point)


def _rms(values):
    return float(np.sqrt(np.mean(np.square(values, dtype=float)))) or 1.0


def _pair(value):
    return tuple(map(int, np.broadcast_to(value, 2)))


def _window(x, kernel, stride, dilation, padding):
    """The output's batch, height and width, and a convolution's options."""
    kernel, stride, dilation = _pair(kernel), _pair(stride), _pair(dilation)
    size = [x.shape[0]]
    for length, taps, step, gap in zip(x.shape[1:3], kernel, stride, dilation, strict=True):
        starts = length if padding == "SAME" else length - (taps - 1) * gap
        if starts < 1:
            raise ValueError(f"a {kernel} window dilated by {dilation} does not fit in {x.shape}")
        size.append(-(-starts // step))
    names = ("stride_h", "stride_w", "dilation_h_factor", "dilation_w_factor")
    return size, dict(zip(names, (*stride, *dilation), strict=True), padding=padding)
