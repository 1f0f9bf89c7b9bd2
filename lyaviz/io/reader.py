"""The one path from files to spectra, which Python, the commands and the explorer all take."""

import warnings
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lyaviz import networks
from lyaviz._utils.files import PathLike
from lyaviz.io.spectra.recognition import read_raw
from lyaviz.networks.scope import Scope
from lyaviz.preparation import Options, prepare_all
from lyaviz.preparation.sample import digest
from lyaviz.records import Forest, Spectra
from lyaviz.records.forest import describe, stack


class SkippedWarning(UserWarning):
    """Some spectra could not be used."""


@dataclass(frozen=True, kw_only=True)
class Reader:
    """How to read spectra. The fields are the arguments of `read_spectra`."""

    z_qso: Any = None
    own_redshifts_first: bool = False
    """Use `z_qso` only for files that give no redshift."""
    catalog: PathLike | None = None
    wavelength_unit: str | None = None
    air: bool | None = None
    weights: Any = None
    options: Options = field(default_factory=Options)

    @cached_property
    def scope(self) -> Scope | None:
        """What `weights` were trained for, which bounds the forests. None is the shipped ones'."""
        return None if self.weights is None else networks.scope_of(self.weights)

    def forests(self, *sources: Any) -> tuple[list[Forest], dict[str, str]]:
        """The usable forests, and the cause for each of the other spectra."""
        stated: dict[str, Any] = {
            "catalog": self.catalog,
            "wavelength_unit": self.wavelength_unit,
            "air": self.air,
        }
        raws = [raw for source in sources for raw in read_raw(source, **stated)]
        own = self.own_redshifts_first and any(raw.z_qso for raw in raws)
        return prepare_all(raws, None if own else self.z_qso, self.options, self.scope)

    def spectra(self, *sources: Any) -> Spectra:
        """`forests` as one batch, whose `meta["skipped"]` has the causes."""
        forests, skipped = self.forests(*sources)
        return stack(forests, describe(forests, skipped))


def read_spectra(
    source: Any,
    z_qso: Any = None,
    *,
    catalog: PathLike | None = None,
    wavelength_unit: str | None = None,
    air: bool | None = None,
    weights: Any = None,
    **options: Any,
) -> Spectra:
    """The normalised Lyα forests in `source`, as one padded batch that `posterior` accepts.

    `source` is a path, uploaded files as {name: bytes}, a specutils spectrum, a table, or
    (wavelength, flux, error) as arrays or quantities. `z_qso` replaces the file's redshift: one
    value, one per spectrum, or {id: value}. `catalog` is a table of ids and redshifts.
    `wavelength_unit` and `air` override what the file says of its wavelengths.
    The forests are cut to the range of `weights`, or of the shipped `posterior`.
    `lyaviz.io.Options` lists the other keywords.

    `.table` tells what was assumed of each. Spectra that cannot be used are left out with a
    warning, and `meta["skipped"]` gives each one's cause.
    """
    reader = Reader(
        z_qso=z_qso,
        catalog=catalog,
        wavelength_unit=wavelength_unit,
        air=air,
        weights=weights,
        options=Options(**options),
    )
    spectra = reader.spectra(source)
    if skipped := spectra.meta["skipped"]:
        warnings.warn(
            f"{len(skipped)} of {len(skipped) + len(spectra)} spectra were left out "
            f"(see .meta['skipped']): {digest(skipped)}",
            SkippedWarning,
            stacklevel=2,
        )
    return spectra
