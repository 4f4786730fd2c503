"""From a `.tflite` file to a checked graph."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as fb

from arenite_host.errors import ModelError
from arenite_host.model import limits, options, schema
from arenite_host.model.graph import Model, Operator, Quantization, Subgraph, Tensor
from arenite_host.model.source import model_bytes, model_name
from arenite_host.model.validate import damaged, validate

_NO_BYTES = np.empty(0, np.uint8)


def read_model(
    source: Path | bytes, name: str | None = None, offset: int = 0, length: int | None = None
) -> Model:
    """Read and check a model, or raise ModelError. Constants are read-only views of the source.

    `name` is for messages. `offset` and `length` pick the model out of a larger file.
    """
    name = name or model_name(source)
    data = model_bytes(source, name, offset, length)
    try:
        model = _unpack(data, name)
        validate(model)
    except ModelError as error:
        raise ModelError(f"{name}: {error}") from None
    return model


def _unpack(data: memoryview, name: str) -> Model:
    try:
        return _Reader(data).model(name)
    except options.DECODING_ERRORS:
        raise damaged(f"its {len(data):,} bytes are cut short or hold a record that makes no sense") from None


class _Reader:
    """Counts what it is about to unpack, so that a wrong length is refused before it costs anything."""

    def __init__(self, data: memoryview) -> None:
        self._data = data
        self._root = fb.Model.GetRootAs(data)
        self._totals: Counter[limits.Limit] = Counter()

    def model(self, name: str) -> Model:
        root = self._root
        if root.Version() != schema.VERSION:
            raise damaged(f"its schema version is {root.Version()}, not {schema.VERSION}")
        subgraphs = [
            self._subgraph(root.Subgraphs(i))
            for i in range(self._count(limits.SUBGRAPHS, root.SubgraphsLength()))
        ]
        if subgraphs:
            self._name_edges(subgraphs[0])
        metadata = {}
        for i in range(self._count(limits.METADATA_ENTRIES, root.MetadataLength())):
            entry = root.Metadata(i)
            metadata[self._text(entry.Name())] = self._copy(self._buffer(entry.Buffer()))
        return Model(name, subgraphs, metadata, self._data)

    def _name_edges(self, main: Subgraph) -> None:
        """The signature has the names that the author gave. The tensors' own are the converter's."""
        count = self._count(limits.SIGNATURES, self._root.SignatureDefsLength())
        signatures = map(self._root.SignatureDefs, range(count))
        if signature := next((x for x in signatures if x.SubgraphIndex() == 0), None):
            edges = {*main.inputs, *main.outputs}
            by_index = {index: x for index, x in enumerate(main.tensors) if x in edges}
            for entry in (
                *map(signature.Inputs, range(self._count(limits.OPERANDS, signature.InputsLength()))),
                *map(signature.Outputs, range(self._count(limits.OPERANDS, signature.OutputsLength()))),
            ):
                if tensor := by_index.pop(entry.TensorIndex(), None):
                    tensor.name = self._text(entry.Name()) or tensor.name

    def _subgraph(self, record: fb.SubGraph) -> Subgraph:
        tensors = tuple(
            self._tensor(record.Tensors(i), i)
            for i in range(self._count(limits.TENSORS, record.TensorsLength()))
        )
        operators = [
            self._operator(record.Operators(i), i, tensors)
            for i in range(self._count(limits.OPERATORS, record.OperatorsLength()))
        ]
        inputs = tuple(_pick(tensors, i) for i in self._indices(record.InputsAsNumpy()))
        outputs = tuple(_pick(tensors, i) for i in self._indices(record.OutputsAsNumpy()))
        for operator in operators:
            if operator.kind == "RESHAPE" and operator.inputs and operator.inputs[0] and operator.outputs:
                _complete_shape(operator.outputs[0], operator.inputs[0].size)
        # The file cannot tell an empty constant from a tensor that has no value yet.
        computed = {*inputs, *(tensor for operator in operators for tensor in operator.outputs)}
        for tensor in tensors:
            if tensor.size == 0 and tensor not in computed and not tensor.variable:
                tensor.data = np.empty(tensor.shape, tensor.dtype)
        return Subgraph(inputs, outputs, operators, tensors)

    def _tensor(self, record: fb.Tensor, index: int) -> Tensor:
        name = self._text(record.Name())
        holder = f"tensor {index} ({name[:80]!r})"
        if record.Sparsity() or record.ExternalBuffer():
            raise ModelError(
                f"{holder} is sparse or kept in another file. "
                "Convert the model without EXPERIMENTAL_SPARSITY and external weights."
            )
        limits.RANK.check(max(record.ShapeLength(), record.ShapeSignatureLength()), holder)
        shape = tuple(_vector(record.ShapeAsNumpy()).tolist())
        signature = _vector(record.ShapeSignatureAsNumpy())[: len(shape)].tolist()
        dtype, stored_as = schema.decode_type(record.Type())
        tensor = Tensor(
            name,
            shape,
            dtype,
            self._quantization(record.Quantization(), len(shape), holder),
            variable=record.IsVariable(),
            dynamic_axes=tuple(axis for axis, size in enumerate(signature) if size < 0),
            stored_as=stored_as,
        )
        stored = self._buffer(record.Buffer())
        if len(stored) and not tensor.variable:  # TFLM resets a variable whatever its buffer holds
            if stored_as == "INT4":
                self._count(limits.UNPACKED_BYTES, 2 * len(stored))
            tensor.data = schema.decode_constant(stored, shape, dtype, stored_as, holder)
        return tensor

    def _quantization(
        self, record: fb.QuantizationParameters | None, rank: int, holder: str
    ) -> Quantization | None:
        if record is None:
            return None
        if record.DetailsType() != fb.QuantizationDetails.NONE:
            raise ModelError(
                f"{holder} has blockwise or custom quantisation. Quantise it per tensor or per channel."
            )
        scales, zero_points = _vector(record.ScaleAsNumpy()), _vector(record.ZeroPointAsNumpy())
        if not len(scales):
            return None
        self._count(limits.UNPACKED_BYTES, len(scales) * (4 + 8))
        if len(zero_points) <= 1:  # one zero point may stand for all channels
            zero_points = np.full(len(scales), zero_points.sum())
        if len(zero_points) != len(scales):
            raise damaged(f"{holder} has {len(scales)} scales but {len(zero_points)} zero points")
        # Old converters give a bias the axis of its weights.
        axis = record.QuantizedDimension() if rank > 1 and len(scales) > 1 else 0
        return Quantization(scales.astype(np.float32), zero_points.astype(np.int64), axis)

    def _operator(self, record: fb.Operator, index: int, tensors: Sequence[Tensor]) -> Operator:
        if record.OpcodeIndex() >= self._root.OperatorCodesLength():
            raise damaged(f"operator {index} has a code that the file does not list")
        codes = self._root.OperatorCodes(record.OpcodeIndex())
        code = max(codes.BuiltinCode(), codes.DeprecatedBuiltinCode())  # old files set only the latter
        if code == fb.BuiltinOperator.CUSTOM:
            kind = self._text(codes.CustomCode())
            if not kind or not kind.isprintable() or kind in schema.OPERATOR_CODES:
                raise damaged(f"operator {index} is a custom operator named {kind[:80]!r}")
            stored = self._outside(record.LargeCustomOptionsOffset(), record.LargeCustomOptionsSize())
            values = options.decode_custom(
                self._copy(stored if len(stored) else _vector(record.CustomOptionsAsNumpy()))
            )
        else:
            kind = schema.OPERATOR_NAMES.get(code, f"BUILTIN_{code}")  # newer than the schema
            values = options.decode_builtin(kind, record)
            lengths = (len(value) for value in values.values() if isinstance(value, tuple | str))
            self._count(limits.UNPACKED_BYTES, 8 * sum(lengths))
        return Operator(
            kind,
            tuple(None if i == -1 else _pick(tensors, i) for i in self._indices(record.InputsAsNumpy())),
            tuple(_pick(tensors, i) for i in self._indices(record.OutputsAsNumpy())),
            values,
            index,
            tuple(_pick(tensors, i) for i in self._indices(record.IntermediatesAsNumpy())),
        )

    def _buffer(self, index: int) -> np.ndarray:
        if index >= self._root.BuffersLength():
            if index == 0:  # which stands for no data
                return _NO_BYTES
            raise damaged(f"it refers to buffer {index} but has {self._root.BuffersLength()}")
        record = self._root.Buffers(index)
        stored = self._outside(record.Offset(), record.Size())
        return stored if len(stored) else _vector(record.DataAsNumpy())

    def _outside(self, offset: int, size: int) -> np.ndarray:
        """Bytes stored after the flatbuffer. The offsets 0 and 1 mean that there are none."""
        if offset <= 1:
            return _NO_BYTES
        if offset + size > len(self._data):
            raise damaged(f"it is cut short: it has {len(self._data):,} bytes of at least {offset + size:,}")
        return np.frombuffer(self._data, np.uint8, size, offset)

    def _indices(self, stored: np.ndarray | int) -> list[int]:
        indices = _vector(stored)
        self._count(limits.OPERANDS, len(indices))
        return indices.tolist()

    def _text(self, stored: bytes | None) -> str:
        self._count(limits.UNPACKED_BYTES, len(stored or b""))
        return (stored or b"").decode(errors="replace")

    def _copy(self, stored: np.ndarray) -> bytes:
        self._count(limits.UNPACKED_BYTES, len(stored))
        return stored.tobytes()

    def _count(self, limit: limits.Limit, amount: int) -> int:
        self._totals[limit] += amount
        limit.check(self._totals[limit])
        return amount


def _complete_shape(reshaped: Tensor, size: int) -> None:
    """Old converters leave a -1 in the shape of a RESHAPE's output, and write a scalar's as [0]."""
    if reshaped.data is not None:
        return
    if reshaped.shape == (0,) and size == 1:
        reshaped.shape = ()
    elif reshaped.shape.count(-1) == 1 and reshaped.size < 0 and size % reshaped.size == 0:
        reshaped.shape = tuple(size // -reshaped.size if n == -1 else n for n in reshaped.shape)


def _vector(stored: np.ndarray | int) -> np.ndarray:
    """The binding gives 0 for a vector that is absent."""
    return stored if isinstance(stored, np.ndarray) else _NO_BYTES


def _pick(tensors: Sequence[Tensor], index: int) -> Tensor:
    if not 0 <= index < len(tensors):
        raise damaged(f"it refers to tensor {index} in a subgraph that has {len(tensors)}")
    return tensors[index]
