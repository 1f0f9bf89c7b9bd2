"""Raw quasar spectra as datasets: each is prepared anew with the corrections made by hand."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from lyaviz._utils.checks import Array
from lyaviz.records import Spectra
from lyaviz.ui.data.datasets import CORRECTIONS, Dataset, Setup, check_length

# (z_qso, S/N, log₁₀ of a damped absorber's column or None)
_BUILT_IN = ((3.2, 6, 20.6), (2.7, 12, None), (3.6, 3, None), (4.2, 8, 21.0), (2.9, 1.5, None))


class Quasars(Dataset):
    has_truth = False

    def __init__(self, raws: Sequence[Any], name: str, z_qso: float | None = None) -> None:
        if z_qso is not None and len(raws) > 1:
            raise ValueError(f"{name} holds {len(raws)} spectra, which one redshift cannot fit")
        self._raws = raws if z_qso is None else [raws[0].relabelled(z_qso=z_qso)]
        check_length(max(len(raw.flux) for raw in raws), name)
        self.name, self.nbytes = name, sum(4 * raw.flux.nbytes for raw in raws)
        self.start = {**_START, "sightline": self._first_forest()}

    def _first_forest(self) -> int:
        from lyaviz.io import prepare

        for row, raw in enumerate(self._raws):
            with suppress(ValueError):
                prepare(raw)
                return row
        return 0

    def raw(self, row: Any) -> Any:
        return self._raws[row]

    def true_continuum(self, row: Any) -> Array | None:
        return None

    def forest(self, setup: Setup) -> Any:
        from lyaviz.io import prepare

        raw = self.raw(setup.row)
        try:
            return prepare(raw, **asdict(setup.corrections))
        except ValueError as problem:
            raise ValueError(f"{raw.id}: {problem}") from None

    def spectra(self, setup: Setup) -> Spectra:
        return self.forest(setup).spectra

    def describe(self, setup: Setup, spectra: Spectra) -> str:
        raw = self.raw(setup.row)
        z_qso = setup.corrections.z_qso or raw.z_qso
        return f"{raw.id}: quasar at z = {z_qso:.3f}, forest S/N {spectra.snr[0]:.3g}"

    def controls(self, scenario: str) -> set[str]:
        return {"sigma", *CORRECTIONS}

    def count(self, scenario: str) -> int:
        return len(self._raws)

    def names(self) -> list[str]:
        return [f"{raw.id} ({raw.kind})" if raw.kind else raw.id for raw in self._raws]


class SimulatedQuasars(Quasars):
    """They are treated as real ones are: no method and no panel is shown their true τ."""

    def __init__(self) -> None:
        self.name, self.start = "simulated quasars", _START

    def raw(self, row: Any) -> Any:
        return _simulated(row).raw

    def true_continuum(self, row: Any) -> Array:
        return _simulated(row).continuum

    def count(self, scenario: str) -> int:
        return len(_BUILT_IN)

    def names(self) -> list[str]:
        return [f"z = {z_qso}, S/N {snr}" for z_qso, snr, _ in _BUILT_IN]


@lru_cache(len(_BUILT_IN))
def _simulated(row: int) -> Any:
    from lyaviz.mocks.quasar import simulate_quasar

    z_qso, snr, log_column = _BUILT_IN[row]
    return simulate_quasar(z_qso, snr, row, log_column)


_START = {"scenario": "survey", "unit": "Angstrom", "panel": "raw"}
QUASARS = SimulatedQuasars()
