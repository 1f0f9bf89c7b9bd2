"""The RMSE values of Tables 1–3 of Deep Forest (Huang, Croft & Arora 2021, arXiv:2009.10673).

They hold for the `paper-tables` scenario at σ = 6. The paper's "Curve Fit NN" is our
`curve-fit-oracle`.
"""

import pandas as pd

SCENARIO, SIGMA = "paper-tables", 6.0
SNRS = (10.0, 5.0, 2.5)

# (total, high, low) at each of SNRS.
_RMSE = {
    "log": ((0.620, 1.908, 0.214), (0.800, 2.192, 0.455), (1.076, 2.529, 0.782)),
    "smoothed-log": ((0.511, 1.620, 0.124), (0.538, 1.696, 0.141), (0.674, 2.100, 0.208)),
    "cnn": ((0.330, 1.036, 0.091), (0.423, 1.296, 0.151), (0.560, 1.570, 0.299)),
    "curve-fit-oracle": ((0.285, 0.882, 0.091), (0.342, 1.012, 0.151), (0.430, 1.044, 0.299)),
}


def published(snr: float) -> pd.DataFrame | None:
    """The paper's table for `snr`, with the RMSE columns of `score`; None if it has none."""
    if snr not in SNRS:
        return None
    return pd.DataFrame(
        [values[SNRS.index(snr)] for values in _RMSE.values()],
        pd.Index(list(_RMSE), name="method"),
        ["rmse_all", "rmse_high", "rmse_low"],
    )
