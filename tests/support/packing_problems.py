"""Placement problems shaped like the row plans of real networks, made without the compiler, and others."""

import csv
from dataclasses import dataclass

from arenite_host.memory.problem import Buffer, Piece

MINIMALLOC_SOLUTION = 1_048_576  # Each of its challenging problems is known to fit in this many bytes.


@dataclass
class Layer:
    sources: tuple[int, ...]  # Layer 0 is the input.
    height: int
    width: int
    channels: int
    kernel: int = 1
    stride: int = 1
    scratch: int = 0


class Network:
    def __init__(self, height, width, channels):
        self.layers = [Layer((), height, width, channels)]

    def conv(self, channels, kernel=1, stride=1, source=-1):
        """A convolution, with two pixels of int16 as scratch. With no `channels` it is depthwise."""
        source %= len(self.layers)
        x = self.layers[source]
        scratch = 4 * kernel * kernel * x.channels if channels else 0
        height, width = -(-x.height // stride), -(-x.width // stride)
        self.layers.append(Layer((source,), height, width, channels or x.channels, kernel, stride, scratch))
        return len(self.layers) - 1

    def add(self, a, b):
        x = self.layers[a]
        self.layers.append(Layer((a, b), x.height, x.width, x.channels))
        return len(self.layers) - 1

    def buffers(self, joined=(), fed=False):
        """Rows are made on demand through each (first, last) run in `joined`, and else layer by layer."""
        lives, scratch = {}, []

        def compute(index, y):
            layer = self.layers[index]
            if (index, y) in lives:
                return
            top = y * layer.stride - (layer.kernel - layer.stride + 1) // 2
            needs = [
                (source, row)
                for source in layer.sources
                for row in range(max(top, 0), min(top + layer.kernel, self.layers[source].height))
            ]
            for need in needs:
                compute(*need)
            step = len(lives)
            lives[index, y] = [step, step]
            for need in needs:
                lives[need][1] = step
            if layer.scratch:
                scratch.append(Buffer((Piece(0, layer.scratch, step, step),)))

        inner = {index for first, last in joined for index in range(first, last)}
        for index, layer in enumerate(self.layers):
            if index not in inner and (index or not fed):
                for y in range(layer.height):
                    compute(index, y)

        end, buffers = len(lives), []
        for index, layer in enumerate(self.layers):
            size = layer.width * layer.channels
            rows = [(y * size, *lives[index, y]) for y in range(layer.height) if (index, y) in lives]
            if index == 0 and not fed:
                pieces = [Piece(start, size, 0, last) for start, _, last in rows]
                buffers.append(Buffer((*pieces, Piece(0, size * layer.height, end, end))))
            elif layer is self.layers[-1]:
                buffers.append(Buffer(tuple(Piece(start, size, first, end) for start, first, _ in rows)))
            else:
                buffers += [Buffer((Piece(0, size, first, last),)) for _, first, last in rows]
        return buffers + scratch


def separable(shape, stem, blocks):
    """MobileNet and DS-CNN: a stem of (channels, kernel), then blocks of (channels, stride)."""
    net = Network(*shape)
    net.conv(*stem, stride=2)
    for channels, stride in blocks:
        net.conv(None, 3, stride)
        net.conv(channels)
    net.conv(2)
    return net


def mobilenet(channels):
    blocks = [(16, 1), (32, 2), (32, 1), (64, 2), (64, 1), (128, 2), *[(128, 1)] * 5, (256, 2), (256, 1)]
    return separable((96, 96, channels), (8, 3), blocks)


def resnet(side, blocks):
    net = Network(side, side, 3)
    x = net.conv(16, 3)
    for channels, stride in blocks:
        net.conv(channels, 3, stride, source=x)
        y = net.conv(channels, 3)
        x = net.add(y, x if stride == 1 else net.conv(channels, 1, stride, source=x))
    net.conv(1)
    return net


def core_problems():
    kws = separable((49, 10, 1), (64, 10), [(64, 1)] * 4)
    resnet8 = resnet(32, [(16, 1), (32, 2), (64, 2)])
    return {
        "ds-cnn": kws.buffers([(1, 10)]),
        "ds-cnn, fed": kws.buffers([(1, 10)], fed=True),
        "resnet": resnet8.buffers([(1, 13)]),
        "resnet, fed": resnet8.buffers([(1, 13)], fed=True),
        "resnet, two runs": resnet8.buffers([(1, 8), (9, 13)]),
        "mobilenet": mobilenet(3).buffers([(3, 4)]),
        "mobilenet, fed": mobilenet(3).buffers([(1, 8), (9, 12)], fed=True),
        "grey mobilenet": mobilenet(1).buffers([(1, 4), (5, 8)]),
        "grey mobilenet, fed": mobilenet(1).buffers([(1, 8), (9, 12)], fed=True),
    }


def random_buffers(random, count):
    """Odd sizes, mixed alignments, empty buffers, and buffers of several pieces with holes between them."""
    buffers = []
    for _ in range(count):
        pieces, start = [], 0
        for _ in range(random.choice((0, 1, 1, 1, 1, 2, 5))):
            start += random.choice((0, 0, 0, 3))
            first, size = random.randrange(count), random.randrange(40)
            pieces.append(Piece(start, size, first, first + random.randrange(8)))
            start += size
        buffers.append(Buffer(tuple(pieces), random.choice((1, 2, 4, 16))))
    return buffers


def minimalloc_problem(path):
    """One of MiniMalloc's CSV files, in which a lifetime excludes its upper end."""
    rows = csv.DictReader(path.read_text().splitlines())
    return [Buffer((Piece(0, int(r["size"]), int(r["lower"]), int(r["upper"]) - 1),), 1) for r in rows]
