"""The three kinds of panel on the dashboard. Each takes `{legend: PromQL}`."""

from typing import TypeVar

from grafana_foundation_sdk.builders import bargauge, prometheus, stat, timeseries
from grafana_foundation_sdk.builders.common import (
    ReduceDataOptions,
    StackingConfig,
    VizLegendOptions,
    VizTooltipOptions,
)
from grafana_foundation_sdk.builders.dashboard import FieldColor, ThresholdsConfig
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models.dashboard import DataSourceRef, FieldColorModeId, Threshold

SOURCE = DataSourceRef("prometheus", "${datasource}")
LAST = ReduceDataOptions().calcs(["lastNotNull"])

Panel = TypeVar("Panel", stat.Panel, timeseries.Panel, bargauge.Panel)


def figure(
    title: str, about: str, unit: str, query: str, colours: dict[float | None, str] | None = None
) -> stat.Panel:
    """One number, coloured by the last key of `colours` that it reaches."""
    steps = [Threshold(value, colour) for value, colour in (colours or {None: "text"}).items()]
    return (
        _filled(stat.Panel(), title, about, unit, {title: query}, instant=True)
        .reduce_options(LAST)
        .graph_mode(common.BigValueGraphMode.NONE)
        .thresholds(ThresholdsConfig().steps(steps))
        .span(4)
        .height(4)
    )


def chart(
    title: str, about: str, unit: str, queries: dict[str, str], stacked: bool = False
) -> timeseries.Panel:
    stacking = common.StackingMode.NORMAL if stacked else common.StackingMode.NONE
    tooltip = VizTooltipOptions().mode(common.TooltipDisplayMode.MULTI)
    return (
        _filled(timeseries.Panel(), title, about, unit, queries, instant=False)
        .legend(VizLegendOptions().show_legend(True).placement(common.LegendPlacement.BOTTOM))
        .tooltip(tooltip.sort(common.SortOrder.DESCENDING))
        .stacking(StackingConfig().mode(stacking))
        .fill_opacity(40 if stacked else 8)
        .show_points(common.VisibilityMode.NEVER)
        .min(0)
        .span(8)
        .height(8)
    )


def ranking(title: str, about: str, unit: str, queries: dict[str, str]) -> bargauge.Panel:
    return (
        _filled(bargauge.Panel(), title, about, unit, queries, instant=True)
        .reduce_options(LAST)
        .orientation(common.VizOrientation.HORIZONTAL)
        .display_mode(common.BarGaugeDisplayMode.BASIC)
        .name_placement(common.BarGaugeNamePlacement.LEFT)
        .color_scheme(FieldColor().mode(FieldColorModeId.FIXED).fixed_color("blue"))
        .min(0)
        .span(12)
        .height(10)
    )


def _filled(
    panel: Panel, title: str, about: str, unit: str, queries: dict[str, str], *, instant: bool
) -> Panel:
    for name, (legend, promql) in zip("ABCDEFGH", queries.items(), strict=False):
        query = prometheus.Dataquery().ref_id(name).expr(promql).legend_format(legend)
        panel.with_target(query.instant() if instant else query.range())
    return panel.title(title).description(about).unit(unit).datasource(SOURCE)
