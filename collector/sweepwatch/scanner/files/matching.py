"""The table as a tree, so that a walk asks once for each folder which rules can apply in it.

The rule `projects/*/{session}/subagents/**` is a `RuleMatch` at the top, with all five parts still to be matched. Each
step into a folder takes one part off, or drops the rule. One with one part left applies to the folder's files.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from sweepwatch.evidence import Release
from sweepwatch.scanner.files.table import COPIES, PROJECT, Area, PathRule, When

ANY_NAME = ("*", "**", "{session}")
GOES_WHOLE = (When.FOLDER_OLD, When.ALL_OLD, When.FILES_OLD, When.JOB)


@dataclass(eq=False, slots=True)  # it is a key for every file, and identity is the quickest hash
class RuleMatch:
    """A rule, and the parts of its path that are still to be matched."""

    area: Area
    rule: PathRule
    rest: tuple[str, ...]

    def enters(self, parts: Sequence[str]) -> bool:
        """Return whether the rule reaches into a folder whose name fits those parts."""
        return self.rest == ("**",) or (len(self.rest) > 1 and self.rest[0] in parts)

    def follows_link(self, depth: int) -> bool:
        """Return whether the sweep takes this step, at that depth, even if the folder is a symbolic link."""
        is_named_outright = all(map(_is_literal, self.rule.path.split("/")[:depth]))
        return self.area.through_link and is_named_outright and self.rest[0] != "**"


def _is_literal(part: str) -> bool:
    return not re.search(r"[*?{]", part)


def name_pattern(part: str) -> str:
    """Return a regular expression for one name."""
    text = re.escape(part)
    for word, meaning in (("**", ".*"), ("*", ".*"), ("?", "."), ("{n}", "[0-9]+")):
        text = text.replace(re.escape(word), meaning)
    return re.sub(r"\\{hex(\d+)\\}", r"[0-9a-f]{\1}", text)


class FolderRules:
    """The rules that apply in one kind of folder. `steps` are those same rules as they stood in the folder above."""

    def __init__(self, matches: Sequence[RuleMatch], steps: Sequence[RuleMatch] = (), depth: int = 0) -> None:
        self._matches = matches
        self._depth = depth
        self._children: dict[tuple[str, ...], FolderRules | None] = {}
        self.names = {match.rest[0] for match in matches if len(match.rest) > 1} - set(ANY_NAME)  # of subfolders
        self._globs = {name: re.compile(name_pattern(name), re.DOTALL) for name in self.names if not _is_literal(name)}

        # One expression tries every rule for files in order, and the name of its group tells which one fitted.
        for_files = [match for match in matches if len(match.rest) == 1]
        self._by_group: dict[str | None, RuleMatch] = {f"n{index}": match for index, match in enumerate(for_files)}
        choices = [f"(?P<{group}>{name_pattern(match.rest[0])})" for group, match in self._by_group.items()]
        self._file_pattern = re.compile("|".join(choices) or "(?!)", re.DOTALL)
        self.every_file = for_files[0] if for_files and for_files[0].rest[0] in ANY_NAME else None

        self.is_project = any(step.rule.path.split("/")[:depth] == PROJECT.split("/") for step in steps)
        self.is_session = bool(steps) and steps[0].rest[0] == "{session}"
        self.is_unknown = all(match.area is COPIES for match in matches)
        self.through_link = any(step.follows_link(depth) for step in steps)
        self.goes_whole: PathRule | None = None  # the rule by which this folder is deleted with all that it holds
        if steps and steps[0].rest[1:] == ("**",) and steps[0].rule.when in GOES_WHOLE:
            self.goes_whole = steps[0].rule

    @classmethod
    def root(cls, areas: Sequence[Area], release: Release | None = None) -> "FolderRules":
        """Return the rules for a top folder. `release` is the client's, and None stands for the newest."""
        rules = [(area, rule) for area in areas for rule in area.rules if release is None or release >= rule.since]
        for area in reversed(areas):  # of the areas that share a folder, the last takes what is left
            folder = "/".join(takewhile(_is_literal, area.rules[0].path.split("/")[:-1]))
            if folder and area.takes_rest:
                rules.append((area, PathRule(f"{folder}/**", When.NEVER)))
        matches = [RuleMatch(area, rule, tuple(rule.path.split("/"))) for area, rule in rules]
        return cls(sorted(matches, key=lambda match: match.area is COPIES))

    @classmethod
    def copies_in_one_folder(cls) -> "FolderRules":
        return cls([RuleMatch(COPIES, COPIES.rules[0], ("*",))])

    def file(self, name: str) -> RuleMatch | None:
        found = self._file_pattern.fullmatch(name)
        return self._by_group[found.lastgroup] if found else None

    def folder(self, name: str) -> "FolderRules | None":
        """Return the rules of a subfolder, or None where the table says nothing about what lies in it."""
        parts: tuple[str, ...] = (name,) if name in self.names else ()
        if self._globs:
            parts += tuple(glob for glob, pattern in self._globs.items() if pattern.fullmatch(name))
        if parts not in self._children:
            self._children[parts] = self._below((*parts, *ANY_NAME))
        return self._children[parts]

    def is_unknown_folder(self, name: str) -> bool:
        below = self.folder(name)
        return below is None or below.is_unknown

    def _below(self, parts: tuple[str, ...]) -> "FolderRules | None":
        steps = [match for match in self._matches if match.enters(parts)]
        matches = [RuleMatch(step.area, step.rule, step.rest[1:] or step.rest) for step in steps]
        return FolderRules(matches, steps, self._depth + 1) if steps else None
