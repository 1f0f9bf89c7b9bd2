"""The one path from files to spectra, which Python, the commands and the explorer all take."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lyaviz import networks
from lyaviz._utils.checks import Refused
from lyaviz._utils.files import PathLike
from lyaviz.io import catalog as catalogs
from lyaviz.io import listing, mask_catalogs
from lyaviz.io.source import Source
from lyaviz.io.spectra.recognition import read_raw, with_unique_ids
from lyaviz.io.stated import Stated
from lyaviz.networks.scope import Scope
from lyaviz.preparation import Options, prepare_all
from lyaviz.preparation.sample import digest
from lyaviz.records import Forest, Note, Raw, Spectra
from lyaviz.records.forest import describe, stack


class SkippedWarning(UserWarning):
    """Some spectra could not be used."""


@dataclass(frozen=True, kw_only=True)
class Reader(Stated):
    """How to read spectra. The fields are the arguments of `read_spectra`."""

    z_qso: Any = None
    catalog: PathLike | None = None
    absorber_catalog: PathLike | None = None
    bal_catalog: PathLike | None = None
    weights: Any = None
    options: Options = field(default_factory=Options)

    @cached_property
    def scope(self) -> Scope | None:
        """What `weights` were trained for, which bounds the forests. None is the shipped ones'."""
        return None if self.weights is None else networks.scope_of(self.weights)

    @property
    def catalogs(self) -> list[PathLike]:
        """The files that describe spectra, and so are none themselves."""
        return [path for path in (self.catalog, self.absorber_catalog, self.bal_catalog) if path]

    @property
    def stated(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(Stated)}

    def raws(self, source: Any) -> list[Raw]:
        """The spectra in one file or object."""
        raws = read_raw(source, catalog=self.catalog, **self.stated)
        unlisted = [raw for raw in raws if self.catalog and raw.z_source != "catalog"]
        noted = {raw: raw.relabelled(notes=(*raw.notes, Note("not_listed"))) for raw in unlisted}
        raws = [noted.get(raw, raw) for raw in raws]
        return mask_catalogs.joined(raws, self.absorber_catalog, self.bal_catalog)

    def require_listed(self, sources: Iterable[Any]) -> None:
        """Refuse a catalogue that lists none of the spectra. Reading stops at its first match."""
        if not self.catalog:
            return
        name, example = catalogs.load(Source.all_of(self.catalog)[0]).name, None
        for source in sources:
            with suppress(Refused):  # It gets its own refusal later.
                raws = self.raws(source)
                if any(raw.z_source == "catalog" for raw in raws):
                    return
                example = example or raws[0].id
        if example:
            raise Refused(
                f"{name} lists none of the spectra, such as {example}: it is matched by id, "
                "by file name, by PLATE, MJD and FIBERID, or by RA and DEC"
            )

    def redshifts(self, raws: Sequence[Raw], many: bool) -> list[Any]:
        """The user's redshift for each spectrum, or None. One value fills in for `many` files."""
        given = self.z_qso
        if isinstance(given, Mapping):
            by_name = {str(name): z for name, z in given.items()}
            names = [(raw.id, *raw.aliases, raw.file, Path(raw.file).stem) for raw in raws]
            found = [next((by_name[n] for n in each if n in by_name), None) for each in names]
            if given and all(z is None for z in found):
                raise Refused(f"z_qso names none of the spectra, such as {raws[0].id}")
            return found
        if np.ndim(given):
            if len(given) != len(raws):
                raise Refused(f"there are {len(given)} redshifts for {len(raws)} spectra")
            return list(given)
        return [None if many and raw.z_qso else given for raw in raws]

    def _require_one_quasar(self, raws: Sequence[Raw], many: bool) -> None:
        """Unnamed spectra in one file can be exposures of one quasar. A survey's targets cannot."""
        if self.z_qso is None or isinstance(self.z_qso, Mapping) or np.ndim(self.z_qso):
            return
        served = [raw for raw in raws if not (many and raw.z_qso)]
        targets = {raw.id for raw in served if raw.id.isdigit()}
        if len(targets) > 1 or len({raw.z_qso for raw in served}) > 1:
            problem = f"it holds {len(raws)} quasars: give a redshift each, or a catalog"
            raise Refused(problem).about(raws[0].file)

    def sample(self, raws: Sequence[Raw], many: bool) -> dict[Raw, Any]:
        """One file's spectra, each with the user's redshift or None."""
        self._require_one_quasar(raws, many)
        return dict(zip(raws, self.redshifts(raws, many), strict=True))

    def forests(
        self, samples: Sequence[Mapping[Raw, Any]]
    ) -> Iterator[tuple[list[Forest], dict[str, str]] | Refused]:
        """For each file's `sample`: its forests with the causes for the rest, or a refusal."""
        for forests, refused in prepare_all(samples, self.options, self.scope):
            skipped = {raw.id: str(refusal) for raw, refusal in refused.items()}
            if forests:
                yield forests, skipped
            elif len(refused) == 1:
                yield from (refusal.about(raw.file) for raw, refusal in refused.items())
            else:
                problem = f"none of its {len(refused)} spectra can be used: {digest(skipped)}"
                yield Refused(problem).about(next(iter(refused)).file)

    def spectra(self, source: Any) -> Spectra:
        """Every forest as one batch, whose `meta["skipped"]` has the causes for the rest."""
        if listing.is_many(source):
            inputs = source if isinstance(source, list | tuple) else [source]
            forests, skipped = self._sample(listing.sources(inputs, self.catalogs))
        else:
            self.require_listed([source])
            (outcome,) = self.forests([self.sample(self.raws(source), many=False)])
            if isinstance(outcome, Refused):
                raise outcome
            forests, skipped = outcome
        return stack(forests, describe(forests, skipped))

    def _sample(self, sources: Sequence[Source]) -> tuple[list[Forest], dict[str, str]]:
        self.require_listed(sources)
        raws: list[Raw] = []
        skipped, several = {}, set()
        for source in sources:
            try:
                self._require_one_quasar(found := self.raws(source), many=True)
                raws += found
                several |= {source.label} if len(found) > 1 else set()
            except Refused as refusal:
                if not catalogs.was_catalog(refusal):
                    skipped[source.label] = str(refusal).removeprefix(f"{source.label}: ")
        raws = with_unique_ids(raws)
        sample = dict(zip(raws, self.redshifts(raws, True), strict=True))
        ((forests, refused),) = prepare_all([sample], self.options, self.scope)
        for raw, cause in refused.items():
            skipped[f"{raw.file}: {raw.id}" if raw.file in several else raw.file] = str(cause)
        if not forests:
            raise Refused(f"none of the spectra can be used: {digest(skipped) or 'there are none'}")
        return forests, skipped


def read_spectra(
    source: Any,
    z_qso: Any = None,
    *,
    catalog: PathLike | None = None,
    absorber_catalog: PathLike | None = None,
    bal_catalog: PathLike | None = None,
    wavelength_unit: str | None = None,
    air: bool | None = None,
    rest_frame: bool | None = None,
    columns: Mapping[str, str] | str | None = None,
    weights: Any = None,
    **options: Any,
) -> Spectra:
    """The normalised Lyα forests in `source`, as one padded batch that `posterior` accepts.

    `source` is a path, a folder, a glob pattern or a list of those; uploaded files as
    {name: bytes}; a specutils spectrum, a table, or (wavelength, flux, error) as arrays or
    quantities. `z_qso` replaces the file's redshift: one value, one per spectrum, or {id: value}.
    For a folder, a pattern or a list, one value serves only the spectra that have none.
    `catalog` is a table of ids and redshifts; `absorber_catalog` and `bal_catalog` list damped
    absorbers and broad absorption to mask. `wavelength_unit`, `air` and `rest_frame` override
    what the file says of its wavelengths, and `columns` names the column for a role, as in
    {"flux": "f2", "ivar": "col3"}. The forests are cut to the range of `weights`, or of the
    shipped `posterior`. `lyaviz.io.Options` lists the other keywords.

    `.table` tells what was assumed of each. Spectra that cannot be used are left out with a
    warning, and `meta["skipped"]` gives each one's cause.
    """
    reader = Reader(
        z_qso=z_qso,
        catalog=catalog,
        absorber_catalog=absorber_catalog,
        bal_catalog=bal_catalog,
        wavelength_unit=wavelength_unit,
        air=air,
        rest_frame=rest_frame,
        columns=columns,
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
