"""What a column or an HDU holds, judging by the many names that people give it."""

import re
from collections.abc import Iterable
from functools import lru_cache

from lyaviz._utils.checks import Refused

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
    "mask": r"(?:and|pix(?:el)?)?mask(?:ed)?|(?:is)?bad(?:pix(?:el)?s?)?|flags?|qual(?:ity)?|dq",
    "continuum": r"cont(?:inuum)?|conti|co",
    "wdisp": r"wdisp",
    "resolution": r"resolution(?:kms)?",
    "z_qso": r"z|z?redshift|z(?:qso|em|quasar)|(?:qso|quasar)(?:z|redshift)",
    "id": r"(?:target|object|obj|los|thing|spec|sparcl)?id|(?:object|qso|target)(?:name)?|name",
    "kind": r"class|spectype",
    "ra": r"(?:target|plug|obj)?ra(?:obj|deg|j2000)?|rightascension",
    "dec": r"(?:target|plug|obj)?dec(?:obj|deg|j2000)?|dej2000|declination",
}
# Words that qualify a name without changing what the column holds.
_QUALIFIER = re.compile(
    r"obs(erved)?|vac(uum)?|air|opt|norm(ali[sz]ed)?|reduced|in|aa?|å|[aå]ng(st\w+)?|nm|[uµμ]m"
    r"|microns?"
)
# Words that show a name to be about something else.
_OTHER = re.compile(r"z|redshift|wave\w*|lambda|sky|model|fit|bg|back\w*|id|ra|dec|mag|ratio|to")
NOISE = ("ivar", "error", "variance")


@lru_cache(maxsize=4096)
def role(name: str) -> str | None:
    bare = re.sub(r"(?i)^\W*log\s*(10)?\s*\((\w+)[^)]*\)", r"log\2", name.replace("₁₀", "10"))
    bare = re.sub(r"[(\[{/].*", "", bare)
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", bare).lower())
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


def roles(names: Iterable[str]) -> dict[str, str]:
    """The name to read for each role. Of several, the plainest wins: FLUX over FLUX_REDUCED."""
    found: dict[str, str] = {}
    for name in names:
        if key := role(name):
            if found.get(key, "").lower() == name.lower():
                raise Refused(f"two columns are named {name}: keep one")
            found[key] = min(found.get(key, name), name, key=_rank)
    return found


def _rank(name: str) -> tuple[bool, int]:
    words = re.findall(r"[^\W_]+", re.sub(r"[(\[{].*", "", name))
    return len("".join(words)) <= 2, len(words)


def is_spectrum(names: Iterable[str]) -> bool:
    found = {role(name) for name in names}
    return "flux" in found and not found.isdisjoint({"wavelength", "loglam"})
