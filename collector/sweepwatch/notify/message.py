"""The body of a notification: our own JSON, whose `text` chat tools show, or a card for Teams."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlencode

from sweepwatch.notify.notices import OPEN_STATES, NoticeState
from sweepwatch.rules import RULES
from sweepwatch.store.encoding import to_json
from sweepwatch.text import counted, in_days, inert
from sweepwatch.verdicts import LOST_CONTACT_RULE

# Slack splits a text after 4,000 characters, and Teams refuses a body over 28 KB.
MAX_TEXT = 3_700
MAX_BYTES = 24_000
MAX_NAME = 64
MAX_SECTIONS = 20
MAX_ITEMS = 50
MAX_NAMED = 4  # machines in the text, besides one for each section

HEADINGS: dict[str, str] = {
    NoticeState.CRITICAL: "Critical",
    NoticeState.WARNING: "Warning",
    NoticeState.CLEARED: "No longer found",
    NoticeState.WAIVED: "Waived, not fixed",
    NoticeState.QUIET: "Ended while the machine was silent, so not known to be fixed",
    NoticeState.MERGED: "Now counted under another installation, not fixed",
}
HOLD_HEADINGS: dict[str, str] = {
    NoticeState.PLACED: "Hold placed",
    NoticeState.LEFT_OUT: "Hold left out of the configuration",
    NoticeState.RELEASED: "Hold released",
    NoticeState.HELD: "Now under a hold",
    NoticeState.NO_LONGER_HELD: "Released from a hold",
}
TITLES = {LOST_CONTACT_RULE: "Contact is lost"} | {name: rule.title for name, rule in RULES.items()}
WHO_CAN_FIX = {"owner": "Its owner can fix this.", "admin": "This needs an admin."}

# Slack and Google Chat read <…> even in a code span. The @ inside an e-mail address mentions nobody.
_ACTIVE = re.compile(r"[<>&`*~|\[\]:/#]|(?<![A-Za-z0-9])@")
# A card has no code spans, so these would act as well. An underscore inside a word does not.
_ACTIVE_IN_A_CARD = re.compile(r"[\\{}]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")
_TO_FULL_WIDTH = 0xFEE0


class Section(NamedTuple):
    """The notices of one rule, reason and group that have come to one state, with the first few as items."""

    state: str
    total: int
    items: Sequence[dict[str, Any]]


class _Markup(NamedTuple):
    """How one kind of chat tool writes other people's text, and some words with their link."""

    name: Callable[[str], str]
    link: Callable[[str, str], str]


def literal(text: str) -> str:
    """Return other people's text as a code span, with look-alikes for all that could end it, link or mention."""
    return f"`{_harmless(text)}`"


def _harmless(text: str) -> str:
    text = _ACTIVE.sub(_look_alike, inert(text))
    return text if len(text) <= MAX_NAME else text[: MAX_NAME - 1] + "…"


def _look_alike(character: re.Match[str]) -> str:
    return chr(ord(character[0]) + _TO_FULL_WIDTH)


_CHAT = _Markup(name=literal, link=lambda words, url: f"{words}: {url}")
_CARD = _Markup(
    name=lambda text: _ACTIVE_IN_A_CARD.sub(_look_alike, _harmless(text)),
    link=lambda words, url: f"[{words}]({url})",
)


def compose(sections: Sequence[Section], base_url: str, note: str = "") -> dict[str, Any]:
    """Return our own body, for `sections` that come worst first. What does not fit is counted in `omitted`."""
    text = "\n\n".join("\n".join(lines) for lines in _paragraphs(sections, base_url, note, _CHAT))
    body: dict[str, Any] = {
        "text": text,
        "opened": [],
        "closed": [],
        "omitted": sum(section.total for section in sections),
    }
    room = MAX_BYTES - len(to_json(body).encode())
    for turn in range(MAX_ITEMS):  # the sections take turns, so that a common cause does not crowd out a rare one
        for section in sections:
            if turn >= len(section.items):
                continue
            field, item = _listed(section.state, section.items[turn], base_url)
            size = len(to_json(item).encode()) + 1
            if size <= room:
                room -= size
                body.setdefault(field, []).append(item)
                body["omitted"] -= 1
    return body


def _listed(state: str, item: dict[str, Any], base_url: str) -> tuple[str, dict[str, Any]]:
    """Return the field of the body that lists an item, and the item as it stands there."""
    if "id" in item:
        item = item | {"url": _page(base_url, item)}
    if state in HOLD_HEADINGS:
        return "holds", {"event": state, **item}
    return ("opened", item) if state in OPEN_STATES else ("closed", item | {"outcome": state})


def compose_card(sections: Sequence[Section], base_url: str, note: str = "") -> dict[str, Any]:
    """Return the same text as an Adaptive Card, which is all that Teams' stock workflow posts."""
    blocks = []
    for heading, *lines in _paragraphs(sections, base_url, note, _CARD):
        blocks.append({"type": "TextBlock", "text": heading, "wrap": True, "weight": "Bolder"})
        blocks += [{"type": "TextBlock", "text": line.strip(), "wrap": True, "spacing": "None"} for line in lines]
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "msteams": {"width": "Full"},
        "body": blocks,
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    return {"type": "message", "attachments": [attachment]}


def _paragraphs(sections: Sequence[Section], base_url: str, note: str, markup: _Markup) -> list[list[str]]:
    """Return the lines of the note, and of as many sections as fit. The first section is always given."""
    paragraphs = [[note]] if note else []
    length = len(note)
    for position, section in enumerate(sections):
        paragraph = _about_hold if section.state in HOLD_HEADINGS else _about_findings
        lines = paragraph(section, base_url, 1 + MAX_NAMED // len(sections), markup)
        length += len("\n".join(lines)) + 2
        if length > MAX_TEXT and position > 0:
            rest = sum(left_out.total for left_out in sections[position:])
            return [*paragraphs, [markup.link(f"And {counted(rest, 'more change')}", f"{base_url}/")]]
        paragraphs.append(lines)
    return paragraphs


def _about_hold(section: Section, base_url: str, most_named: int, markup: _Markup) -> list[str]:
    first = section.items[0]
    heading = f"{HOLD_HEADINGS[section.state]}: {markup.name(first['hold'])}"
    if section.state == NoticeState.PLACED:
        return [heading, f"  Its machines must keep their conversations for {in_days(first['min_period_days'])}."]
    if section.state == NoticeState.LEFT_OUT:
        return [heading, "  It stays in force. Put it back in the file, with `released` if it has ended."]
    if section.state == NoticeState.RELEASED:
        return [heading, f"  {markup.name(first['released'])}"] if first["released"] else [heading]
    lines = [f"{heading} ({counted(section.total, 'machine')})"]
    lines += [_machine_line(item, base_url, markup) for item in section.items[:most_named]]
    return [*lines, f"- and {section.total - most_named:,} more"] if section.total > most_named else lines


def _about_findings(section: Section, base_url: str, most_named: int, markup: _Markup) -> list[str]:
    first = section.items[0]
    is_open = section.state in OPEN_STATES
    title = TITLES.get(first["rule"], first["rule"])
    lines = [
        f"{HEADINGS[section.state]}: {title} ({counted(section.total, 'machine')} in {markup.name(first['group'])})"
    ]
    last_advice = None
    named = 0
    for item in section.items[:most_named]:
        about_machine = [_machine_line(item, base_url, markup)]
        advice = f"  {WHO_CAN_FIX[item['fix_by']]} {item['message']}"
        if is_open and advice != last_advice:
            about_machine.append(advice)
        if named and len("\n".join(lines + about_machine)) > MAX_TEXT - 500:  # leave room for a note and the count
            break
        lines += about_machine
        last_advice = advice
        named += 1
    if section.total > named:
        more = f"and {section.total - named:,} more"
        filters = {name: first[name] for name in ("rule", "reason", "group") if first[name]}
        if first["rule"] == LOST_CONTACT_RULE:  # which the fleet page knows as a reason
            filters = {"reason": LOST_CONTACT_RULE, "group": first["group"]}
        lines.append(f"- {markup.link(more, f'{base_url}/?{urlencode(filters)}') if is_open else more}")
    return lines


def _machine_line(item: dict[str, Any], base_url: str, markup: _Markup) -> str:
    names = [markup.name(name) for name in (item["name"] or item["serial"] or item["id"], item["owner"]) if name]
    return f"- {markup.link(', '.join(names), _page(base_url, item))}"


def _page(base_url: str, item: dict[str, Any]) -> str:
    return f"{base_url}/installations/{item['id']}"
