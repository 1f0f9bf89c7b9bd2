import numpy as np
import pytest


@pytest.fixture(scope="session")
def blur():
    """blur(true bins, observed bins, width in true bins) gives a Gaussian response."""

    def response(bins=20, observed=30, width=1.5):
        centres = (np.arange(observed) + 0.5)[:, None] * bins / observed
        matrix = np.exp(-0.5 * ((centres - np.arange(bins) - 0.5) / width) ** 2)
        return matrix / matrix.sum(axis=0)

    return response


@pytest.fixture(scope="session")
def spectrum():
    """20 bins: a falling spectrum with a bump."""
    x = np.linspace(0, 1, 20)
    return 5000 * (np.exp(-3 * x) + 0.3 * np.exp(-0.5 * ((x - 0.7) / 0.1) ** 2))
