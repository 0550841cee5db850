"""A hash of the code that decides what a run learns. No one has to remember to change it."""

import ast
import functools
import hashlib
from collections.abc import Iterator
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# These fit a model and its scores. Whatever they import counts too, wherever it lives.
_ENTRY_MODULES = ("relnet.answering.catalogue", "relnet.release.judging")
_DOCUMENTED = ast.Module, ast.ClassDef, ast.FunctionDef


@functools.cache
def learner_hash(package: Path = _PACKAGE) -> str:
    """Comments, docstrings and layout do not count."""
    sources = {name: _code(tree) for name, tree in learner_modules(package).items()}
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()


def learner_modules(package: Path = _PACKAGE) -> dict[str, ast.Module]:
    """Follow imports from the entry modules, including those within functions."""
    trees: dict[str, ast.Module] = {}
    waiting = list(_ENTRY_MODULES)
    while waiting:
        path = package.parent.joinpath(*(name := waiting.pop()).split(".")).with_suffix(".py")
        if name not in trees and (name in _ENTRY_MODULES or path.is_file()):
            trees[name] = ast.parse(path.read_bytes())
            waiting += (one for one in _imports(trees[name]) if one.startswith("relnet."))
    return trees


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """As `ast.walk`, but far quicker, since it does not enter expressions."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _statements(child)


def _imports(tree: ast.Module) -> Iterator[str]:
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):  # Each name may be a module too.
            yield from (str(node.module), *(f"{node.module}.{one.name}" for one in node.names))


def _code(tree: ast.Module) -> str:
    for node in _statements(tree):
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.unparse(tree)
