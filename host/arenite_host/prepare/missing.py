"""Why an operator has no kernel, and the converter setting that avoids it."""

FOLDED_OPERATORS = ("SHAPE", "RANK", "BROADCAST_ARGS", "RANGE")  # worked out on the host, from constants

_SHAPED_BY_DATA = ("WHERE", "UNIQUE", "SEGMENT_SUM", "SPARSE_TO_DENSE", "RANGE", "BROADCAST_ARGS")
_BY_PREFIX = {
    ("FlexTensorList", "TensorList"): (
        "needs full TensorFlow, since a recurrent layer's batch is left open."
        " Give keras.Input batch_size=1, or the layer unroll=True."
    ),
    ("Flex",): (
        "needs full TensorFlow. Convert with supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS],"
        " and replace the layers that the converter then names."
    ),
    ("ethos-u",): "is for Arm's Ethos-U accelerator. Use the model as it was before Vela compiled it.",
    ("edgetpu",): "is for Coral's Edge TPU. Use the model as it was before edgetpu_compiler compiled it.",
    ("RANDOM_", "MULTINOMIAL"): (
        "draws random numbers. Export the model with training=False, or take the noise as an input."
    ),
    ("HASHTABLE",): "looks text up. Leave the lookup layers out, and give the model the numbers.",
    ("NON_MAX_SUPPRESSION",): "is not supported. Export the boxes and scores, and filter them in Python.",
    ("RFFT2D", "COMPLEX_ABS", "REAL", "IMAG"): (
        "works on complex numbers. Give the model the spectrogram, or make it with TFLM's Signal operators."
    ),
    (
        "STABLEHLO_",
    ): "is a StableHLO operator. Convert with supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS].",
    ("NumericVerify",): "comes from the quantisation debugger. Convert the model without it.",
}


def why_missing(kind: str) -> str:
    if kind in _SHAPED_BY_DATA:
        return "gives a shape that depends on data. Keep shapes fixed, and mask with tf.where(mask, a, b)."
    for prefixes, reason in _BY_PREFIX.items():
        if kind.startswith(prefixes):
            return reason
    if kind.isupper():
        return "is not supported. Express it with operators that docs/operators.md lists."
    return "is an unknown custom operator. Convert with allow_custom_ops = False, and replace its layer."
