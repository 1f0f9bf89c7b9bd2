"""Controls that correct a raw spectrum's redshift, continuum and masks by hand."""

import re
from collections.abc import Sequence
from functools import partial

import panel as pn

from lyaviz._utils.checks import Refused
from lyaviz.ui.data.quasars import CORRECTIONS
from lyaviz.ui.explorer.state import State
from lyaviz.ui.explorer.verdicts import AbsorberList, RedshiftOffer
from lyaviz.ui.kit.layout import column, flow, note
from lyaviz.ui.kit.widgets import button, control, menu, number_box, slider, typed_box

_RANGE = re.compile(r"\s*(\d+\.?\d*)\s*(?:-|–|to)\s*(\d+\.?\d*)\s*")


def parse_masks(text: str) -> list[tuple[float, float]]:
    """Read "4100-4150, 4300-4320"."""
    found = [_RANGE.fullmatch(part) for part in re.split("[,;]", text) if part.strip()]
    ranges = [sorted(map(float, match.groups())) for match in found if match]
    if len(ranges) < len(found) or any(blue == red for blue, red in ranges):
        raise Refused(f"Masks are ranges in Å, such as 4100-4150, 4300-4320, not {text!r:.60}")
    return [(blue, red) for blue, red in ranges]


def format_masks(masks: Sequence[Sequence[float]]) -> str:
    return ", ".join(f"{blue:.10g}-{red:.10g}" for blue, red in masks)


def correction_controls(state: State) -> pn.Column:
    of, problem = state.param, note(kind="error")
    complain = partial(setattr, problem, "object")

    def undo() -> None:
        of.update({name: State.param[name].default for name in CORRECTIONS})
        complain("")

    redshift = number_box(of.z_qso, complain, placeholder="as in the file")
    masks = typed_box(of.masks, format_masks, parse_masks, complain, placeholder="4100-4150, …")
    scale = slider(of.continuum_scale, label="Its scale", format="0.00")
    tilt = slider(of.continuum_tilt, label="Its tilt", format="0.00")
    back = button("Undo corrections", undo, "Go back to the automatic preparation.", margin=(0, 6))
    return column(
        flow(note("Corrections", "heading"), back, basis=(100, 135), gap=0),
        flow(redshift, masks, basis=100, gap=0),
        problem,
        RedshiftOffer(state),
        menu(of.normalised),
        flow(scale, tilt, basis=100, gap=0),
        control(pn.widgets.Checkbox, of.find_absorbers),
        AbsorberList(state),
    )
