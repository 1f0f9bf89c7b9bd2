"""Raw quasar spectra as datasets: each is prepared anew with the corrections made by hand."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from lyaviz._utils.checks import Array, Refused
from lyaviz.physics import lyman, scenarios
from lyaviz.physics.scenarios import Scenario
from lyaviz.preparation.extraction import extract
from lyaviz.preparation.window import Window
from lyaviz.records import Forest, Raw, Spectra
from lyaviz.ui.data.datasets import Dataset, Setup, check_length

CORRECTIONS = (
    "z_qso",
    "continuum_scale",
    "continuum_tilt",
    "normalised",
    "masks",
    "find_absorbers",
    "accept_absorbers",
    "reject_absorbers",
    "keep_redshift",
)
"""What a visitor can correct by hand: the redshift, and these fields of `Options`."""
# (z_qso, S/N, log₁₀ of a damped absorber's column or None)
_BUILT_IN = ((3.2, 6, 20.6), (2.7, 12, None), (3.6, 3, None), (4.2, 8, 21.0), (2.9, 1.5, None))


class Quasars(Dataset):
    has_truth = False
    _last: tuple[Any, Any] = None, None

    def __init__(self, raws: Sequence[Raw], name: str, z_qso: float | None = None) -> None:
        if z_qso is not None and len(raws) > 1:
            raise Refused(f"{name} holds {len(raws)} spectra, which one redshift cannot fit")
        self.raws = (
            raws if z_qso is None else [raws[0].relabelled(z_qso=z_qso, z_source="user", kind="")]
        )
        check_length(max(len(raw.flux) for raw in raws), name)
        self.name, self.nbytes = name, sum(4 * raw.flux.nbytes for raw in raws)
        row, self.problem = self._first_forest()
        self.start = {**_START, "sightline": row}

    def _first_forest(self) -> tuple[int, Refused | None]:
        """Its row, or else why the first spectrum has none."""
        problems = []
        for row in range(len(self.raws)):
            try:
                self.forest(Setup(self, row))
                return row, None
            except Refused as problem:
                problems.append(problem.with_traceback(None))
        return 0, problems[0]

    def raw(self, row: Any) -> Any:
        return self.raws[row]

    def true_continuum(self, row: Any) -> Array | None:
        return None

    def forest(self, setup: Setup) -> Forest:
        network = setup.network_for("posterior")
        scope = network.scope if network and "z" in network.scope.inputs else None
        key = setup.row, setup.z_qso, setup.options, network
        if (last := self._last)[0] != key:  # A change of σ, or another view, needs no new one.
            window = Window(self.raw(setup.row), setup.z_qso, setup.options, scope)
            last = self._last = key, extract(window)
        return last[1]

    def spectra(self, setup: Setup) -> Spectra:
        spectra = self.forest(setup).spectra.with_lyman_lines(setup.lyman_lines)
        settings = {**spectra.meta["settings"], "lyman_lines": setup.lyman_lines}
        return replace(spectra, meta={**spectra.meta, "settings": settings})

    def describe(self, setup: Setup, spectra: Spectra) -> str:
        raw = self.raw(setup.row)
        z_qso = setup.z_qso or raw.z_qso
        return f"{raw.id}: quasar at z = {z_qso:.3f}, forest S/N {spectra.snr[0]:.3g}"

    def controls(self, scenario: Scenario) -> set[str]:
        return {"sigma", "lyman_lines", *CORRECTIONS}

    def count(self, scenario: Scenario) -> int:
        return len(self.raws)

    def names(self) -> list[str]:
        return [f"{raw.id} ({raw.kind})" if raw.kind else raw.id for raw in self.raws]


class SimulatedQuasars(Quasars):
    """They are treated as real ones are: no method and no panel is shown their true τ."""

    def __init__(self) -> None:
        self.name, self.key, self.start = "simulated quasars", "quasar", _START

    def raw(self, row: Any) -> Any:
        return _simulated(row).raw

    def true_continuum(self, row: Any) -> Array:
        return _simulated(row).continuum

    def count(self, scenario: Scenario) -> int:
        return len(_BUILT_IN)

    def names(self) -> list[str]:
        return [f"z = {z_qso}, S/N {snr}" for z_qso, snr, _ in _BUILT_IN]


@lru_cache(len(_BUILT_IN))
def _simulated(row: int) -> Any:
    from lyaviz.mocks.quasar import simulate_quasar

    z_qso, snr, log_column = _BUILT_IN[row]
    return simulate_quasar(z_qso, snr, row, log_column)


_START = {
    "scenario": scenarios.SURVEY.name,
    "unit": "Angstrom",
    "panel": "raw",
    "lyman_lines": lyman.MOST,
}
QUASARS = SimulatedQuasars()
