"""How large a model may be. Each limit is far above what a microcontroller can run."""

from dataclasses import dataclass

from arenite_host.errors import ModelError

_MIB = 1 << 20


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str
    subject: str = "a model"

    def check(self, amount: int, holder: str = "it") -> None:
        if amount > self.most:
            raise ModelError(
                f"{holder} has {amount:,} {self.unit}, and the limit is {self.most:,}. "
                "Use a smaller model, or convert this one again if it may be damaged."
            )

    def check_so_far(self, amount: int, holder: str) -> None:
        """For what is counted as it is made, so that the whole is not known."""
        if amount > self.most:
            raise ModelError(
                f"{holder} would need over {self.most:,} {self.unit}, which is the limit. "
                "Use a smaller input, batch or model."
            )


FILE_BYTES = Limit(256 * _MIB, "bytes", "a .tflite file")
C_SOURCE_BYTES = Limit(64 * _MIB, "bytes of C source", "a C file")
SUBGRAPHS = Limit(1024, "subgraphs")
NESTING = Limit(16, "levels of nested subgraphs")
TENSORS = Limit(32768, "tensors")
OPERATORS = Limit(16384, "operators")  # a subgraph's count once for each place that calls it
OPERANDS = Limit(262144, "operands")
BUFFERS = Limit(65536, "buffers")
METADATA_ENTRIES = Limit(1024, "metadata entries")
SIGNATURES = Limit(1024, "signatures")
RANK = Limit(8, "dimensions", "a tensor")
DIMENSION = Limit(1 << 24, "elements along one axis", "a tensor")
CHANNELS = Limit(65536, "output channels", "a layer")
TENSOR_BYTES = Limit(256 * _MIB, "bytes", "a tensor")
# Records may share their contents, so a small file could otherwise unpack to any size.
UNPACKED_BYTES = Limit(64 * _MIB, "bytes of names, options, scales, metadata and 4-bit weights")

# These bound the time and the memory that compiling takes.
STEPS = Limit(32768, "steps, which are mostly rows of layers")
REGIONS = Limit(262144, "rows and tables that its steps refer to")
TOUCHES = Limit(2_000_000, "uses of a row by a step")
PACKED_BYTES = Limit(256 * _MIB, "bytes of packed weights and tables")
EXPRESSIONS = Limit(3_000_000, "expressions in its code, with calls and short loops written out")
