"""Counts in words, and other people's text made fit for a terminal, a spreadsheet or a search."""

import unicodedata

FORMULA_STARTS = ("=", "+", "-", "@", "\N{FULLWIDTH EQUALS SIGN}", "\N{FULLWIDTH PLUS SIGN}")


def inert(text: str) -> str:
    """Return the text as one line, in which escapes, direction marks and undecodable bytes are spelt out."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def cell(value: object) -> str:
    """Return a CSV cell that no spreadsheet takes for a formula. A negative number stays a number."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    text = inert(str(value))
    looks_like_a_formula = isinstance(value, str) and text.lstrip().startswith(FORMULA_STARTS)
    return f"'{text}" if looks_like_a_formula else text


def folded(text: str) -> str:
    """Return the text without letter case or accents, so that a search for "jose" finds José."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def in_days(count: int) -> str:
    return counted(count, "day")
