"""Proves from a caller's source that what cv2.imread gives it goes to cv2.resize and nowhere else.

An array cannot tell when it is read, so its decoding is put off only where this holds.
"""

from __future__ import annotations

import ast
import linecache
import warnings
from functools import lru_cache
from types import CodeType
from typing import Any

SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef, ast.Module)
DEFERRED = (*SCOPES, ast.GeneratorExp)
SWAPS = ("COLOR_BGR2RGB", "COLOR_RGB2BGR")
# These reach a variable without naming it.
REFLECTION = {"locals", "globals", "vars", "eval", "exec", "breakpoint"}


def has_code(compiled: CodeType, code: CodeType) -> bool:
    parts = ("co_firstlineno", "co_code", "co_names", "co_varnames")
    if all(getattr(compiled, part) == getattr(code, part) for part in parts):
        return True
    return any(
        isinstance(inner, CodeType) and has_code(inner, code) for inner in compiled.co_consts
    )


class Site:
    def __init__(self, tree: ast.AST, alias: str) -> None:
        self.alias = alias
        self.parents = {
            child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)
        }

    def above(self, node: Any, kinds: Any) -> Any:
        node = self.parents.get(node)
        return node if node is None or isinstance(node, kinds) else self.above(node, kinds)

    def is_opencvs(self, node: Any, *names: str) -> bool:
        is_named = isinstance(node, ast.Attribute) and node.attr in names
        return is_named and getattr(node.value, "id", None) == self.alias

    def is_argument(self, node: Any, function: str) -> bool:
        call: Any = self.parents[node]
        return (
            isinstance(call, ast.Call)
            and self.is_opencvs(call.func, function)
            and call.args[:1] == [node]
        )

    def after_swaps(self, node: Any) -> Any:
        call: Any = self.parents[node]
        is_swap = self.is_argument(node, "cvtColor") and len(call.args) == 2 and not call.keywords
        return self.after_swaps(call) if is_swap and self.is_opencvs(call.args[1], *SWAPS) else node

    def variable_of(self, node: Any) -> str:
        """That it is assigned to."""
        assignment = self.parents[node]
        if isinstance(assignment, ast.Assign) and len(assignment.targets) == 1:
            return getattr(assignment.targets[0], "id", "")
        return ""

    def is_safe(self, use: ast.Name) -> bool:
        value = self.after_swaps(use)
        parent = self.parents[value]
        if isinstance(parent, ast.Attribute):
            return parent.attr in ("shape", "ndim") and isinstance(parent.ctx, ast.Load)
        if isinstance(parent, ast.Compare):
            return len(parent.ops) == 1 and isinstance(parent.ops[0], (ast.Is, ast.IsNot))
        return self.is_argument(value, "resize") or self.variable_of(value) == use.id

    def unsafe_uses(self, node: ast.AST, name: str) -> list[ast.Name]:
        uses = [use for use in ast.walk(node) if isinstance(use, ast.Name) and use.id == name]
        # An augmented assignment reads it too.
        read = [
            use
            for use in uses
            if not isinstance(use.ctx, ast.Store) or isinstance(self.parents[use], ast.AugAssign)
        ]
        return [use for use in read if not self.is_safe(use)]

    def is_none_test(self, statement: Any, name: str) -> bool:
        """Its body runs only if there is no image."""
        expected = ast.parse(f"{name} is None", mode="eval").body
        return (
            isinstance(statement, ast.If)
            and not statement.orelse
            and ast.dump(statement.test) == ast.dump(expected)
        )

    def is_replaced_by_resize(self, assignment: Any, name: str) -> bool:
        """By one of the next statements, with no other way out and no other use before it."""
        blocks = (value for _, value in ast.iter_fields(self.parents[assignment]))
        block = next(each for each in blocks if isinstance(each, list) and assignment in each)
        for statement in block[block.index(assignment) + 1 :]:
            if self.is_none_test(statement, name):
                continue
            jumps = any(isinstance(node, (ast.Break, ast.Continue)) for node in ast.walk(statement))
            if jumps or self.unsafe_uses(statement, name):
                return False
            value = getattr(statement, "value", None)
            if (
                isinstance(value, ast.Call)
                and self.is_opencvs(value.func, "resize")
                and self.variable_of(value) == name
            ):
                return True
        return False

    def is_seen_elsewhere(self, scope: Any, name: str) -> bool:
        for node in ast.walk(scope):
            if isinstance(node, (ast.Global, ast.Nonlocal)) and name in node.names:
                return True
            if isinstance(node, ast.Name) and node.id in REFLECTION:
                return True
            if isinstance(node, ast.Name) and node.id == name:
                inner = self.above(node, DEFERRED)
                if inner is not scope and not has_own(inner, name):
                    return True
        return False

    def only_resizes(self, call: ast.Call) -> bool:
        value, scope = self.after_swaps(call), self.above(call, SCOPES)
        if self.is_argument(value, "resize"):
            return True
        name = self.variable_of(value)
        if not name or isinstance(scope, ast.ClassDef) or self.is_seen_elsewhere(scope, name):
            return False
        unsafe = self.unsafe_uses(scope, name)
        # A module's variable may be read from another module.
        if not unsafe and not isinstance(scope, ast.Module):
            return any(self.is_opencvs(node, "resize") for node in ast.walk(scope))
        # If something raises before the resize, what catches that finds the variable as it was.
        guard = self.above(call, (ast.Try, *SCOPES))
        if isinstance(guard, ast.Try):
            inside = {node for statement in guard.body for node in ast.walk(statement)}
            if not inside.issuperset(unsafe):
                return False
        return self.is_replaced_by_resize(self.parents[value], name)


def has_own(function: Any, name: str) -> bool:
    """Whether a function has a variable of that name for itself."""
    return isinstance(function, (ast.FunctionDef, ast.Lambda)) and any(
        (isinstance(node, ast.arg) and node.arg == name)
        or (isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store))
        for node in ast.walk(function)
    )


@lru_cache(maxsize=256)
def alias_if_resized(code: CodeType, file: str, line: int) -> str:
    """What that line calls the module cv2, if the proof holds for its imread."""
    if "resize" not in code.co_names:
        return ""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse("".join(linecache.getlines(file)))
            # The file may have been edited since it was imported.
            if not has_code(compile(tree, file, "exec", dont_inherit=True), code):
                return ""
    except (SyntaxError, ValueError, RecursionError):
        return ""
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    calls = [call for call in calls if call.lineno <= line <= (call.end_lineno or 0)]
    reads: Any = [call for call in calls if getattr(call.func, "attr", None) == "imread"]
    alias = getattr(reads[0].func.value, "id", "") if len(reads) == 1 else ""
    is_global = alias and alias not in code.co_varnames + code.co_freevars + code.co_cellvars
    return alias if is_global and Site(tree, alias).only_resizes(reads[0]) else ""
