"""From the YAML file to a Config, or to a message that names the line, the key and the mistake."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice
from os.path import expanduser
from pathlib import Path
from typing import Any

from voluptuous import Invalid, MultipleInvalid, RequiredFieldInvalid

from sweepwatch.config.document import MAX_MIB, Key, YamlDocument
from sweepwatch.config.files import read_lines
from sweepwatch.config.headings import HEADINGS
from sweepwatch.config.inventory import read_inventory
from sweepwatch.config.matches import group_and_waiver_warnings, hold_warnings
from sweepwatch.config.model import IDENTITY_ATTRIBUTES, Config, InventoryExport, Limits, SignIn, Storage, Webhook
from sweepwatch.config.schema import WEBHOOK, url, validate
from sweepwatch.errors import Problem
from sweepwatch.identity.duplicates import mark_duplicates
from sweepwatch.policy import DEFAULT_GROUP, Group, Hold, Policy, Waiver

MAX_MESSAGES = 20


def read_config(path: Path) -> Config:
    """Read the file alone, without its inventory. An error may quote a hold, so it is not fit for the server's log."""
    document = YamlDocument(path)
    text = "".join(read_lines(path, MAX_MIB))
    try:
        return _build(validate(document.parse(text) or {}), path.parent)
    except Invalid as error:
        mistakes = error.errors if isinstance(error, MultipleInvalid) else [error]
        messages = [f"{path}, {_describe(mistake, document)}" for mistake in mistakes[:MAX_MESSAGES]]
        raise Problem("\n".join(messages)) from None


def completed(config: Config, also_matched: Collection[str] = ()) -> Config:
    """Read the configuration's inventory, and add notes on the matches that nothing can satisfy."""
    if config.inventory_exports:
        columns = {*config.policies.matched, *also_matched} - {*IDENTITY_ATTRIBUTES, "host.id", "host.serial", "owner"}
        files = [read_inventory(export, columns) for export in config.inventory_exports]
        config = replace(
            config,
            inventory_lines=mark_duplicates([line for file in files for line in file.lines]),
            inventory_summaries=[file.summary for file in files],
            notes=[note for file in files for note in file.notes],
        )
    return replace(
        config,
        notes=[*config.notes, *islice(group_and_waiver_warnings(config), MAX_MESSAGES)],
        hold_notes=list(islice(hold_warnings(config), MAX_MESSAGES)),
    )


def _describe(mistake: Invalid, document: YamlDocument) -> str:
    key: Key = tuple(part if isinstance(part, int) else str(part) for part in mistake.path)
    line = document.line_of(key)
    if key[:1] == ("notify",):  # a slip in the punctuation makes a key of an address, or of its end
        key = key[:1] + tuple(part for part in key[1:] if isinstance(part, int) or part in WEBHOOK)
    name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).removeprefix(".")
    text = "is missing" if isinstance(mistake, RequiredFieldInvalid) else mistake.msg
    return f"line {line}: " + re.sub(r"(?i)https?://\S{2,}", "(an address)", f"{name or 'the file'}: {text}")


def _fields(keys: dict[str, Any]) -> dict[str, Any]:
    """Turn the keys of a `policy` into the fields of a Policy."""
    fields = dict(keys)
    if "period_days" in fields:
        fields["min_days"], fields["max_days"] = fields.pop("period_days")
    return fields


def _policy(base: Policy, keys: dict[str, Any], where: list[Any]) -> Policy:
    """Return `base` with the keys applied. `where` is their place in the file, for a message."""
    policy = replace(base, **_fields(keys))
    if policy.retire_after_days < policy.idle_after_days:
        raise Invalid(f"must be at least idle_after_days ({policy.idle_after_days})", [*where, "retire_after_days"])
    if "lost_after_days" in keys and policy.lost_after_days >= policy.retire_after_days:
        raise Invalid(f"must be below retire_after_days ({policy.retire_after_days})", [*where, "lost_after_days"])
    return policy


def _groups(written: Sequence[dict[str, Any]], default: Policy) -> dict[str, Group]:
    """Return the groups by name, with the default group last."""
    groups: dict[str, Group] = {}
    for position, keys in enumerate(written):
        name = keys["name"]
        if name == DEFAULT_GROUP or name in groups:
            raise Invalid(f"there is already a group named {name!r}", ["groups", position, "name"])
        policy = _policy(default, keys.get("policy", {}), ["groups", position, "policy"])
        groups[name] = Group(name, keys["match"], policy, keys.get("ephemeral", False))
    return groups | {DEFAULT_GROUP: Group(policy=default)}


def _waiver(keys: dict[str, Any], where: list[Any]) -> Waiver:
    waiver = Waiver(**keys)
    if waiver.starts and waiver.starts >= waiver.expires:
        raise Invalid("must be before expires", [*where, "starts"])
    return waiver


def _exports(written: Sequence[dict[str, Any]], folder: Path) -> list[InventoryExport]:
    exports: dict[Path, InventoryExport] = {}
    for position, keys in enumerate(written):
        path = folder / expanduser(keys["file"])
        if path in exports:
            raise Invalid("this file is listed twice", ["inventory", position])
        columns = {field: keys[f"{field}_column"] for field in HEADINGS if f"{field}_column" in keys}
        exports[path] = InventoryExport(path, columns, keys.get("date_order"))
    return list(exports.values())


def _holds(written: Sequence[dict[str, Any]]) -> list[Hold]:
    holds: dict[str, Hold] = {}
    for number, keys in enumerate(written):
        if keys["name"] in holds:
            raise Invalid("an earlier hold has the same name", ["holds", number, "name"])
        exceptions = keys.pop("except", {})
        holds[keys["name"]] = Hold(**keys, exceptions=exceptions)
    return list(holds.values())


def _webhook(keys: dict[str, Any], where: list[Any], groups: Collection[str], folder: Path) -> Webhook:
    if ("url" in keys) == ("url_file" in keys):
        raise Invalid("needs either url or url_file", where)
    for name in keys.get("groups", ()):
        if name not in groups:
            raise Invalid(f"there is no group named {name!r}; use one of {', '.join(groups)}", [*where, "groups"])
    if "url_file" in keys:
        path = folder / expanduser(keys.pop("url_file"))
        try:
            keys["url"] = url("".join(read_lines(path, 1)))
        except (Problem, Invalid) as error:  # the path is left out, in case it is the address itself
            raise Invalid(str(error).removeprefix(f"{path}: "), [*where, "url_file"]) from None
    return Webhook(**keys)


def _build(file: dict[str, Any], folder: Path) -> Config:
    policy_keys = dict(file.get("policy", {}))
    effective_from = policy_keys.pop("effective_from", None)
    waivers = [_waiver(keys, ["waivers", position]) for position, keys in enumerate(file.get("waivers", ()))]
    auth = file.get("auth", {})
    token_files = {key: folder / expanduser(name) for key, name in auth.items() if key != "sign_in"}
    groups = _groups(file.get("groups", ()), _policy(Policy(), policy_keys, ["policy"]))
    own_fields = {keys["name"]: _fields(keys.get("policy", {})) for keys in file.get("groups", ())}
    webhooks = enumerate(file.get("notify", ()))
    return Config(
        groups=list(groups.values()),
        has_policy="policy" in file or any("policy" in group for group in file.get("groups", ())),
        inheriting={} if "policy" in file else own_fields,
        effective_from=effective_from,
        waivers=waivers,
        holds=_holds(file.get("holds", ())),
        inventory_exports=_exports(file.get("inventory", ()), folder),
        notify=[_webhook(keys, ["notify", position], groups, folder) for position, keys in webhooks],
        public_url=file.get("public_url"),
        keep_attributes=file.get("keep_attributes", ()),
        ingest_tokens_file=token_files.get("ingest_tokens_file"),
        read_tokens_file=token_files.get("read_tokens_file"),
        hold_tokens_file=token_files.get("hold_tokens_file"),
        sign_in=SignIn(**auth["sign_in"]) if "sign_in" in auth else None,
        limits=Limits(**file.get("limits", {})),
        storage=Storage(**file.get("storage", {})),
    )
