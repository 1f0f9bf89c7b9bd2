"""The absorbers' probability: its calibration refitted, and then tested on other quasars.

Both samples have z of 2.3 to 4.5 and S/N of 1.5 to 30. One forest in five has a damped absorber,
another in five a weaker one, and one in three an undamped trough. Another mix would shift the fit.
"""

from itertools import pairwise

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.accuracy_quasars import observed, prepared
from benchmarks.harness import print_table
from lyaviz.mocks.quasar import simulate_quasar
from lyaviz.physics import lines
from lyaviz.preparation import Options, absorbers, inference
from lyaviz.preparation.draft import Draft
from lyaviz.preparation.views import Framed
from lyaviz.preparation.window import Window

VALIDATION, TEST = range(400_000, 420_000), range(500_000, 510_000)  # seeds


def quasar_of(seed):
    rng = np.random.default_rng(seed)
    columns = lines.DAMPED + min(rng.exponential(0.55), 2), rng.uniform(19, 20), None, None, None
    z, snr = rng.uniform(2.3, 4.5), np.exp(rng.uniform(np.log(1.5), np.log(30)))
    return simulate_quasar(z, snr, seed, columns[seed % 5], trough=seed % 3 == 0)


def batches(seeds):
    for start in range(0, len(seeds), 200):
        yield [quasar_of(seed) for seed in seeds[start : start + 200]]


def is_damped(quasar, wavelength):
    """Whether a damped absorber lies within 15 Å."""
    return any(
        log_n >= lines.DAMPED and abs(observed(quasar, place) - wavelength) < 15
        for place, log_n in quasar.features.absorbers
    )


def refitted():
    evidence, true = [], []
    for some in batches(VALIDATION):
        windows = [Window(quasar.raw, None, Options()) for quasar in some]
        answers = inference.asked([Framed(Draft(w, w.pixel_kms)).at_rest() for w in windows])
        for quasar, window, said in zip(some, windows, answers, strict=True):
            for each in absorbers.candidates(said, window.z_qso):
                if window.limits[0] < each.wavelength < window.limits[1]:
                    evidence.append(each.evidence)
                    true.append(is_damped(quasar, each.wavelength))
    return LogisticRegression(C=100, fit_intercept=False).fit(evidence, true).coef_[0]


def tested():
    """Weak and strong absorbers are shown apart, since their errors could cancel."""
    said, log_n, true = np.transpose(
        [
            (each.probability, each.log_n, is_damped(quasar, each.wavelength))
            for some in batches(TEST)
            for quasar, forest in prepared(some)[0]
            for each in forest.absorbers
        ]
    )
    for name, chosen in ("Any", log_n > 0), ("< 20.3", log_n < 20.3), ("≥ 20.3", log_n >= 20.3):
        for low, high in pairwise((0, 0.1, 0.3, 0.7, 0.9, 1)):
            if (inside := chosen & (said > low) & (said <= high)).any():
                shares = (f"{values[inside].mean():.2f}" for values in (said, true))
                yield name, f"{low:g}–{high:g}", inside.sum(), *shares


def accuracy():
    both = ("Shipped", *absorbers.CALIBRATION), ("Refitted", *refitted().round(2))
    print_table(("Weights", "Constant", "Of the log odds", "Of the margin"), both)
    header = "Stated log N", "Probability", "Absorbers", "Its mean", "Share that are damped"
    print_table(header, tested())
