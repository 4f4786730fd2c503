"""Seeded random graphs, as `seeded_cases` takes them."""

import numpy as np


def random_network(net, pick):
    """An int8 network with branches, residual sums, concatenations and perhaps several outputs."""
    height, width = pick((12, 10), (16, 16), (9, 7), (30, 1), (1, 40))
    tensors = [net.input((1, height, width, pick(1, 3, 4)))]
    for _ in range(pick(4, 7, 11)):
        x = pick(tensors[-1], tensors[-1], pick(*tensors))
        tensors.append(pick(_conv, _conv, _depthwise, _pool, _residual, _joined, _padded)(net, pick, x))
    last = tensors[-1]
    match pick("image", "pooled", "flattened"):
        case "pooled":
            last = net.softmax(net.dense(net.average_pool(last, last.shape[1:3]), 5))
        case "flattened":
            last = net.dense(net.reshape(last, (1, -1)), 3)
    return list(dict.fromkeys([last, *(pick(*tensors[1:]) for _ in range(pick(0, 0, 2)))]))


def _conv(net, pick, x):
    return net.conv(x, pick(4, 6, 8), pick(1, 3, (3, 1)), pick(1, 1, 2), activation=pick("NONE", "RELU"))


def _depthwise(net, pick, x):
    return net.depthwise(x, pick(3, 5), pick(1, 1, 2), pick(1, 1, 2))


def _pool(net, pick, x):
    return pick(net.max_pool, net.average_pool)(x, pick(2, 3), pick(1, 2), "SAME")


def _residual(net, pick, x):
    return net.add(x, net.conv(net.depthwise(x), x.shape[3], 1), activation="RELU")


def _joined(net, pick, x):
    parts = [net.conv(x, 4, kernel, scale=0.06, zero_point=3) for kernel in (1, 3)]
    axis = pick(1, 3, 3)
    return net.op(
        "CONCATENATION", parts, np.concatenate([np.empty(p.shape) for p in parts], axis).shape, axis=axis
    )


def _padded(net, pick, x):
    amounts = np.array([(0, 0), (pick(1, 2), 1), (1, pick(1, 3)), (0, 0)], np.int32)
    padded = net.op("PAD", [x, amounts], np.add(x.shape, amounts.sum(axis=1)))
    return pick(net.depthwise, lambda *rest, **options: net.conv(rest[0], 4, **options))(
        padded, padding="VALID"
    )


def counter_loop(net, turns, state, body):
    """`body(builder, *state)` returns the next state. Gives the last."""
    start = net.op("ADD", [net.constant([-1]), net.constant([1])])

    def turn(inner, count, *rest):
        return [inner.op("ADD", [count, [1]]), *body(inner, *rest)]

    return net.while_(
        [start, *state], lambda inner, n, *_: inner.op("LESS", [n, [turns]], dtype="bool"), turn
    )[1:]


def random_control_flow(net, pick):
    """Float layers inside IFs and WHILEs, nested, with a tensor that must outlive them."""

    def block(builder, x, depth):
        kind = pick("layers", "if", "while") if depth else "layers"
        before = builder.add(x, x)
        if kind == "if":
            corner = builder.op("SLICE", [x, [0] * 4, [1] * 4], (1,) * 4)
            condition = builder.op("GREATER", [corner, [0.0]], dtype="bool")
            branch = lambda inner, y: block(inner, y, depth - 1)  # noqa: E731
            (x,) = builder.if_(condition, [x], branch, branch)
        elif kind == "while":
            (x,) = counter_loop(builder, pick(0, 1, 3), [x], lambda inner, y: [block(inner, y, depth - 1)])
        x = builder.conv(builder.add(before, builder.depthwise(x)), x.shape[3], pick(1, 3))
        return builder.op("MAXIMUM", [builder.op("MINIMUM", [x, [1.0]]), [-1.0]])

    return block(net, net.input((1, 5, 4, 2), "float32"), 2)
