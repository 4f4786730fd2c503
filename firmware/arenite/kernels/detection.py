"""Picks an object detector's best boxes, dropping those that overlap a better one.

Candidates come off a heap, best first, so only those that are looked at are ever decoded.
"""

from collections import namedtuple

from .copying import fill
from .float_math import exp
from .language import F32, I32, float32, unrolled

# `count` boxes have `code_size` numbers and `columns` scores each, of which `first_class` is the first
# that is no background. The result has up to `most` of them, and `most_per_class` of a class; with None
# for that, a box counts only as its best class, and classes suppress each other.
Search = namedtuple(
    "Search",
    (
        "count",
        "code_size",
        "columns",
        "first_class",
        "scales",
        "lowest_score",
        "most_overlap",
        "most",
        "most_per_class",
    ),
)


def detect(
    results: tuple, found: F32, heap: I32, codes: F32, scores: F32, anchors: F32, shape: Search
) -> None:
    """`results` are the corners, classes and scores, best first. The heap holds places in `scores`."""
    boxes, classes, best = results
    fill(boxes, 0.0, 4 * shape.most)
    fill(classes, 0.0, shape.most)
    fill(best, 0.0, shape.most)
    per_class = shape.most_per_class is not None
    total = 0
    for column in range(shape.first_class, shape.columns if per_class else shape.first_class + 1):
        size = _gather(heap, scores, column, shape)
        room = shape.most_per_class if per_class else shape.most
        while size and room:
            place = heap[0]
            if total == shape.most and scores[place] <= best[total - 1]:
                break
            size -= 1
            _sift(heap, size, 0, heap[size], scores)
            index = place // shape.columns
            label = float32(place - index * shape.columns - shape.first_class)
            box = _corners(codes + index * shape.code_size, anchors + 4 * index, shape.scales)
            if not _is_covered(box, label if per_class else None, results, total, shape.most_overlap):
                total = min(total + 1, shape.most)
                _insert(results, total - 1, box, label, scores[place])
                room -= 1
    found[0] = total


def _gather(heap: I32, scores: F32, column: int, shape: Search) -> int:
    """Make a heap of the candidates, and return their number."""
    size = 0
    for row in range(0, shape.count * shape.columns, shape.columns):
        place = row + column
        score = scores[place]
        if shape.most_per_class is None:
            for other in range(row + column + 1, row + shape.columns):
                if scores[other] > score:
                    place, score = other, scores[other]
        if score >= shape.lowest_score:
            heap[size] = place
            size += 1
    for parent in range((size >> 1) - 1, -1, -1):
        _sift(heap, size, parent, heap[parent], scores)
    return size


def _sift(heap: I32, size: int, hole: int, place: int, scores: F32) -> None:
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        if child + 1 < size and _precedes(heap[child + 1], heap[child], scores):
            child += 1
        if _precedes(place, heap[child], scores):
            break
        heap[hole] = heap[child]
        hole = child
    heap[hole] = place


def _precedes(a: int, b: int, scores: F32) -> bool:
    return scores[a] > scores[b] or (scores[a] == scores[b] and a < b)


def _corners(code: F32, anchor: F32, scales: tuple) -> list:
    """(y, x, height, width) relative to an anchor become (top, left, bottom, right)."""
    centre = [code[i] / scales[i] * anchor[i + 2] + anchor[i] for i in unrolled(2)]
    reach = [0.5 * exp(code[i] / scales[i]) * anchor[i] for i in unrolled(2, 4)]
    return [centre[0] - reach[0], centre[1] - reach[1], centre[0] + reach[0], centre[1] + reach[1]]


def _area(box: list) -> float:
    return max(box[2] - box[0], 0.0) * max(box[3] - box[1], 0.0)


def _is_covered(box: list, label: "float | None", results: tuple, total: int, most_overlap: float) -> bool:
    """Overlap is the intersection over the union."""
    boxes, classes, _ = results
    for k in range(total):
        if label is None or classes[k] == label:
            other = [boxes[4 * k + i] for i in unrolled(4)]
            common = _area([(max if i < 2 else min)(box[i], other[i]) for i in unrolled(4)])
            union = _area(box) + _area(other) - common
            if union > 0.0 and common / union > most_overlap:
                return True
    return False


def _insert(results: tuple, at: int, box: list, label: float, score: float) -> None:
    """Before all that score less. What stood at `at`, the end, is lost."""
    boxes, classes, best = results
    while at and best[at - 1] < score:
        for i in unrolled(4):
            boxes[4 * at + i] = boxes[4 * at + i - 4]
        classes[at], best[at] = classes[at - 1], best[at - 1]
        at -= 1
    for i in unrolled(4):
        boxes[4 * at + i] = box[i]
    classes[at], best[at] = label, score
