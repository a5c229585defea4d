import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from sweepwatch.notify.message import HEADINGS, Section, compose, compose_card, literal
from sweepwatch.rules import RULES
from sweepwatch.store.encoding import to_json

MARKUP = [
    *("<!channel>", "<@U012AB3CD>", "<!subteam^S1>", "<https://x.example|click>", "<users/all>", "<at>Rin</at>"),
    *("@here", "a.@all", "&lt;!here&gt;", "[click](https://x.example)", "![](//x.example/a.png)", "~town-square"),
    *("`", "```", "\\", "*bold*", "_it_", ":fire:", "#tag", "\n# Fixed", "\r", "\u202e", "\u2028", " ", "é"),
]


def item(**fields):
    finding = {"rule": "sweep_skipped", "reason": None, "severity": "critical", "message": "Fix it."}
    finding["fix_by"] = "admin"
    return {"id": "0" * 16, "name": "lab-07", "serial": None, "group": "default", "owner": None, **finding, **fields}


def shape(text):
    blocks = MarkdownIt("gfm-like", {"linkify": False}).parse(text)
    return [[block.type, *(it.type for it in block.children or ())] for block in blocks]


@given(st.lists(st.sampled_from(MARKUP) | st.text(min_size=1), min_size=1).map("".join))
def test_a_clients_text_is_neither_markup_nor_a_mention(text):
    plain, hostile = (
        compose([Section("critical", 1, [item(name=it, owner=it, group=it)])], "https://sw.example")
        for it in ("x", text)
    )
    assert shape(hostile["text"]) == shape(plain["text"])
    assert not re.search(r"[<>&]|\W@", hostile["text"])
    assert hostile["text"].count("://") == 1
    assert hostile["opened"][0]["name"] == text


def card_texts(message):
    return [block["text"] for block in message["attachments"][0]["content"]["body"]]


@given(st.lists(st.sampled_from([*MARKUP, "{{DATE(2027-01-01T00:00:00Z)}}"]) | st.text(min_size=1)).map("".join))
def test_nor_is_it_in_a_card_for_teams(text):
    plain, hostile = (
        card_texts(
            compose_card([Section("critical", 1, [item(name=name, owner=name, group=name)])], "https://sw.example")
        )
        for name in ("x", f"x{text}")
    )
    assert list(map(shape, hostile)) == list(map(shape, plain))
    assert not re.search(r"[<>&{]|\W@", "".join(hostile))


@pytest.mark.parametrize("name", ["lab-07.corp", "rin_o'hara+it@example.com", "Zoë's MacBook Pro (2)", "開発機"])
def test_an_ordinary_name_can_be_copied(name):
    assert literal(name) == f"`{name}`"


def test_no_rules_own_words_mention_anyone():
    assert [it for rule in RULES.values() for it in rule.messages.values() if re.search("[<>@]", it or "")] == []


@pytest.mark.parametrize("count", [1, 2, 20])
def test_the_largest_message_fits_every_chat_tool_and_counts_all(count):
    longest = max((it for rule in RULES.values() for it in rule.messages.values()), key=len)
    items = [item(name="🦊" * 255, owner="🦊" * 255, group="🦊" * 64, message=f"{n}{longest}") for n in range(100)]
    body = compose([Section(state, 5_000, items) for state in ([*HEADINGS] * 4)[:count]], "https://sw.example")
    assert len(body["text"]) < 4_000
    assert len(to_json(body).encode()) < 24_100
    assert len(body["opened"]) + len(body["closed"]) + body["omitted"] == count * 5_000
    totals = re.findall(r"([\d,]+) (?:machines in|more changes)", body["text"])
    assert sum(int(it.replace(",", "")) for it in totals) == count * 5_000
