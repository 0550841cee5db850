"""Loading the kernel's object file into this process, and calling it.

That takes only llvmlite. Loading numba's own cache would take 70 MB and a second more.
"""

import ctypes
import functools
import struct
import threading
from array import array
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

ENTRIES = {"answer": 9, "learn": 4}  # The functions of `kernel.entry`, and their arguments.
PREFIX = "relnet_"  # Of their names in the object file.

# The standard levels of x86-64, and what each adds. Building for levels, and not for one model of
# processor, lets an image carry code for a whole fleet.
_LEVELS = {
    "x86-64": "",
    "x86-64-v3": "avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave",
    "x86-64-v4": "avx512f avx512bw avx512cd avx512dq avx512vl",
}
_KEPT_BYTES = 8 * 2**20  # Of working memory, for each thread. Only what is used takes up room.
_GROWTH = 4


@functools.cache
def _llvm() -> Any:
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding


def system() -> str:
    """Return LLVM's name for it."""
    return str(_llvm().get_process_triple())


def all_levels() -> list[str]:
    """Return every kind of processor that this system can have, the slowest first."""
    return list(_LEVELS) if system().startswith("x86_64") else ["generic"]


@functools.cache
def levels() -> list[str]:
    """Return the kinds of processor whose code this one can run, the fastest first."""
    if len(every := all_levels()) == 1:
        return every
    has = _llvm().get_host_cpu_features().get
    return list(takewhile(lambda name: all(map(has, _LEVELS[name].split())), every))[::-1]


def check_can_run() -> None:
    """Raise OSError where memory may not be made executable. A call would crash the process."""
    _llvm().check_jit_execution()


def target_machine(level: str) -> Any:
    return _llvm().Target.from_triple(system()).create_target_machine(cpu=level, opt=2, jit=True)


class Result(NamedTuple):
    """One example's rows of `search.Beams`, and its sentences' weights if they were asked for."""

    answers: list[tuple[int, ...]]
    log_probs: tuple[float, ...]
    sources: list[tuple[int, ...]]
    weights: tuple[float, ...]


class _Memory:
    def __init__(self, size: int) -> None:
        self.bytes = np.empty(size, np.uint8)
        self.address = self.bytes.ctypes.data
        # numba's calling convention: places for the returned value and for an exception come first.
        self.returned = (ctypes.c_int64 * 2)()
        self.places = ctypes.addressof(self.returned), ctypes.addressof(self.returned) + 8


class Kernel:
    """Threads may share one. A call releases the interpreter's lock."""

    def __init__(self, object_file: bytes) -> None:
        llvm = _llvm()
        machine = target_machine(levels()[0])
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(object_file))
        self._engine.finalize_object()
        self._functions = {}
        for name, arguments in ENTRIES.items():
            prototype = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_int64] * (2 + arguments))
            if not (address := self._engine.get_function_address(PREFIX + name)):
                raise OSError(f"the kernel's file lacks {name}")
            self._functions[name] = prototype(address)
        self._threads = threading.local()

    def _call(self, name: str, weights: int, *arguments: int) -> _Memory:
        if (memory := getattr(self._threads, "memory", None)) is None:
            memory = self._threads.memory = _Memory(_KEPT_BYTES)
        function = self._functions[name]
        # The kernel's only exception says that it needs more memory.
        while function(*memory.places, weights, memory.address, len(memory.bytes), *arguments):
            memory = _Memory(_GROWTH * len(memory.bytes))
        return memory

    def learn(self, weights: int, batch: int) -> None:
        """Call `kernel.entry.learn`, with the addresses of two records."""
        self._call("learn", weights, batch)

    def answer(
        self,
        weights: int,
        lengths: "array[int]",
        columns: "array[int]",
        encoded: NDArray[np.float32] | None,
        *,
        beam: int,
        max_symbols: int,
        explain: bool,
    ) -> Result:
        """Call `kernel.entry.answer`."""
        nodes = len(lengths)
        memory = self._call(
            "answer",
            weights,
            *lengths.buffer_info(),
            columns.buffer_info()[0],
            len(columns) // sum(lengths),
            0 if encoded is None else encoded.ctypes.data,
            explain,
        )
        size, start = beam * max_symbols, beam + nodes
        offset = memory.returned[0] - memory.address
        numbers = struct.unpack_from(f"{start}d{2 * size}i", memory.bytes.data, offset)
        rows = list(zip(*[iter(numbers[start:])] * max_symbols, strict=True))
        return Result(rows[:beam], numbers[:beam], rows[beam:], numbers[beam + 1 : start])
