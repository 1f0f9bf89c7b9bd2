"""Prepare many spectra together, going on without those that cannot be used."""

from collections import Counter
from collections.abc import Mapping, Sequence

from lyaviz._utils.checks import Refused
from lyaviz.networks.scope import Scope
from lyaviz.preparation.extraction import extract
from lyaviz.preparation.options import Options
from lyaviz.preparation.window import Window
from lyaviz.records import Forest, Raw


def prepare_all(
    raws: Sequence[Raw],
    redshifts: Sequence[float | None],
    options: Options,
    scope: Scope | None = None,
) -> tuple[list[Forest], dict[Raw, Refused]]:
    """The usable forests on a common pixel, and the cause for each of the other spectra.

    `redshifts` has the user's value for each spectrum, or None.
    """
    windows, forests, refused = {}, [], {}
    for raw, z in zip(raws, redshifts, strict=True):
        try:
            windows[raw] = Window(raw, z, options, scope)
        except Refused as refusal:
            refused[raw] = refusal.with_traceback(None)
    pixel_kms = _common_pixel([window.pixel_kms for window in windows.values()])
    for raw, window in windows.items():
        try:
            forests.append(extract(window, pixel_kms))
        except Refused as refusal:
            refused[raw] = refusal.with_traceback(None)
    return forests, refused


def _common_pixel(widths: list[float]) -> float:
    """The commonest among the finest, so that no odd spectrum changes the others."""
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
