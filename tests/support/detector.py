"""The end of an object detector."""

import numpy as np


def detector(net, boxes=8, classes=2, background=1, most=4, **options):
    """A model's bytes. Its anchors overlap often."""
    inputs = [net.input((1, boxes, size), "float32") for size in (4 + boxes % 2, classes + background)]
    anchors = net.rng.uniform(0.2, 0.8, (boxes, 4)).astype(np.float32)
    outputs = [net.tensor(shape, "float32") for shape in ((1, most, 4), (1, most), (1, most), (1,))]
    usual = {"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 2.0, "num_classes": classes}
    usual |= {"max_detections": most, "max_classes_per_detection": 1}
    usual |= {"nms_score_threshold": 0.0, "nms_iou_threshold": 0.5}
    return net.build(
        *net.emit("TFLite_Detection_PostProcess", [*inputs, anchors], outputs, **usual | options)
    )
