"""Plugins' archives below ~/.config and ~/.local/share."""

import gzip
import os

import pytest

from sweepwatch.scanner.places import app_data
from sweepwatch.scanner.system import folders
from tests.scanner.builders import APP, talk

SESSION = "3f0c1a52-6a57-4d0e-9c55-0d5a5a1e0001"


def copies(disk, deep=True):
    (result, *_) = disk.results(deep=deep, list_paths=True)
    assert result.directory.is_complete
    return sorted(os.path.relpath(path, disk.home) for path in result.directory.counts.paths["stray_copy"])


@pytest.fixture
def touched(monkeypatch):
    """The path of each folder and file that the scan opens."""
    paths, enter, open_file = [], folders.Folder.__init__, folders.Folder.open
    monkeypatch.setattr(
        folders.Folder, "__init__", lambda it, path, *more: paths.append(path) or enter(it, path, *more)
    )
    monkeypatch.setattr(folders.Folder, "open", lambda it, name: paths.append(name) or open_file(it, name))
    return paths


@pytest.mark.parametrize(
    "path",
    [
        ".config/recall/store/-app/a.jsonl",
        ".local/share/recall/a.jsonl.gz",
        f".local/share/recall/{SESSION}.json",
        ".config/recall/conversations/2026/monday.txt",
        ".config/1/2/3/4/5/6/a.jsonl",
    ],
)
def test_a_deep_scan_finds_a_copy_by_its_content(disk, path):
    text = talk(120).encode()
    disk.put(f"home/{path}", gzip.compress(text) if path.endswith(".gz") else text)
    disk.put(f"home/{os.path.dirname(path)}/log.jsonl", '{"type": "error", "message": "no"}\n', 120)
    assert (copies(disk), copies(disk, deep=False)) == ([path], [])


@pytest.mark.parametrize(
    ("path", "beside"),
    [
        (".config/1/2/3/4/5/6/7/a.jsonl", None),
        (".config/recall/node_modules/parser/a.jsonl", None),
        (".local/share/nvim/viewer/tests/a.jsonl", ".local/share/nvim/viewer/.git/HEAD"),
        (f".config/claude/{APP}/a.jsonl", ".config/claude/.last-cleanup"),
        (f".config/switcher/work/{APP}/a.jsonl", None),
        (".config/Claude/local-agent-mode-sessions/a/o/local_1/audit.jsonl", None),
    ],
    ids=["too deep", "a package", "a repository", "a directory", "one that has never swept", "Desktop's"],
)
def test_these_are_no_plugins_archive(disk, path, beside):
    disk.put(f"home/{path}", talk(120), 120)
    if beside:
        disk.put(f"home/{beside}")
    assert copies(disk) == []


def test_a_linked_project_that_lies_there_is_counted_once(disk):
    disk.put("home/.local/share/store/app/a.jsonl", talk(120), 120)
    disk.link("projects/-app", "home/.local/share/store/app")
    assert disk.scan(deep=True).evidence().exposure["copies"]["files"] == 1


def test_other_programs_files_are_not_opened(disk, touched):
    disk.put("home/.config/cloud/credentials.json", "{}")
    assert copies(disk) == []
    assert str(disk.home / ".config/cloud") in touched
    assert "credentials.json" not in touched


@pytest.mark.parametrize("link", [".config", ".local", ".local/share", ".config/recall"])
def test_no_link_leads_into_a_folder_that_macos_guards(disk, touched, link):
    disk.put("home/Documents/share/recall/a.jsonl", talk(120), 120)
    (disk.home / link).parent.mkdir(exist_ok=True)
    (disk.home / link).symlink_to(disk.home / "Documents")
    assert copies(disk) == []
    assert not [path for path in touched if "Documents" in path]


def test_a_link_to_the_users_dotfiles_is_followed(disk):
    disk.put("home/dotfiles/config/recall/a.jsonl", talk(120), 120)
    (disk.home / ".config").symlink_to("dotfiles/config")
    assert copies(disk) == ["dotfiles/config/recall/a.jsonl"]


def test_a_huge_program_is_left_and_named_and_the_next_is_still_searched(disk, monkeypatch):
    monkeypatch.setattr(app_data, "MAX_ENTRIES", 10)
    for number in range(20):
        disk.put(f"home/.local/share/games/{number}/level")
    disk.put("home/.local/share/recall/a.jsonl", talk(120), 120)
    found = disk.scan(deep=True)
    assert (found.evidence().stray_copy, found.is_complete) == (1, True)
    assert found.counts.passed_over == [f"the rest of {disk.home}/.local/share/games/"]


def test_a_search_that_runs_out_of_time_says_so_and_is_no_finding(disk, monkeypatch):
    monkeypatch.setattr(app_data, "MAX_SECONDS", -1)
    disk.put("home/.config/recall/a.jsonl", talk(120), 120)
    found = disk.scan(deep=True)
    assert (found.counts.passed_over, found.is_complete) == ([f"{disk.home}/.config/"], True)
