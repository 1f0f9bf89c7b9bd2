"""Prepare many spectra together, going on without those that cannot be used."""

from collections import Counter
from collections.abc import Mapping, Sequence

from lyaviz._utils.checks import Refused
from lyaviz.networks.scope import Scope
from lyaviz.preparation.extraction import extract_all
from lyaviz.preparation.options import Options
from lyaviz.preparation.resampling import SURVEY_KMS
from lyaviz.preparation.window import Window
from lyaviz.records import Forest, Raw

Prepared = tuple[list[Forest], dict[Raw, Refused]]
"""The usable forests, and the cause for each of the other spectra."""


def prepare_all(
    samples: Sequence[Mapping[Raw, float | None]], options: Options, scope: Scope | None = None
) -> list[Prepared]:
    """Each sample gives the user's redshift, or None, for its spectra. They get a common pixel."""
    outcomes: dict[Raw, Forest | Refused] = {}
    wanted: dict[Raw, tuple[Window, float]] = {}
    for sample in samples:
        windows = {}
        for raw, z in sample.items():
            try:
                windows[raw] = Window(raw, z, options, scope)
            except Refused as refusal:
                outcomes[raw] = refusal.with_traceback(None)
        pixel_kms = _common_pixel([window.pixel_kms for window in windows.values()])
        wanted |= {raw: (window, pixel_kms) for raw, window in windows.items()}
    outcomes.update(zip(wanted, extract_all(list(wanted.values())), strict=True))
    return [
        (
            [each for raw in sample if isinstance(each := outcomes[raw], Forest)],
            {raw: cause for raw in sample if isinstance(cause := outcomes[raw], Refused)},
        )
        for sample in samples
    ]


def _common_pixel(widths: list[float]) -> float:
    """The commonest among the finest, so that no odd spectrum changes the others.

    A few echelle spectra among a survey's are averaged into the survey's pixels.
    """
    if len(surveyed := [width for width in widths if width >= SURVEY_KMS[0]]) > len(widths) / 2:
        widths = surveyed
    finest = min(widths, default=0.0)
    counts = Counter(sorted(width for width in widths if width < 1.2 * finest))
    return max(counts, key=counts.__getitem__, default=0.0)


def digest(skipped: Mapping[str, str]) -> str:
    """The commonest causes, each with one example."""
    examples = {cause: name for name, cause in reversed(list(skipped.items()))}
    parts = [
        f"{examples[cause]}{f' and {count - 1} more' if count > 1 else ''}: {cause}"
        for cause, count in Counter(skipped.values()).most_common(3)
    ]
    return "; ".join(parts) + ("; …" if len(examples) > 3 else "")
