"""What deploying asks of a board, in MicroPython. Each function is sent alone, so it has its own imports."""

# mypy: disable-error-code="attr-defined"

from collections.abc import Iterator
from typing import Any


def library() -> Iterator[tuple]:
    """The folder for modules, and its disk's block size and free blocks."""
    import os
    import sys

    folders = [x for x in sys.path if x.endswith("/lib") and not x.startswith("/rom/")]
    disk = os.statvfs((folders[0][:-4] or "/") if folders else os.getcwd())
    yield folders[0] if folders else os.getcwd(), disk[0], disk[3]


def search_path() -> Iterator[str]:
    import os
    import sys

    for folder in sys.path:
        yield folder or os.getcwd()


def importable(folders: list) -> Iterator[tuple]:
    """(folder, name) of all that a model's files could clash with."""
    import os

    for folder in folders:
        try:
            for entry in os.ilistdir(folder):
                if entry[1] == 0x4000 or entry[0].lower().split(".")[-1] in ("py", "mpy", "bin"):
                    yield folder, entry[0]
        except OSError:
            pass


def lines_of(path: str) -> Iterator[str]:
    try:
        with open(path) as file:
            yield from file
    except OSError:
        pass


def runtime_format() -> Iterator[int]:
    try:
        from arenite.layout import FORMAT

        yield FORMAT
    except Exception:
        pass


def unusable(modules: list) -> Iterator[str]:
    """Those of the runtime's modules that it lacks, or that find no kernel for this chip."""
    import sys

    for name in modules:
        try:
            __import__(name)
            package, _, own = name.rpartition(".")
            del sys.modules[name]  # so that the next has room
            if own in sys.modules[package].__dict__:
                delattr(sys.modules[package], own)
        except MemoryError:
            pass
        except ImportError as error:
            if "arenite" in str(error):
                yield name
        except Exception:
            yield name


def checksums(folder: str, names: list) -> Iterator[tuple]:
    """(name, size, CRC-32) of those that exist."""
    from binascii import crc32

    for name in names:
        size = crc = 0
        try:
            with open(folder + "/" + name, "rb") as file:
                while piece := file.read(512):
                    size, crc = size + len(piece), crc32(piece, crc)
            yield name, size, crc
        except OSError:
            pass


def heap() -> Iterator[tuple]:
    """The free bytes, the largest block, and on an ESP32 the largest block for machine code."""
    import gc

    try:
        import esp32

        code = max(region[2] for region in esp32.idf_heap_info(esp32.HEAP_EXEC))
    except (ImportError, ValueError):
        code = None
    gc.collect()
    low, high = 0, gc.mem_free()
    free = high
    while high - low > 64:
        size = (low + high) // 2
        try:
            bytearray(size)
            low = size
        except MemoryError:
            high = size
    yield free, low, code


def holds(small_bytes: int, blocks: list) -> Iterator[bool]:
    """Takes from the heap what loading would. A block with a size below zero is given back after the next."""
    import gc

    gc.collect()
    try:
        taken: Any = [bytearray(480) for _ in range(small_bytes // 512)]
        for at, size in enumerate(blocks):
            taken.append(bytearray(abs(size)))
            if at and blocks[at - 1] < 0:
                taken[-2] = None
        taken = True
    except MemoryError:
        taken = False
    yield taken


def rom_partition() -> Iterator[tuple]:
    """Its size and its first bytes, if there is one."""
    import vfs

    if hasattr(vfs, "rom_ioctl") and vfs.rom_ioctl(1) > 0:
        memory = memoryview(vfs.rom_ioctl(2, 0))
        yield len(memory), bytes(memory[:32])


def rom_files() -> Iterator[tuple]:
    """(name, size, CRC-32) of each."""
    from binascii import crc32

    import vfs

    rom = vfs.VfsRom(vfs.rom_ioctl(2, 0))
    for entry in rom.ilistdir("/"):
        try:
            data = memoryview(rom.open(entry[0], "rb"))
            yield entry[0], len(data), crc32(data)
        except OSError:  # the image was cut off here
            return


def rom_file(name: str) -> Iterator[bytes]:
    from binascii import b2a_base64

    import vfs

    file = vfs.VfsRom(vfs.rom_ioctl(2, 0)).open(name, "rb")
    while piece := file.read(768):
        yield b2a_base64(piece)


def make_folders(paths: list) -> None:
    import os

    for path in paths:
        try:
            os.stat(path)
        except OSError:
            os.mkdir(path)


def append(path: str, text: str) -> None:
    with open(path, "a") as file:
        file.write(text)


def replace(spare: str, paths: list, content: bytes) -> None:
    import os

    for path in paths:
        with open(spare, "wb") as file:
            file.write(content)
        os.rename(spare, path)


def move(source: str, target: str, names: list) -> None:
    """From numbered files."""
    import os

    for number, name in enumerate(names):
        os.rename(source + "/" + str(number), target + "/" + name)
    if hasattr(os, "sync"):
        os.sync()


def remove(folder: str, names: list) -> None:
    import os

    for name in names:
        os.remove(folder + "/" + name)


def listing(folder: str) -> Iterator[tuple]:
    """(name, size) of each file."""
    import os

    try:
        for name in os.listdir(folder):
            yield name, os.stat(folder + "/" + name)[6]
    except OSError:
        pass


def infer(name: str, patterns: list) -> Iterator[Any]:
    """Each input is its pattern over and over. Gives the microseconds, then the outputs in pieces."""
    import time

    import arenite

    model = __import__(name)
    net = arenite.Interpreter(model)
    filled = [0] * len(patterns)

    def fill(view: Any, index: int = 0) -> None:
        pattern, at = patterns[index], 0
        while at < len(view):
            start = filled[index] % len(pattern)
            size = min(len(pattern) - start, len(view) - at)
            view[at : at + size] = pattern[start : start + size]
            at += size
            filled[index] += size

    for index in range(bool(model.ROW_BYTES), model.INPUTS):
        fill(net.input(index).data, index)
    started = time.ticks_us()
    net.feed(fill) if model.ROW_BYTES else net.invoke()
    yield time.ticks_diff(time.ticks_us(), started)
    for index in range(model.OUTPUTS):
        data = net.output(index).data
        for at in range(0, len(data), 128):
            yield bytes(data[at : at + 128])
