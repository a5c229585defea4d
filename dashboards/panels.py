"""The few kinds of panel in use, and the colours that they share."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any, NamedTuple, TypeVar

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, statetimeline, timeseries
from grafana_foundation_sdk.builders import table as table_panel
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat, QueryEditorMode

from dashboards.links import Link
from dashboards.queries import first_of, labelled

SOURCE = options.DataSourceRef(type_val="prometheus", uid="${datasource}")

# Of the present, only a headline is ever green, since it alone weighs whether the figures can be trusted.
# Grey is "not known", and PLAIN passes no judgement.
GOOD, WARN, BAD, UNKNOWN, PLAIN = "green", "orange", "red", "#8e8e8e", "text"
STATUS_COLOURS = {"passing": GOOD, "idle": "blue", "unverified": "yellow", "waived": "purple", "failing": BAD}
SEVERITY_COLOURS = {"info": STATUS_COLOURS["idle"], "warning": WARN, "critical": BAD}
NEUTRAL = "#8a94b8"  # for a line or bar that passes no judgement
COLUMN_COLOURS = {"severity": SEVERITY_COLOURS, "state": dict.fromkeys(("down", "can't write", "stalled"), BAD)}
COLUMN_WIDTHS = {"severity": 90, "rule": 140, "group": 110, "installation": 150}
NOT_KNOWN = "Not known"
DAYS = "suffix:days"  # Grafana puts the space before it

Steps = Mapping[float, str]  # from each value upwards, a colour
Words = Mapping[str, tuple[str, str]]  # a value -> its text and colour
Panel = TypeVar("Panel", stat.Panel, timeseries.Panel, bargauge.Panel, table_panel.Panel, statetimeline.Panel)


class State(NamedTuple):
    """What a headline says while the query `when` has a result."""

    words: str
    colour: str
    when: str
    link: Link | None = None


class Figure(NamedTuple):
    """One number in a tile."""

    name: str
    query: str
    steps: Steps
    link: Link | None = None
    unit: str = "locale"


def board(name: str, title: str, description: str, since: str) -> dashboard.Dashboard:
    others = dashboard.DashboardLink("sweepwatch").type(model.DashboardLinkType.DASHBOARDS).tags(["sweepwatch"])
    return (
        dashboard.Dashboard(f"sweepwatch / {title}")
        .uid(f"sweepwatch-{name}")
        .description(description)
        .tags(["sweepwatch"])
        .time(f"now-{since}", "now")
        .refresh("5m")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(others.keep_time(True).include_vars(True))
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(text_box("sweepwatch_url", "sweepwatch's address", "http://127.0.0.1:9478"))
    )


def text_box(name: str, label: str, default: str) -> dashboard.TextBoxVariable:
    current = model.VariableOption(text=default, value=default)
    return dashboard.TextBoxVariable(name).label(label).default_value(default).current(current)


def choice(name: str, metric: str) -> dashboard.QueryVariable:
    """Offer the values of the metric's label `name`, all of which are chosen at first."""
    return (
        dashboard.QueryVariable(name)
        .label(name.capitalize())
        .datasource(SOURCE)
        .query(f"label_values(sweepwatch_{metric}, {name})")
        .regex("/^[^`]*$/")
        .multi(True)
        .include_all(True)
        .all_value(".*")
        .current(model.VariableOption(text="All", value="$__all"))
        .allow_custom_value(False)
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
    )


def codes(colours: Mapping[str, str]) -> Words:
    """Map the numbers that `queries.coded` gives back to their words and colours."""
    return {str(code): word for code, word in enumerate(colours.items(), 1)}


def worst(*states: State) -> str:
    """Return a query for the first of the states that holds, with its words as the label `state`."""
    return first_of(*(labelled(f"group({state.when})", "state", state.words) for state in states))


def headline(about: str, query: str, states: Sequence[State]) -> stat.Panel:
    """Say in words, on its colour, each of the `states` that the query gives. See `worst`."""
    panel = (
        _stat("", about, 24, 2)
        .with_target(_query(query, "{{state}}").instant())
        .color_mode(options.BigValueColorMode.BACKGROUND_SOLID)
        .text_mode(options.BigValueTextMode.NAME)
        .text(common.VizTextDisplayOptions().value_size(22))
    )
    for state in states:
        shown = f"{state.words} \N{RIGHTWARDS ARROW} {state.link.title}" if state.link else state.words
        settings = {"color": _fixed(state.colour), "links": _links(state.link), "displayName": shown}
        panel.with_override(*_override(state.words, settings))
    return panel


def tile(title: str, about: str, *figures: Figure, width: int, height: int = 3) -> stat.Panel:
    """Show a few numbers side by side, each under its name."""
    panel = (
        _stat(title, about, width, height)
        .text_mode(options.BigValueTextMode.VALUE_AND_NAME)
        .text(common.VizTextDisplayOptions().title_size(13).value_size(28))
        .wide_layout(False)
    )
    for letter, figure in zip(ascii_uppercase, figures, strict=False):
        settings = {"thresholds": _thresholds(figure.steps).build(), "links": _links(figure.link), "unit": figure.unit}
        panel.with_target(_query(figure.query, figure.name).ref_id(letter).instant())
        panel.with_override(*_override(figure.name, settings))
    return panel


def tally(title: str, about: str, figure: Figure, *, width: int, height: int) -> stat.Panel:
    """List a few series, closer together than bars can be. The figure's name is the label that names them."""
    return (
        _stat(title, about, width, height)
        .with_target(_query(figure.query, "{{" + figure.name + "}}").instant())
        .orientation(options.VizOrientation.HORIZONTAL)
        .justify_mode(options.BigValueJustifyMode.AUTO)
        .text_mode(options.BigValueTextMode.VALUE_AND_NAME)
        .text(common.VizTextDisplayOptions().title_size(13).value_size(14))
        .wide_layout(True)
        .thresholds(_thresholds(figure.steps))
        .data_links(_data_links(figure.link))
    )


def _stat(title: str, about: str, width: int, height: int) -> stat.Panel:
    """Its queries must be instant ones, since a range would show an old value as current."""
    return (
        _panel(stat.Panel(), title, about, width, height)
        .unit("locale")
        .no_value(NOT_KNOWN)
        .reduce_options(_last())
        .orientation(options.VizOrientation.VERTICAL)
        .justify_mode(options.BigValueJustifyMode.CENTER)
        .graph_mode(options.BigValueGraphMode.NONE)
        .color_mode(options.BigValueColorMode.VALUE)
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.THRESHOLDS))
        .thresholds(_thresholds({}))
    )


def bars(title: str, about: str, figure: Figure, *, width: int = 8) -> bargauge.Panel:
    """Show a bar for each series. The figure's name is the label that names them."""
    return (
        _panel(bargauge.Panel(), title, about, width, 7)
        .with_target(_query(figure.query, "{{" + figure.name + "}}").instant())
        # A lone bar would have no name. The room for names is that of the longest, which need not be the widest.
        .display_name("${__field.labels." + figure.name + "}    ")
        .unit(figure.unit)
        .decimals(0)
        .min(0)
        .no_value(NOT_KNOWN)
        .reduce_options(_last())
        .orientation(options.VizOrientation.HORIZONTAL)
        .display_mode(options.BarGaugeDisplayMode.BASIC)
        .name_placement(options.BarGaugeNamePlacement.LEFT)
        .sizing(options.BarGaugeSizing.MANUAL)
        .min_viz_height(12)
        .max_viz_height(24)
        .text(common.VizTextDisplayOptions().title_size(12).value_size(13))  # a name's room is measured at 12
        .legend(_legend().show_legend(False))
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.THRESHOLDS))
        .thresholds(_thresholds(figure.steps))
        .data_links(_data_links(figure.link))
    )


def chart(
    title: str,
    about: str,
    queries: Mapping[str, str],
    *,
    unit: str = "locale",
    colours: Mapping[str, str] | None = None,
    shade: str = NEUTRAL,
    stacked: bool = False,
    width: int = 8,
) -> timeseries.Panel:
    """Chart `queries`, which are keyed by their legends.

    A series that `colours` does not name gets a shade of one colour, since Grafana's own palette starts with green.
    """
    colour = dashboard.FieldColor().mode(model.FieldColorModeId.SHADES).fixed_color(shade)
    panel = (
        _panel(timeseries.Panel(), title, about, width, 7)
        .unit(unit)
        .no_value(NOT_KNOWN)
        .min(0)
        .color_scheme(colour)
        .legend(_legend())
        .tooltip(common.VizTooltipOptions().mode(options.TooltipDisplayMode.MULTI).sort(options.SortOrder.DESCENDING))
        .line_interpolation(options.LineInterpolation.STEP_AFTER)
        .line_width(2)
        .fill_opacity(60 if stacked else 0)
        .axis_soft_max(1 if unit == "locale" else 0.01)  # or a line of zeros would be drawn against 100
        .span_nulls(False)
        .stacking(common.StackingConfig().mode(options.StackingMode.NORMAL if stacked else options.StackingMode.NONE))
    )
    for letter, (legend, query) in zip(ascii_uppercase, queries.items(), strict=False):
        panel.with_target(_query(query, legend).ref_id(letter).range())
    for name, fixed in (colours or {}).items():
        panel.with_override(*_override(name, {"color": _fixed(fixed)}))
    return panel


def timeline(title: str, about: str, query: str, legend: str, words: Words, height: int) -> statetimeline.Panel:
    return (
        _panel(statetimeline.Panel(), title, about, 24, height)
        .with_target(_query(query, legend).range())
        .unit("none")
        # Under the thresholds scheme, this panel would label its states by threshold and not by mapping.
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color(UNKNOWN))
        .mappings([_mapping(words)])
        .merge_values(True)
        .span_nulls(False)
        .legend(_legend())
        .tooltip(common.VizTooltipOptions().mode(options.TooltipDisplayMode.SINGLE).sort(options.SortOrder.NONE))
    )


def table(
    title: str, about: str, query: str, columns: Mapping[str, Link | None], *, width: int, height: int
) -> table_panel.Panel:
    """Show a row for each series, and a column for each of its labels, whose cells may lead somewhere."""
    organize = {
        "excludeByName": {"Time": True, "Value": True},
        "indexByName": {name: place for place, name in enumerate(columns)},
    }
    panel = (
        _panel(table_panel.Panel(), title, about, width, height)
        .with_target(_query(query, "").instant().format(PromQueryFormat.TABLE))
        .with_transformation(model.DataTransformerConfig(id_val="organize", options=organize))
        .unit("string")  # or a host named 007 would be shown as a number
        .no_value(NOT_KNOWN)
        .min_width(100)
        .cell_height(options.TableCellHeight.SM)
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color(PLAIN))
        .sort_by([common.TableSortByFieldState().display_name(name).desc(False) for name in ("severity", "machine")])
    )
    for column, link in columns.items():
        settings: dict[str, Any] = {"links": _links(link), "noValue": " "}  # an empty cell is not an unknown one
        if column in COLUMN_WIDTHS:
            settings["custom.width"] = COLUMN_WIDTHS[column]
        if column in COLUMN_COLOURS:
            words = {word: (word, colour) for word, colour in COLUMN_COLOURS[column].items()}
            settings |= {"mappings": [_mapping(words)], "custom.cellOptions": {"type": "color-text"}}
        panel.with_override(*_override(column, settings))
    return panel


def _panel(panel: Panel, title: str, about: str, width: int, height: int) -> Panel:
    return panel.title(title).description(about).datasource(SOURCE).span(width).height(height)


def _query(expression: str, legend: str) -> prometheus.Dataquery:
    query = prometheus.Dataquery().ref_id("A").datasource(SOURCE).editor_mode(QueryEditorMode.CODE)
    return query.expr(expression).legend_format(legend or "__auto")


def _thresholds(steps: Steps) -> dashboard.ThresholdsConfig:
    """Start the steps with grey. Grafana paints "No data" in the base colour, which by default is green."""
    above = [model.Threshold(value=value, color=colour) for value, colour in steps.items()]
    return (
        dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps([model.Threshold(color=UNKNOWN), *above])
    )


def _mapping(words: Words) -> model.ValueMap:
    results = {value: model.ValueMappingResult(text=text, color=colour) for value, (text, colour) in words.items()}
    return model.ValueMap(options=results)


def _last() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["last"]).values(False)


def _legend() -> common.VizLegendOptions:
    legend = common.VizLegendOptions().show_legend(True).calcs([])
    return legend.display_mode(options.LegendDisplayMode.LIST).placement(options.LegendPlacement.BOTTOM)


def _fixed(colour: str) -> dict[str, str]:
    return {"mode": "fixed", "fixedColor": colour}


def _data_links(link: Link | None) -> list[Builder[model.DashboardLink]]:
    return [dashboard.DashboardLink(link.title).url(link.url)] if link else []


def _links(link: Link | None) -> list[dict[str, str]]:
    return [link._asdict()] if link else []


def _override(name: str, settings: Mapping[str, Any]) -> tuple[model.MatcherConfig, list[model.DynamicConfigValue]]:
    """Set options for one field. The published schema refuses the bare string of the usual matcher, byName."""
    matcher = model.MatcherConfig(id_val="byNames", options={"mode": "include", "names": [name]})
    return matcher, [model.DynamicConfigValue(id_val=option, value=value) for option, value in settings.items()]
