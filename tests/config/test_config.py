import re
import subprocess
import sys

import pytest

from sweepwatch.config import load
from sweepwatch.config.model import Webhook
from sweepwatch.errors import Problem
from sweepwatch.formats.config_text import describe
from sweepwatch.matching import matches
from sweepwatch.policy import Policy
from sweepwatch.times import iso
from tests.lab.server import sweepwatch
from tests.lab.story import config

WAIVER = "waivers: [{match: {host.name: a}, owner: o, reason: r, expires: %s}]"
HOOK = "https://chat.example/hooks/s3cret"
CLEAN = "policy:\n  period_days: 14\n  require_managed: true\n"


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n", "policy:\ngroups:\nwaivers: []\n"])
def test_all_of_it_is_optional(text):
    assert (config(text).groups[0].policy, config(text).has_policy) == (Policy(), False)


@pytest.mark.parametrize(
    "text",
    ["\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN.replace("14", '"14"'), CLEAN.replace("true", "Yes  # note")],
)
def test_a_file_as_people_save_it_means_the_same(text):
    assert config(text) == config(CLEAN)


@pytest.mark.parametrize(
    "date", ["2027-02-13", "'2027/2/13'", "13.02.2027", "2/13/2027", "13 Feb 2027", "2027-02-14T01:00+01:00"]
)
def test_a_date_in_any_spelling_that_has_one_meaning(date):
    assert iso(config(WAIVER % date).waivers[0].expires) == "2027-02-14T00:00:00Z"


def test_values_that_yaml_would_retype_stay_text():
    assert config("groups: [{name: no, match: {site: [NO, 007]}}]").groups[0].match == {"site": ("NO", "007")}


def test_a_group_inherits_what_it_does_not_set():
    hold = config(CLEAN + "groups: [{name: hold, match: {a: b}, policy: {period_days: {min: 1825}}}]").groups[0]
    assert hold.policy == Policy(min_days=1825, require_managed=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("policy:\n  period_day: 14", "line 2: policy.period_day: unknown key; did you mean period_days?"),
        ("policy: {period_days: 14d}", "policy.period_days: must be a whole number"),
        ("policy: {period_days: 0}", "policy.period_days: must be at least 1"),
        ("policy: {period_days: {min: 30, max: 7}}", "min (30) is above max (7)"),
        ("policy: {require_managed: maybe}", "policy.require_managed: must be true or false"),
        ("policy: {}\npolicy: {}", "line 2: policy: is given twice"),
        ("policy:\n\tperiod_days: 14", "Indent with spaces"),
        ("policy:\n  period_days:\xa014\n  grace_days: 1", "Line 2 has a no-break space"),
        ("policy: {idle_after_days: 100}", "retire_after_days: must be at least idle_after_days"),
        ("policy: {lost_after_days: 90}", "lost_after_days: must be below retire_after_days"),
        ("groups: [{name: a}]", "groups[0].match: is missing"),
        ("groups: [{name: default, match: {a: b}}]", "already a group named 'default'"),
        ("groups:\n- name: a\n  match: {team: *ops}", "Put quotes around"),
        ("groups: [{name: a, match: {host.name: '*.corp'}}]", "first label only"),
        ("keep_attributes: [prompt]", "never stores"),
        (WAIVER % "01/02/2027", "day first or month first"),
        (WAIVER % "13/02/27", "must be a date"),
        (WAIVER % "Feb 2027", "must be a date"),
        (WAIVER % "2027/13/02", "must be a date"),
        (WAIVER % "soon", "waivers[0].expires: must be a date"),
        (WAIVER % "2027-01-01, rule: sweep_error", "did you mean sweep_errors?"),
        ("policy: {text_kinds: [transcript]}", "policy.text_kinds[0]: unknown kind 'transcript'; did you mean"),
        ("policy: {text_kinds: []}", "at least one kind"),
        ("notify: [{severity: critical}]", "notify[0]: needs either url or url_file"),
        ("notify: [{url: 'https://a.example', groups: hold}]", "notify[0].groups: there is no group named 'hold'"),
        ("public_url: sweepwatch.example", "public_url: must be a URL that starts with https:// or http://"),
        ("inventory: absent.csv", "absent.csv: No such file"),
        ("- policy", "must be a set of keys"),
        ("a: &a [*a]", "nested more than"),
        (f"keep_attributes: [&a {'x' * 100_000}{', *a' * 10_000}]", "keep_attributes[0]: is longer than the limit"),
        (f"keep_attributes: [&b {'x' * 10_000}{', *b' * 10_000}]", "line 1: keep_attributes: with its aliases written"),
        (f"groups: [&c {{? {'x' * 10_000} : a}}{', *c' * 10_000}]", "with its aliases written out"),
        (f"notify: [&d {{url_file: hook}}{', *d' * 100}]", "at most 100 webhooks"),
        ('inventory: "a\\0"', "an escape that is no character"),
        ("inventory: ~nobody-at-all/m.csv", "No such file"),
        ("[" * 100_000, "not valid YAML"),
    ],
    ids=lambda it: it[:40],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(Problem, match=re.escape(message)):
        config(text)


def test_a_file_in_another_encoding_is_named_as_such(tmp_path):
    (tmp_path / "c.yaml").write_text(CLEAN, encoding="utf-16")
    with pytest.raises(Problem, match="Save it as UTF-8"):
        load(tmp_path / "c.yaml")


def test_check_config_says_what_a_file_means_or_what_is_wrong(tmp_path):
    (tmp_path / "tokens").write_text("same\n")
    (tmp_path / "c.yaml").write_text(CLEAN)
    good = sweepwatch("check-config", tmp_path / "c.yaml")
    assert (good.returncode, "14 days, must be managed" in good.stdout) == (0, True)
    (tmp_path / "c.yaml").write_text("auth: {ingest_tokens_file: tokens, read_tokens_file: tokens}")
    bad = sweepwatch("check-config", "--config", tmp_path / "c.yaml")
    assert (bad.returncode, bad.stdout, "a token is in both token files" in bad.stderr) == (2, "", True)


def test_lost_contact_has_a_threshold_and_a_waiver():
    described = "\n".join(
        describe(config("policy: {lost_after_days: 30}\n" + WAIVER % "2027-02-01, rule: lost contact"))
    )
    assert ("lost contact after 30 days" in described, "Waiver of lost_contact" in described) == (True, True)


def test_preserve_and_a_limit_on_old_text():
    loaded = config("policy: {preserve: yes, max_text_age_days: 30, text_kinds: [Raw bodies, history]}")
    assert loaded.groups[0].policy == Policy(preserve=True, max_text_age_days=30, text_kinds=("history", "raw_bodies"))
    assert "preserved, no text older than 30 days in history or raw_bodies" in "".join(describe(loaded))


def test_webhooks_are_read_and_never_shown():
    text = f"notify: [{{url: '{HOOK}'}}, {{url_file: hook, severity: Critical, groups: default, seals: true}}]"
    loaded = config(f"{text}\npublic_url: https://pages.example/sw/", hook=f"\ufeff{HOOK}\r\n")
    assert loaded.notify == [Webhook(HOOK), Webhook(HOOK, "critical", ("default",), seals=True)]
    assert loaded.public_url == "https://pages.example/sw"
    assert "s3cret" not in repr(loaded) + "".join(describe(loaded))


@pytest.mark.parametrize(
    "text",
    [
        "notify: HOOK",
        "notify: [{url:HOOK}]",
        "notify: [{url: https://chat.example/a,s3cret}]",
        "notify: [{url: chat.example/s3cret}]",
        "notify: [{url: 'https://chat.example:s3cret/'}]",
        "notify: [{url: 'https://[s3cret/'}]",
        "notify: [{url: HOOK, url_file: hook}]",
        "notify: [{url_file: HOOK}]",
        "notify: [{url_file: hook}]",
        "notify: [{seals: HOOK}]",
        "notify: [{severity: HOOK}]",
        "notify: [{url: 'HOOK}]",
        "notify:\n- url: HOOK severity: critical",
        "HOOK: notify",
    ],
)
def test_no_mistake_shows_a_webhooks_address(text):
    with pytest.raises(Problem, match="line") as caught:
        config(text.replace("HOOK", HOOK), hook=f"{HOOK}\n{HOOK}\n")
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    ("expires", "words"), [("2027-02-01", "the end of 2027-02-01"), ("2027-02-01T09:00Z", "2027-02-01T09:00:00Z")]
)
def test_a_waiver_is_said_to_end_when_it_was_written_to(expires, words):
    assert f"until {words}: o, r" in "".join(describe(config(WAIVER % expires)))


def test_a_year_that_comes_first_is_followed_by_the_month_and_dots_put_the_day_first():
    dates = ["2027/02/01", "2027.2.1", "20270201", "01.02.2027", "1-Feb-2027", "'February 1, 2027'"]
    assert {iso(config(WAIVER % date).waivers[0].expires) for date in dates} == {"2027-02-02T00:00:00Z"}


def test_one_mistake_in_many_aliases_gives_a_short_message():
    with pytest.raises(Problem) as caught:
        config(f"groups: [{{name: a, match: {{team: [&a [x]{', *a' * 5_000}]}}}}]")
    assert len(str(caught.value).splitlines()) <= 20


def test_without_a_file_no_parser_is_imported():
    code = (
        "import sys, sweepwatch.config as c; c.load(None); print({'yaml', 'voluptuous', 'dateutil'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


STRICT = "policy: {period_days: 14, require_managed: true, max_text_age_days: 30, text_kinds: history}\n"


def group_policy(keys):
    return config(STRICT + f"groups: [{{name: lab, match: {{a: b}}, policy: {{{keys}}}}}]").groups[0].policy


@pytest.mark.parametrize("null", ["null", "~", "NULL"])
def test_a_groups_null_lifts_a_limit(null):
    lifted = group_policy(f"period_days: {null}, max_text_age_days: {null}, text_kinds: {null}")
    assert lifted == Policy(require_managed=True)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("require_managed: null", "groups[0].policy.require_managed: can't be null"),
        ("period_days: ", "groups[0].policy.period_days: is blank"),
        ("period_days: {min: 7, max: }", "groups[0].policy.period_days.max: is blank"),
    ],
)
def test_a_group_inherits_only_what_it_leaves_out(keys, message):
    with pytest.raises(Problem, match=re.escape(message)):
        group_policy(keys)


@pytest.mark.parametrize("nothing", ["null", ""])
def test_a_groups_whole_policy_cannot_be_null_or_blank(nothing):
    with pytest.raises(Problem, match=re.escape("groups[0].policy: has no value")):
        config(STRICT + f"groups: [{{name: lab, match: {{a: b}}, policy: {nothing}}}]")


@pytest.mark.parametrize("addresses", ["10.1.0.0/16", "10.1.x.x", "10.1.2.7-10.1.2.9"])
def test_a_range_of_addresses_is_never_cut_to_its_first_number(addresses):
    with pytest.raises(Problem, match=re.escape('Write a range of addresses as in "10.1.*"')):
        config(f"groups: [{{name: lab, match: {{host.name: '{addresses}'}}}}]")


def test_a_blank_period_is_not_any_period():
    with pytest.raises(Problem, match=re.escape("line 2: policy.period_days: is blank")):
        config("policy:\n  period_days:\n")
    assert config("policy: {period_days: null, effective_from: null}").groups[0].policy == Policy()


@pytest.mark.parametrize("glob", ["10.1.*", "10.1.?.7", "10.[0-3].*", "*.1.2.7", "10.1.2.7"])
def test_a_glob_on_an_ip_address_stays_whole(glob):
    match = config(f"groups: [{{name: lab, match: {{host.name: '{glob}'}}}}]").groups[0].match
    assert [matches(match, {"host.name": [host]}) for host in ("10.1.2.7", "10.9.2.7", "10")] == [True, False, False]
