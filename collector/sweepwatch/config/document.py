"""From a YAML file to plain lists, dicts and text, with the line that each came from."""

import re
from pathlib import Path
from typing import Any

import yaml
from voluptuous import Invalid

from sweepwatch.config.model import MIB
from sweepwatch.errors import Problem

MAX_MIB = 4  # also with each alias written out, which would otherwise multiply all that follows
MAX_VALUES = 500_000
MAX_VALUE_LENGTH = 10_000
MAX_DEPTH = 20
NO_BREAK_SPACE = "\xa0"

Key = tuple[str | int, ...]  # the way to a value, such as ("groups", 0, "name")


class YamlDocument:
    """Every value but `null` stays text, and a blank is empty text.

    YAML's own typing would turn a team named NO into false, and host 007 into 7.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[Key, int] = {}
        self._room = MAX_MIB * MIB

    def parse(self, text: str) -> Any:
        """Return the file's values. Raise Problem if it is not YAML, and Invalid if a value is past a limit."""
        try:
            root = yaml.compose(text, yaml.SafeLoader)
            return self._value(root, ()) if root else None
        except yaml.MarkedYAMLError as error:
            where = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
            raise Problem(f"{self._path}{where}: not valid YAML: {error.problem}{_hint(error, text)}") from None
        except (yaml.YAMLError, RecursionError) as error:
            raise Problem(f"{self._path}: not valid YAML: {error}") from None

    def line_of(self, key: Key) -> int:
        """Return the line of that value or, if it is missing, of the nearest one that should hold it."""
        while key not in self._lines:
            key = key[:-1]
        return self._lines[key]

    def _value(self, node: yaml.Node, key: Key) -> Any:
        self._lines.setdefault(key, node.start_mark.line + 1)
        if len(self._lines) > MAX_VALUES or len(key) > MAX_DEPTH:
            raise Invalid(f"more than {MAX_VALUES} values, or nested more than {MAX_DEPTH} deep", list(key[:1]))
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*key, position)) for position, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, key)
        is_null = node.tag.endswith(":null") and node.value != ""
        return None if is_null else self._text(node, key)

    def _mapping(self, node: yaml.MappingNode, key: Key) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for name_node, value_node in node.value:
            name = self._text(name_node, key) if isinstance(name_node, yaml.ScalarNode) else "?"
            self._lines[*key, name] = name_node.start_mark.line + 1
            if name in values:
                raise Invalid("is given twice", [*key, name])
            values[name] = self._value(value_node, (*key, name))
        if isinstance(values.get("<<"), dict):
            inherited = values.pop("<<")
            return {**inherited, **values}
        return values

    def _text(self, node: yaml.Node, key: Key) -> str:
        self._room -= len(node.value)
        if len(node.value) > MAX_VALUE_LENGTH:
            raise Invalid(f"is longer than the limit of {MAX_VALUE_LENGTH:,} characters", list(key))
        if self._room < 0:
            raise Invalid(f"with its aliases written out, the file is over the limit of {MAX_MIB} MiB", list(key[:1]))
        if re.search("[\0\ud800-\udfff]", node.value):  # which no path or database can hold
            raise Invalid("has an escape that is no character", list(key))
        return str(node.value)


def _hint(error: yaml.MarkedYAMLError, text: str) -> str:
    """Name the usual cause of a syntax error, where the parser's own words don't."""
    if "alias" in f"{error.context} {error.problem}":
        return ". Put quotes around a value that starts with *"
    if NO_BREAK_SPACE in text:  # the parser trips on a later line
        line = text.partition(NO_BREAK_SPACE)[0].count("\n") + 1
        return f". Line {line} has a no-break space, as copied from a web page: type a plain one"
    if "\\t" in str(error.problem):
        return ". Indent with spaces, not tabs"
    return ""
