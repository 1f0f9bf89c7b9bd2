"""What a column or an HDU holds, judging by the many names that people give it."""

import re
from collections.abc import Iterable
from functools import lru_cache

_FLUX = r"(?:flux(?:density)?|flam(?:bda)?|fnu|flx|fl|f)"
_ERROR = (
    r"(?:err(?:or)?s?|(?:one|1)?sig(?:ma)?|noise|unc(?:ert(?:ainty|ainties)?)?|std?(?:dev)?|er|e)"
)
_ROLES = {
    "wavelength": r"wave(?:len(?:gth)?)?s?|wav|wv|wvl|wl|w|lam(?:b?da)?|λ|awav|spectralaxis",
    "loglam": r"log(?:10)?(?:lam(?:bda)?|wave(?:length)?|wl|λ)",
    "flux": rf"{_FLUX}|spec(?:trum)?|counts|intensity|transmission|data|sci",
    "ivar": rf"{_FLUX}?(?:ivar|inv(?:erse)?var(?:iance)?|weights?){_FLUX}?",
    "error": rf"{_FLUX}?{_ERROR}{_FLUX}?|d{_FLUX}|errs|standarddeviation|σ",
    "variance": rf"{_FLUX}?(?:var(?:iance)?|stat){_FLUX}?",
    "mask": (
        r"(?:and|pix(?:el)?)?mask(?:ed)?|(?:is)?bad(?:pix(?:el)?s?)?|bpm|flags?|qual(?:ity)?|dq"
    ),
    "good": r"(?:is|mask)?(?:good|valid|use|usable|keep|ok)(?:pix(?:el)?s?)?(?:mask)?|gpm",
    "continuum": r"cont(?:inuum)?|conti|co",
    "wdisp": r"wdisp",
    "resolution": r"resolution(?:kms)?",
    "z_qso": r"z|z?redshift|z(?:qso|em|emi\w+|quasar)|(?:qso|quasar|emission)(?:z|redshift)",
    "id": (
        r"(?:target|object|obj|los|thing|spec|sparcl|mock|qso|quasar|source)?id|(?:sdss|obj)?name"
        r"|(?:object|qso|quasar|target|source|sightline)(?:name)?"
    ),
    "kind": r"class|spectype",
    "ra": r"(?:target|plug|obj)?ra(?:obj|deg|j2000)?|rightascension",
    "dec": r"(?:target|plug|obj)?dec(?:obj|deg|j2000)?|dej2000|declination",
}
# Words that qualify a name without changing what the column holds.
_QUALIFIER = re.compile(
    r"obs(erved)?|vac(uum)?|air|opt|norm(ali[sz]ed)?|reduced|in|aa?|å|[aå]ng(st\w+)?|nm|[uµμ]m"
    r"|microns?|rest(frame)?|frame|rf|emitted"
)
# Words that show a name to be about something else.
_OTHER = re.compile(
    r"units?|z|redshift|wave\w*|lambda|sky|model|fit|bg|back\w*|id|ra|dec|mag|ratio|to|sub(tracted)?"
    r"|percent|pct|rel(ative)?|frac\w*|snr"
)
NOISE = ("ivar", "error", "variance")


def _words(name: str) -> list[str]:
    """The words of a name, without its unit: "normFluxErr (Jy)" has norm, flux and err."""
    bare = re.sub(r"(?i)^\W*log\s*(10)?\s*\((\w+)[^)]*\)", r"log\2", name.replace("₁₀", "10"))
    bare = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"[(\[{/].*", "", bare)).lower()
    bare = re.sub(r"norm(ali[sz]ed|ed)?(?=fl|err|sig|\b|_)", " norm ", bare)
    bare = re.sub(r"rest(?=wav|lam)|(?<=wave)rest|(?<=flux)(?=\d)|(?<=err)(?=\d)", r" \g<0> ", bare)
    return re.findall(r"[^\W_]+", bare)


@lru_cache(maxsize=4096)
def role(name: str) -> str | None:
    words = _words(name)
    word = "".join(word for word in words if not _QUALIFIER.fullmatch(word))
    for key, pattern in _ROLES.items():
        if re.fullmatch(pattern, word):
            return key
    if not word and any(re.fullmatch(r"[aå]ngst\w+|å|nm", word) for word in words):
        return "wavelength"
    if any(_OTHER.fullmatch(word) for word in words):
        return None
    # A longer name, such as flux_error_cgs, goes by its telling word.
    telling = [word for word in words if len(word) > 2]
    keys = (*NOISE, "continuum", "flux")
    return next((k for k in keys if any(re.fullmatch(_ROLES[k], w) for w in telling)), None)


def by_role(names: Iterable[str]) -> dict[str, list[str]]:
    """The names that suggest each role, the plainest first: FLUX before FLUX_REDUCED."""
    found: dict[str, list[str]] = {}
    for name in sorted(names, key=plainness):
        if key := role(name):
            found.setdefault(key, []).append(name)
    return found


def plainness(name: str) -> tuple[bool, int, bool, int]:
    """A key to sort by. Single letters, and uncalibrated counts, come last."""
    words = _words(name)
    unknown = [word for word in qualifiers(name) if not (_QUALIFIER.fullmatch(word) or role(word))]
    return len("".join(words)) <= 2, len(unknown), "counts" in words, len(words)


def qualifiers(name: str) -> frozenset[str]:
    """What tells one flux from another, and is shared by its error: "norm" in norm_err."""
    plain = rf"flux|f|spec(trum)?|{'|'.join(_ROLES[key] for key in NOISE)}"
    return frozenset(word for word in _words(name) if not re.fullmatch(plain, word))


def is_spectrum(names: Iterable[str]) -> bool:
    found = {role(name) for name in names}
    return "flux" in found and not found.isdisjoint({"wavelength", "loglam"})
