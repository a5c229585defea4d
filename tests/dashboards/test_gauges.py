"""The gauges behind the fleet's first screen, as a server exports them."""

import time

from sweepwatch.times import DAY
from tests.lab.otlp import Laptop

CONFIG = """
policy: {period_days: 14}
groups: [{name: ci, match: {host.name: 'runner-*'}, ephemeral: true}]
holds: [{name: case-9, match: {host.name: held}, min_period_days: 1825}]
waivers: [{match: {host.name: on-leave}, rule: lost_contact, owner: hr, reason: leave, expires: 2099-01-01}]
"""


def test_the_amounts_are_of_each_live_and_shown_machines_latest_complete_sweep(serve):
    server, now = serve(CONFIG), time.time()
    skips_now = Laptop("a", "a")
    server.send(skips_now.sweep(now - 120, files_past_cutoff=900), skips_now.sweep(now - 60, files_past_cutoff=40))
    server.send(skips_now.skip(), Laptop("b", "b").sweep(files_past_cutoff=2, error_count=3))
    server.send(Laptop("held", "held").sweep(files_past_cutoff=7000, error_count=7000))
    server.send(Laptop("retired", "retired").sweep(now - 100 * DAY, files_past_cutoff=500, error_count=500))
    assert (server.settle().metric("files_past_cutoff"), server.metric("sweep_errors")) == (42, 3)


def test_management_is_counted_without_runners_though_the_policy_does_not_require_it(serve):
    server = serve(CONFIG)
    server.send(Laptop("a", "a").start(), Laptop("b", "b").start(settings=None, sources=()), Laptop("c", "c").sweep())
    server.send(Laptop("run", "runner-1").start())
    states = ("managed", "not_managed", "unproven")
    assert [server.settle().metric("installations_by_management", state=state) for state in states] == [1, 1, 1]


def test_a_machine_on_leave_is_quiet_but_not_lost(serve):
    server = serve(CONFIG)
    server.send(*(Laptop(name, name).sweep(time.time() - 30 * DAY) for name in ("on-leave", "gone")))
    assert (server.settle().metric("lost_contact_installations"), server.metric("lost_installations")) == (2, 1)
