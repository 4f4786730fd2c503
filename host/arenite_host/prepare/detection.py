"""TFLite_Detection_PostProcess. Results past the number found are zero."""

from collections.abc import Iterator

import numpy as np

from arenite.kernels.detection import Search, detect
from arenite_host.model.graph import Operator

from .checks import require, require_shape
from .custom import real_option, typed_operands, whole_option
from .lowering import Lowering, Unsupported, prepares
from .steps import Step, call, reads, scratch, writes


@prepares("TFLite_Detection_PostProcess", types="float32")
def detection(operator: Operator, context: Lowering) -> Iterator[Step]:
    codes, scores, anchors, *results, found = typed_operands(
        operator, "float32 float32 float32", "float32 float32 float32 float32"
    )
    require(len(codes.shape) == len(scores.shape) == 3, "its boxes or its scores do not have three axes")
    batch, count, code_size = codes.shape
    columns = scores.shape[2]
    require(batch == 1 and code_size >= 4, "its input is not one batch of boxes")
    require_shape(scores, (1, count, columns), "scores")
    require_shape(anchors, (count, 4), "anchors")
    classes = whole_option(operator, "num_classes", max(columns - 1, 1), columns)
    most = whole_option(operator, "max_detections", 1)

    most_per_class = None
    if operator.options.get("use_regular_nms"):
        most_per_class = whole_option(operator, "detections_per_class", 1, default=100)
    elif min(whole_option(operator, "max_classes_per_detection", 1), classes) > 1:
        # TFLM then writes past the end of the outputs.
        raise Unsupported("gives several classes a box. Export it with max_classes_per_detection=1.")
    if [x.size for x in (*results, found)] != [4 * most, most, most, 1]:
        raise Unsupported(
            f"has outputs whose shapes do not hold {most} boxes. Convert it with TensorFlow 2, which fixes them."
        )

    scales = tuple(real_option(operator, f"{axis}_scale") for axis in "yxhw")
    require(np.array(scales, np.float32).all(), "one of its scales is zero")
    lowest_score, most_overlap = (real_option(operator, f"nms_{name}_threshold") for name in ("score", "iou"))
    require(0 < most_overlap <= 1, "its nms_iou_threshold is not above 0 and at most 1")
    lowest_score = float(np.float32(lowest_score))  # plain Python may compare doubles
    shape = Search(
        count, code_size, columns, columns - classes, scales, lowest_score, most_overlap, most, most_per_class
    )
    inputs = reads(codes), reads(scores), reads(anchors)
    yield call(detect, tuple(map(writes, results)), writes(found), scratch(count, np.int32), *inputs, shape)
