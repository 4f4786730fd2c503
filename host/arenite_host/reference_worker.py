"""The process in which the reference interpreters run. It answers pickled calls until its input ends."""

import faulthandler
import os
import pickle
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

import numpy as np

Invocations = Sequence[Sequence[np.ndarray]]
Results = tuple[list[list[np.ndarray]], list[dict[int, np.ndarray]]]

# For finding shapes, which is a part of compiling.
_MOST_SECONDS = 10
_MOST_BYTES = 2 << 30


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
    outputs = []
    tensors: list[dict[int, np.ndarray]] = []
    for inputs in invocations:
        for details, value in zip(input_details, inputs, strict=True):
            interpreter.set_tensor(details["index"], value)
        interpreter.invoke()
        outputs.append([interpreter.get_tensor(output_details[i]["index"]) for i in range(output_count)])
        tensors.append({})
        for index in wanted:
            with suppress(ValueError):  # it gives no memory to the unused outputs of a WHILE
                tensors[-1][index] = interpreter.get_tensor(index)
    return outputs, tensors


def find_shapes(model: bytes, shapes: Sequence[tuple[int, ...]]) -> list[dict[int, tuple[int, ...]]]:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    with _bounded():
        interpreter = Interpreter(model_content=model, experimental_op_resolver_type=resolver)
        inputs = interpreter.get_input_details()
        for details, shape in zip(inputs, shapes, strict=True):
            interpreter.resize_tensor_input(details["index"], shape)
        interpreter.allocate_tensors()
        # Shapes that the graph computes are known only after a run. Ones are sound as divisors and indices.
        for details, shape in zip(inputs, shapes, strict=True):
            interpreter.set_tensor(details["index"], np.ones(shape, details["dtype"]))
        interpreter.invoke()
    subgraphs = map(interpreter.get_tensor_details, range(interpreter.num_subgraphs()))
    return [{details["index"]: tuple(details["shape"].tolist()) for details in own} for own in subgraphs]


@contextmanager
def _bounded() -> Iterator[None]:
    """A model may loop for ever, or compute a huge shape. Only Linux can cap a process's memory."""
    with ExitStack() as stack:
        faulthandler.dump_traceback_later(
            _MOST_SECONDS, exit=True, file=stack.enter_context(open(os.devnull, "w"))
        )
        stack.callback(faulthandler.cancel_dump_traceback_later)
        if sys.platform == "linux":
            import resource

            before = resource.getrlimit(resource.RLIMIT_DATA)
            if before[0] == resource.RLIM_INFINITY:
                resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, before[1]))
                stack.callback(resource.setrlimit, resource.RLIMIT_DATA, before)
        yield


def serve() -> None:
    # Whatever native code prints must not land among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    functions = {
        function.__name__: function for function in (run_tflm, log_tflm_arena, run_litert, find_shapes)
    }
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
