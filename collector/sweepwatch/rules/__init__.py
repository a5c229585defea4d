"""One file a rule, which defines RULE and is found by that. A rule has no I/O and no clock."""

from importlib import import_module
from pkgutil import iter_modules

from sweepwatch.rules.rule import Fault, FindingTotals, FixBy, Rule, Severity


def _find_rules() -> dict[str, Rule]:
    modules = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
    rules = [module.RULE for module in modules if hasattr(module, "RULE")]
    return {rule.name: rule for rule in sorted(rules, key=lambda rule: (rule.rank, rule.name))}


RULES = _find_rules()

__all__ = ["RULES", "Fault", "FindingTotals", "FixBy", "Rule", "Severity"]
