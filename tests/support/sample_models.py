"""Built models that several tests use. Each function returns its builder and the model's bytes."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as fb

from support.builder import Builder


def classifier(dtype="int8", seed=0):
    net = Builder(seed)
    x = net.conv(net.input((1, 12, 10, 3), dtype), 6, (3, 2), stride=(2, 1), activation="RELU6")
    x = net.add(x, net.depthwise(x, dilation=(1, 2)))
    x = net.conv(net.max_pool(x), 8, 1)
    x = net.reshape(net.average_pool(x, 2, stride=1, padding="SAME"), (1, -1))
    return net, net.build(net.softmax(net.dense(x, 10)))


def bottleneck():
    """Placing the largest tensors first wastes a third here: the head takes 8,192 bytes, and 6,144 do."""
    net = Builder()
    x = net.conv(net.input((1, 32, 32, 3)), 8, stride=2)
    return net, net.build(net.conv(net.depthwise(x), 16, 1))


def control_flow(seed=0):
    """Random layers around a WHILE that holds an IF, with state in a resource variable."""
    net = Builder(seed)
    x = net.input((1, 16), "float32")

    def layers(net, x):
        for units in net.rng.integers(1, 5, 4) * 8:
            x = net.dense(x, units)
        return net.op("TANH", [net.dense(x, 16)])

    def body(net, count, x):
        (y,) = net.if_(net.op("LESS", [count, [1]], dtype="bool"), [x], layers, layers)
        return net.op("ADD", [count, [1]]), net.add(x, y)

    net.call_once(lambda net: net.assign(net.handle("sum"), np.ones((1, 16), np.float32)))
    state = [net.constant([0]), layers(net, x)]
    _, y = net.while_(state, lambda net, count, x: net.op("LESS", [count, [3]], dtype="bool"), body)
    handle = net.handle("sum")
    total = net.add(net.add(net.read(handle, y), y), x)
    net.assign(handle, total)
    return net, net.build(total, layers(net, total))


def unpack(data):
    """The file as the schema's own objects, for what a graph cannot say."""
    return fb.ModelT.InitFromPackedBuf(data)


def repack(root):
    builder = flatbuffers.Builder()
    builder.Finish(root.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def with_buffers_outside(data):
    """The same model with its constants after the flatbuffer, as the converter writes very large ones."""
    root = unpack(data)
    start, tail = 1 << 14, b""
    for buffer in root.buffers[1:]:
        buffer.offset, buffer.size = start + len(tail), len(buffer.data)
        tail += bytes(buffer.data) + bytes(-len(buffer.data) % 16)
        buffer.data = None
    return repack(root).ljust(start, b"\0") + tail
