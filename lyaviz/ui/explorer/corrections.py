"""Controls that correct a raw spectrum's redshift, continuum and masks by hand."""

import re
from collections.abc import Sequence
from typing import Any

import panel as pn

from lyaviz.ui.data.datasets import CORRECTIONS
from lyaviz.ui.explorer.state import State
from lyaviz.ui.kit.widgets import button, control, explained, note, slider

_RANGE = re.compile(r"\s*(\d+\.?\d*)\s*(?:-|–|to)\s*(\d+\.?\d*)\s*")


def parse_masks(text: str) -> list[tuple[float, float]]:
    """Read "4100-4150, 4300-4320"."""
    found = [_RANGE.fullmatch(part) for part in re.split("[,;]", text) if part.strip()]
    ranges = [sorted(map(float, match.groups())) for match in found if match]
    if len(ranges) < len(found) or any(blue == red for blue, red in ranges):
        raise ValueError(f"masks are ranges in Å, such as 4100-4150, 4300-4320, not {text!r:.60}")
    return [(blue, red) for blue, red in ranges]


def format_masks(masks: Sequence[Sequence[float]]) -> str:
    return ", ".join(f"{blue:.10g}-{red:.10g}" for blue, red in masks)


def correction_controls(state: State) -> pn.Column:
    of = state.param
    masks = pn.widgets.TextInput(
        label="Masks (Å)", placeholder="4100-4150, 4300-4320", sizing_mode="stretch_width"
    )
    masks.margin = (4, 6)
    problem = note(kind="error")

    def read_masks(event: Any) -> None:
        try:
            problem.object = ""
            if event.new != format_masks(state.masks):
                state.masks = parse_masks(event.new)
        except ValueError as error:
            problem.object = str(error)

    def show_masks(*_: Any) -> None:
        masks.value = format_masks(state.masks)

    def undo() -> None:
        of.update({name: State.param[name].default for name in CORRECTIONS})
        show_masks()

    show_masks()
    masks.param.watch(read_masks, "value")
    of.watch(show_masks, "masks")
    return pn.Column(
        note("Corrections", "heading"),
        control(pn.widgets.FloatInput, of.z_qso, placeholder="as in the file", format="0.[0000]"),
        slider(of.continuum_scale, format="0.00"),
        slider(of.continuum_tilt, format="0.00"),
        explained(masks, of.masks.doc),
        problem,
        control(pn.widgets.Checkbox, of.find_absorbers),
        explained(button("Undo corrections", undo), "Go back to the automatic preparation."),
        sizing_mode="stretch_width",
    )
