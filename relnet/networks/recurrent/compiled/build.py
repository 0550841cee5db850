"""Compiling the kernel to an object file. It takes a process of its own: see `library.py`."""

import os
import re
from collections.abc import Sequence

from llvmlite import binding as llvm

from relnet.networks.recurrent.compiled import machine_code

# No array of the kernel's owns its memory, so there is nothing to count.
_REFERENCE_COUNTING = re.compile(r"(?m)^ *(?:tail )?call void @NRT_(?:in|de)cref\(.*$")


def build(levels: Sequence[str]) -> dict[str, bytes]:
    """Return an object file for each kind of processor."""
    # numba would optimise each function again within each of its callers, which takes three times
    # as long as doing it once, below. Neither users' settings nor this processor may count.
    for name in [name for name in os.environ if name.startswith("NUMBA_")]:
        del os.environ[name]
    os.environ |= {"NUMBA_OPT": "0", "NUMBA_CPU_NAME": "generic"}
    import numba

    from relnet.networks.recurrent.compiled.kernel import entry

    module = llvm.parse_assembly("")
    for name, arguments in machine_code.ENTRIES.items():
        function, signature = getattr(entry, name), (numba.int64,) * arguments
        function.compile(signature)
        compiled = function.overloads[signature]
        part = llvm.parse_assembly(_REFERENCE_COUNTING.sub("", compiled.library.get_llvm_str()))
        part.get_function(compiled.fndesc.llvm_func_name).name = machine_code.PREFIX + name
        module.link_in(part)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and not value.name.startswith(machine_code.PREFIX):
            value.linkage = llvm.Linkage.internal
    return {level: _object_file(module.clone(), level) for level in levels}


def _object_file(module: llvm.ModuleRef, level: str) -> bytes:
    machine = machine_code.target_machine(level)
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    passes.getModulePassManager().run(module, passes)
    outside = [one.name for one in module.functions if one.is_declaration]
    if needed := [name for name in outside if re.match(r"_?(numba|NRT|Py)", name)]:
        raise RuntimeError(f"the kernel must not need numba or Python to run, but calls {needed}")
    return bytes(machine.emit_object(module))
