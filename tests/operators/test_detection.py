"""Seeded property tests of TFLite_Detection_PostProcess, against TFLM."""

import numpy as np
import pytest

from arenite_host.compiler import compile_model
from arenite_host.reference import run_reference
from support.builder import Builder
from support.detector import detector
from support.matching import TARGETS, assert_same, run_builds


@pytest.mark.parametrize("regular", [False, True])
@pytest.mark.parametrize("target", TARGETS)
def test_detection(target, regular):
    cases = []
    for seed, (boxes, classes, background, most, per_class, score, overlap) in enumerate(
        [
            (60, 3, 1, 10, 100, 0.0, 0.2),
            (40, 1, 0, 30, 100, 0.25, 0.1),
            (25, 5, 0, 6, 2, -1.0, 0.6),
            (9, 2, 1, 8, 3, 0.75, 1.0),
        ]
    ):
        net = Builder(seed)
        options = {"nms_score_threshold": score, "nms_iou_threshold": overlap, "use_regular_nms": regular}
        data = detector(net, boxes, classes, background, most, detections_per_class=per_class, **options)
        # Scores that were int8 tie, with each other and with the threshold.
        inputs = [
            [codes, np.round(scores * steps) / steps]
            for (codes, scores), steps in zip(net.noise(3), (4, 8, 999), strict=True)
        ]
        inputs.append([inputs[0][0], inputs[0][1] - 3])  # finds nothing
        cases.append((data, inputs))
    builds = [compile_model(data, target, f"m{i}") for i, (data, _) in enumerate(cases)]
    for case, turns in zip(cases, run_builds(builds, [inputs for _, inputs in cases]), strict=True):
        for found, wanted in zip(turns, run_reference(*case).outputs, strict=True):
            count = int(wanted[3][0])
            assert found[3][0] == count
            for own, reference in zip(found[:3], wanted[:3], strict=True):
                own = own.reshape(reference.shape)
                assert_same(own[:, :count], reference[:, :count])  # TFLM may leave the rest as it was
                assert not own[:, count:].any()
