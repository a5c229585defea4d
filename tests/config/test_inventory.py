import re
import tracemalloc
from random import Random

import pytest

from sweepwatch.config import table
from sweepwatch.config.inventory import host_name
from sweepwatch.errors import Problem
from sweepwatch.formats.config_text import describe
from sweepwatch.times import iso
from tests.lab.story import config

GROUPS = "groups: [{name: hold, match: {team: legal}}]\n"
HOSTS = [("lab-07", {"team": "Legal"}), ("lab-08", {"team": "Web"})]
UUID = "6F1D2C3B-0000-5000-8000-00000000000A"

# One made-up laptop, under each tool's headings.
EXPORTS = {
    "jamf": "Computer Name,Serial Number,UDID,Username,Email Address,Last Check-in,Last Inventory Update\n"
    f"Rin\u2019s MacBook Pro (2),C02AAA111,{UUID},rin,rin@example.com,12/20/2026 at 9:14 PM,2026-01-01 00:00:00\n",
    "intune": "Device ID,Device name,Enrollment date,Last check-in,Serial number,Primary user UPN,Ownership\n"
    "11111111-2222-3333-4444-555555555555,Rin's MacBook Pro (2),2026-01-01 00:00:00.0000000,"
    "2026-12-20 21:14:00.4425533,C02AAA111,rin@example.com,Corporate\n",
    "kandji": "Device ID,Device Name,Serial Number,Device User,Device User Email,Last Check-In,Blueprint\n"
    "7788,Rin's MacBook Pro (2),C02AAA111,Rin Oak,rin@example.com,2026-12-20T21:14:00.150530Z,Staff\n",
    "fleet": "id,seen_time,computer_name,hostname,uuid,hardware_serial,team_name,device_mapping,display_name\n"
    f'1,2026-12-20T21:14:00Z,Studio,Rins-MacBook-Pro-2.local,{UUID},C02AAA111,Web,"rin@example.com,r@home.example",S\n',
    "snipe-it": '"Asset Name","Asset Tag",Category,Serial,Address,Address,"Checked Out",Email,"Last Checkin Date"\n'
    '"Rin\'s MacBook Pro (2)",0154,Computer,C02AAA111,"1 High St",Rear,"Rin Oak",rin@example.com,2026-12-20\n',
}


def read(text, inventory="m"):
    return config(f"{GROUPS}inventory: {inventory}", m=text)


def hosts(text, inventory="m"):
    return [(line.row.host, line.row.columns) for line in read(text, inventory).inventory_lines]


def check_ins(*cells, keys=""):
    loaded = read("host;Last Seen\n" + "".join(f"h{n};{cell}\n" for n, cell in enumerate(cells)), f"{{file: m{keys}}}")
    return [line.checked_in_at and iso(line.checked_in_at)[:16] for line in loaded.inventory_lines], loaded.notes


@pytest.mark.parametrize("tool", EXPORTS)
def test_each_tools_export_loads_as_it_comes(tool):
    loaded = read(EXPORTS[tool])
    ((row, at, _),) = loaded.inventory_lines
    assert (row.host, row.serial, row.owner, loaded.notes) == ("rins-macbook-pro-2", "c02aaa111", "rin@example.com", [])
    assert row.machine_id == ("6f1d2c3b00005000800000000000000a" if tool in ("jamf", "fleet") else "")
    assert (at and iso(at)) == (None if tool == "snipe-it" else "2026-12-20T21:14:00Z")


@pytest.mark.parametrize(
    "text",
    [
        "host,team\nlab-07,Legal\nlab-08,Web",
        "\ufeffHost Name;TEAM\r\nLAB-07.corp.example;Legal\r\n;\r\n\r\nLab-08.;Web\r\n",
        "Team\tComputer Name\tSerial\nLegal\tCORP\\LAB-07\t1\nWeb\tlab-08\t2\nTotal\t2\t2\n",
        'Machines, as of Friday\n\n"Device name","Team"\n"lab-07","Legal"\n"lab-08", "Web"\nTotal,2\n',
        "sep=;\nhostname;team;;\nlab-07;Legal;;\nhostname;team;;\nlab-08;Web;;\n",
        "Computer\nhost|team|note\nlab-07|Legal|a, b; c\nlab-08|Web\n",
        "host,team\rlab-07,Legal\rlab-08,Web\r(2 rows)\rGenerated on 2026-12-20\rSource: Jamf Pro\r",
        "Device name,host,team\nA Mac,lab-07,Legal\nlab-08,,Web\n",
    ],
)
def test_an_export_in_any_dress_gives_the_same_machines(text):
    assert hosts(text) == HOSTS


@pytest.mark.parametrize(
    ("name", "host"),
    [
        ("J. Oak's MacBook Air", "j-oaks-macbook-air"),
        ("Zoë\u2019s iMac", "zoes-imac"),
        ("Søren Weiß \u2013 Mac mini", "soren-weiss-mac-mini"),
        ("Rin's-Mac.local", "rins-mac"),
        ("太郎 MacBook Pro", "太郎-macbook-pro"),
        ("LAB_07.corp.example.", "lab_07"),
        ("Mac № 2", "mac-no-2"),
        ("10.0.0.9", "10.0.0.9"),
        ("$COMPUTERNAME", ""),
    ],
)
def test_a_name_becomes_the_host_name_that_a_mac_makes_of_it(name, host):
    assert host_name(name) == host


def test_an_accent_is_the_same_however_it_is_written():
    assert hosts("host,team\nbu\u0308ro,Le\u0301gal\n") == [("büro", {"team": "Légal"})]


def test_configured_columns_beat_the_usual_ones():
    keys = "host_column: a, serial_column: b, machine_id_column: c, owner_column: d, last_seen_column: e"
    text = "host,Serial,Owner,A,B,C,D,E\nx,y,z,Mac 1,S1,M1,rin,2026-12-20\n"
    loaded = read(text, f"{{file: m, {keys}}}")
    ((row, at, _),) = loaded.inventory_lines
    assert (row[:5], iso(at)) == (("Mac 1", "mac-1", "s1", "m1", "rin"), "2026-12-20T00:00:00Z")
    assert "  owner_column: D" in describe(loaded)
    with pytest.raises(Problem, match="0 columns are named 'Tag'"):
        read(text, "{file: m, serial_column: Tag}")


def test_no_row_is_dropped_or_merged():
    text = "host,serial,team\nmac,S1,Legal\nmac,S2,Web\n,S3\npc,N/A\npc,\n,,Web\nTotal,S4\npage\nTotal Recall\n"
    loaded = read(text)
    assert [f"{line.row.host}/{line.row.serial}" for line in loaded.inventory_lines] == [
        *("mac/s1", "mac/s2", "/s3", "pc/", "pc/", "/", "total/s4", "page/", "total-recall/")
    ]
    assert [note.partition(": ")[2] for note in loaded.notes] == [
        "a row can't be told from an earlier one, and counts as another machine, on 1 line(s): 6",
        "a row without a name, serial or hardware id can match no machine, on 1 line(s): 7",
    ]


def test_serials_alone_are_an_inventory():
    assert read("Serial Number\nC02AAA111\n").inventory_lines[0].row.serial == "c02aaa111"


def test_details_are_bounded_and_hold_no_secret():
    secret = "FileVault Recovery Key,LAPS Password,activationLockBypassCode,Unlock PIN,BitLocker key,API token"
    text = f"host,Address,Address,Empty,Keyboard,{secret},{','.join(f'c{n}' for n in range(99))}\n"
    (line,) = read(text + f"mac,a,b,,{'k' * 999}{',s3cret' * 6}{',x' * 99}\n").inventory_lines
    assert list(line.details.items())[:5] == [
        *(("host", "mac"), ("Address", "a"), ("Address (2)", "b"), ("Keyboard", "k" * 256), ("c0", "x"))
    ]
    assert len(line.details) == 64


@pytest.mark.parametrize(
    "cell",
    [
        "2026-02-13 21:14:00",
        "2026/02/13 at 9:14 PM",
        "2/13/26 21:14",
        "2/13/2026, 9:14:00\u202fPM",
        "13.02.2026 21:14",
        "Fri Feb 13, 2026 9:14PM",
        "13 Feb 2026 22:14 UTC+1",
        "2026-02-13 21:14:00 UTC",
        "2026-02-13T15:14:00.000-0600",
    ],
)
def test_a_check_in_in_any_spelling(cell):
    assert check_ins(cell) == (["2026-02-13T21:14"], [])


def test_the_whole_column_settles_day_and_month():
    assert check_ins("01/02/2026", "13/02/2026", "2026/03/04")[0] == [
        *("2026-02-01T00:00", "2026-02-13T00:00", "2026-03-04T00:00")
    ]
    assert check_ins("01/02/2026", "02/13/2026") == (["2026-01-02T00:00", "2026-02-13T00:00"], [])
    assert check_ins("01/02/2026", keys=", date_order: day") == (["2026-02-01T00:00"], [])


@pytest.mark.parametrize("others", [(), ("02/02/2026",), ("13/02/2026", "02/13/2026"), ("02/13/2026", "13/02/2026")])
def test_a_check_in_that_nothing_settles_is_not_guessed(others):
    times, (note,) = check_ins("01/02/2026", *others)
    assert (times[0], all(times[1:])) == (None, True)
    assert note.endswith("day first or month first is left out until inventory.date_order is set, on 1 line(s): 2")


def test_a_check_in_that_is_no_date_is_pointed_out_unless_it_says_never():
    never = ["", "Never", "0001-01-01 00:00:00.0000000"]
    times, (note,) = check_ins(*never, "46012", "Today at 9:14 AM", "Feb 2026", "13 Feb 9:14", "2/13/2026 9:14 CST")
    assert (set(times), note.endswith("not a date is left out, on 5 line(s): 5, 6, 7, 8, 9")) == ({None}, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("asset,team\n1,a\n", "has a column named host"),
        ("host,team\n", "no host names"),
        ("host,team,Team\na,b,c\n", "2 columns are named 'team'"),
        ("host,team\na,x,y\n", "line 2: more cells than headings"),
        ('host,team\na,"x\nb,y\n', "a quote that is not closed"),
        ("host\na\nb\nc\nd\n", "more than the limit of 3 rows"),
    ],
)
def test_where_it_is_ambiguous_the_message_says_why(text, message, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 3)
    with pytest.raises(Problem, match=re.escape(message)):
        read(text)


def test_a_damaged_export_is_refused_in_words_or_gives_rows_that_can_be_stored():
    scraps = [
        *',;\t|"\n\r\\.:/- \0\xa0\u202eß²٣😀',
        "Total",
        "9" * 30,
        "x" * 400,
        "+99:99",
        "1e999",
        "nan",
        " PM",
        "0000",
    ]
    random, loaded = Random(1), 0
    for _ in range(600):
        text = random.choice(list(EXPORTS.values()))
        text += text.partition("\n")[2] * 2
        for _ in range(random.randint(1, 4)):
            at = random.randrange(len(text))
            text = text[:at] + random.choice(scraps) + text[at + random.randrange(3) :]
        try:
            found = read(text)
        except Problem as problem:
            assert "/m" in str(problem)  # noqa: PT017
            continue
        loaded += 1
        assert "Inventory: " in "".join(describe(found))
        for row, at, details in found.inventory_lines:
            assert at is None or iso(at) >= "1970"
            assert not re.search(r"[\sA-Z]", row.host)
            assert all(len(cell) <= 256 and "\0" not in cell for cell in (row.name, row.owner, *details.values()))
    assert loaded > 300


def test_each_export_of_a_list_has_its_own_columns_and_dates():
    jamf = "Computer Name,Serial Number,team,Last Check-in\nmac-1,C02AAA111,Legal,13/02/2026\n"
    intune = "Tag;Last check-in;Device name\nPF111;03/04/2026;pc-1\n"
    listed = "inventory: [jamf, {file: intune, serial_column: Tag, date_order: month}]"
    loaded = config(GROUPS + listed, jamf=jamf, intune=intune)
    assert [(row.host, row.serial, iso(at)[:10]) for row, at, _ in loaded.inventory_lines] == [
        ("mac-1", "c02aaa111", "2026-02-13"),
        ("pc-1", "pf111", "2026-03-04"),
    ]
    described = list(describe(loaded))
    assert described.count("    It has no column 'team', so none of its rows matches by that") == 1
    assert ("Inventory: 2 hosts" in described, "    serial_column: Tag" in described) == (True, True)


def test_one_bad_export_refuses_the_whole_list_and_so_does_a_file_listed_twice():
    with pytest.raises(Problem, match="intune: no host names"):
        config("inventory: [jamf, intune]", jamf="host\na\n", intune="host\n")
    with pytest.raises(Problem, match=re.escape("inventory[1]: this file is listed twice")):
        config("inventory: [jamf, {file: ./jamf}]", jamf="host\na\n")


@pytest.mark.parametrize("first", EXPORTS)
@pytest.mark.parametrize("second", EXPORTS)
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_two_tools_exports_in_one_file_are_refused_but_two_pages_of_one_are_not(first, second, mark):
    joined = EXPORTS[first] + mark + EXPORTS[second]
    if first == second:
        assert len(hosts(joined)) == 2
    else:
        with pytest.raises(Problem, match="line 3: a second header, which differs from that on line 1"):
            read(joined)


@pytest.mark.parametrize(
    "second",
    [
        "Serial Number,Computer Name\nS2,b",
        "Device name;Primary user UPN\nb;rin@example.com",
        "\nWindows machines\nDevice name,Model\nb,X1",
        "host,owner\nb,rin",
    ],
)
def test_a_second_header_is_known_in_any_order_separator_or_width(second):
    with pytest.raises(Problem, match="a second header"):
        read(f"Computer Name,Serial Number\na,S1\n{second}\n")


def test_a_short_export_above_a_wider_one_is_not_taken_for_its_title():
    with pytest.raises(Problem, match="line 3: a second header, which differs from that on line 1"):
        read("Serial Number\nS1\nDevice name,Model\nb,X1\n")


def test_a_title_or_a_machine_that_looks_a_little_like_a_header_is_not_one():
    title = "Name,Weekly export\nSorted by,Computer Name\n"
    text = title + "host,Category,Role\ncomputer,Laptop,User\nlab-101,Computer,Owner\n"
    assert hosts(text) == [("computer", {}), ("lab-101", {})]


def test_a_laptop_that_was_enrolled_twice_keeps_both_rows_and_their_check_ins():
    loaded = read("host,serial,Last Seen\nold,S1,2026-01-05\nnew,S1,2026-12-20\n")
    assert [(row.host, iso(at)[:10]) for row, at, _ in loaded.inventory_lines] == [
        ("old", "2026-01-05"),
        ("new", "2026-12-20"),
    ]
    assert loaded.notes[0].endswith("of an earlier one, so the two are one machine, on 1 line(s): 3")


@pytest.mark.parametrize("cell", ["1771017240", "1771017240.123456", "1771017240123"])
def test_a_check_in_in_seconds_since_1970(cell):
    assert check_ins(cell, "0", "1701011200000") == (["2026-02-13T21:14", None, "2023-11-26T15:06"], [])


@pytest.mark.parametrize("header", ["device_name,date_last_beat", "systemName,lastContact"])
def test_mosyles_and_ninjaones_headings(header):
    ((row, at, _),) = read(f"{header}\nmac-1,1771017240\n").inventory_lines
    assert (row.host, at) == ("mac-1", 1771017240)


@pytest.mark.parametrize(
    "row", ["Lab: bench 3,Legal", "Lab: bench 3,", "End of row 3,Legal", "#12,Legal", "Page 2 kiosk,Web", "3 Hosts,Web"]
)
def test_a_machine_that_looks_a_little_like_a_footer_is_not_one(row):
    loaded = read(f"host,team\nlab-07,Legal\n{row}\n")
    assert ([line.row.name for line in loaded.inventory_lines], loaded.notes) == (["lab-07", row.split(",")[0]], [])


@pytest.mark.parametrize(
    "footer", ["Total:,2", "Number of devices: 2", "Row count:,2", "Exported by,admin", "# made on Friday, at noon"]
)
def test_a_footer_is_left_out(footer):
    assert hosts(f"host,team\nlab-07,Legal\nlab-08,Web\n{footer}\n") == HOSTS


@pytest.mark.parametrize("piece", [",", "ab,", '"\n",'], ids=["empty cells", "cells", "quoted line breaks"])
def test_a_huge_row_is_refused_before_it_is_in_memory(tmp_path, piece):
    (tmp_path / "m").write_text("host,team\nlab-07," + piece * (20_000_000 // len(piece)))
    tracemalloc.start()
    try:
        with pytest.raises(Problem, match="over the limit of"):
            config(f"inventory: {tmp_path}/m")
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()
