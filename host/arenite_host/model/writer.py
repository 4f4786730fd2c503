"""From a graph to the bytes of a `.tflite` file."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as fb

from arenite_host.model import options, schema
from arenite_host.model.graph import Model, Operator, Subgraph, Tensor
from arenite_host.model.source import IDENTIFIER


def write_model(model: Model) -> bytes:
    """The inverse of `read_model`. It checks nothing, so it can also write a model that is wrong."""
    writer = _Writer()
    root = fb.ModelT(version=schema.VERSION, buffers=writer.buffers)
    root.subgraphs = [writer.subgraph(subgraph) for subgraph in model.subgraphs]
    root.metadata = [fb.MetadataT(name, writer.buffer(data)) for name, data in model.metadata.items()]
    root.operatorCodes = [_operator_code(kind) for kind in writer.kinds]
    builder = flatbuffers.Builder()
    builder.Finish(root.Pack(builder), IDENTIFIER)
    return bytes(builder.Output())


def pack_aligned(builder: flatbuffers.Builder, data: bytes, alignment: int) -> int:
    """Add a vector of bytes that starts at a multiple of `alignment` in the finished file."""
    builder.Prep(alignment, len(data))
    return builder.CreateByteVector(data)


class AlignedBuffer:
    """Stands in for the binding's BufferT, which ignores the alignment that the schema asks for."""

    def __init__(self, data: bytes) -> None:
        self._data = data

    def Pack(self, builder: flatbuffers.Builder) -> int:
        vector = pack_aligned(builder, self._data, schema.BUFFER_ALIGNMENT) if self._data else 0
        fb.BufferStart(builder)
        fb.BufferAddData(builder, vector)
        return fb.BufferEnd(builder)


class _Writer:
    def __init__(self) -> None:
        self.buffers = [AlignedBuffer(b"")]  # buffer 0 stands for no data
        self.kinds: dict[str, int] = {}

    def buffer(self, data: bytes) -> int:
        self.buffers.append(AlignedBuffer(data))
        return len(self.buffers) - 1

    def subgraph(self, subgraph: Subgraph) -> fb.SubGraphT:
        """Listed tensors keep their indices, and any others follow them."""
        operands = (t for op in subgraph.operators for t in (*op.inputs, *op.outputs, *op.intermediates))
        mentioned = (*subgraph.tensors, *subgraph.inputs, *operands, *subgraph.outputs)
        tensors = dict.fromkeys(tensor for tensor in mentioned if tensor is not None)
        indices = {tensor: index for index, tensor in enumerate(tensors)}
        return fb.SubGraphT(
            tensors=[self._tensor(tensor) for tensor in tensors],
            inputs=[indices[tensor] for tensor in subgraph.inputs],
            outputs=[indices[tensor] for tensor in subgraph.outputs],
            operators=[self._operator(operator, indices) for operator in subgraph.operators],
        )

    def _tensor(self, tensor: Tensor) -> fb.TensorT:
        record = fb.TensorT(
            name=tensor.name,
            shape=list(tensor.shape),
            type=schema.encode_type(tensor.dtype, tensor.stored_as),
            isVariable=tensor.variable,
            hasRank=True,
        )
        if tensor.data is not None:
            record.buffer = self.buffer(schema.encode_constant(tensor.data, tensor.stored_as))
        if tensor.dynamic_axes:
            record.shapeSignature = [
                -1 if axis in tensor.dynamic_axes else size for axis, size in enumerate(tensor.shape)
            ]
        if tensor.quantization:
            record.quantization = fb.QuantizationParametersT(
                scale=np.asarray(tensor.quantization.scales, np.float32),
                zeroPoint=np.asarray(tensor.quantization.zero_points, np.int64),
                quantizedDimension=tensor.quantization.axis,
            )
        return record

    def _operator(self, operator: Operator, indices: dict[Tensor, int]) -> fb.OperatorT:
        record = fb.OperatorT(
            opcodeIndex=self.kinds.setdefault(operator.kind, len(self.kinds)),
            inputs=[-1 if tensor is None else indices[tensor] for tensor in operator.inputs],
            outputs=[indices[tensor] for tensor in operator.outputs],
            intermediates=[indices[tensor] for tensor in operator.intermediates] or None,
        )
        if operator.kind in schema.OPERATOR_CODES:
            options.encode_builtin(operator.kind, operator.options, record)
        elif custom := options.encode_custom(operator.options):
            record.customOptions = list(custom)
        return record


def _operator_code(kind: str) -> fb.OperatorCodeT:
    code = schema.OPERATOR_CODES.get(kind, fb.BuiltinOperator.CUSTOM)
    return fb.OperatorCodeT(
        builtinCode=code,
        deprecatedBuiltinCode=min(code, fb.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES),
        customCode=None if kind in schema.OPERATOR_CODES else kind,
    )
