"""The process in which the reference interpreters run. It answers pickled calls until its input ends."""

import os
import pickle
from collections.abc import Sequence

import numpy as np

Invocations = Sequence[Sequence[np.ndarray]]
Results = tuple[list[list[np.ndarray]], list[dict[int, np.ndarray]]]


def run_tflm(
    arena_bytes: int, model: bytes, invocations: Invocations, output_count: int, wanted: list[int]
) -> Results:
    from tflite_micro.python.tflite_micro.runtime import Interpreter, InterpreterConfig

    config = InterpreterConfig.kPreserveAllTensors if wanted else InterpreterConfig.kAllocationRecording
    interpreter = Interpreter(model, [], arena_bytes, config)
    outputs, tensors = [], []
    for inputs in invocations:
        for index, value in enumerate(inputs):
            interpreter.set_input(value, index)
        interpreter.invoke()
        outputs.append([np.array(interpreter.get_output(index)) for index in range(output_count)])
        tensors.append({index: np.array(interpreter.GetTensor(index, 0)["tensor_data"]) for index in wanted})
    return outputs, tensors


def log_tflm_arena(arena_bytes: int, model: bytes) -> None:
    from tflite_micro.python.tflite_micro.runtime import Interpreter

    Interpreter(model, [], arena_bytes).print_allocations()


def run_litert(model: bytes, invocations: Invocations, output_count: int, wanted: list[int]) -> Results:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    interpreter = Interpreter(
        model_content=model,
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=bool(wanted),
    )
    interpreter.allocate_tensors()
    input_details, output_details = interpreter.get_input_details(), interpreter.get_output_details()
    outputs, tensors = [], []
    for inputs in invocations:
        for details, value in zip(input_details, inputs, strict=True):
            interpreter.set_tensor(details["index"], value)
        interpreter.invoke()
        outputs.append([interpreter.get_tensor(output_details[i]["index"]) for i in range(output_count)])
        tensors.append({index: interpreter.get_tensor(index) for index in wanted})
    return outputs, tensors


def serve() -> None:
    # Whatever native code prints must not land among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    functions = {function.__name__: function for function in (run_tflm, log_tflm_arena, run_litert)}
    with open(0, "rb") as calls:
        while calls.peek(1):
            name, arguments = pickle.load(calls)
            reply: tuple[str | None, object]
            try:
                reply = None, functions[name](*arguments)
            except Exception as error:
                reply = f"{type(error).__name__}: {error}", None
            pickle.dump(reply, replies)
            replies.flush()


if __name__ == "__main__":
    serve()
