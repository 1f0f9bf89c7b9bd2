import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, optimize

from lyaviz.unfolding import emd, run

BEND = np.diff(np.eye(20), 2, axis=0)


@pytest.mark.parametrize("n_df", [2, 3.5, 8, 14])
def test_the_strength_gives_n_df(blur, spectrum, n_df):
    counts = np.random.default_rng(0).poisson(blur() @ spectrum)
    result = run(blur(), counts, n_df)
    design = blur() * result.meta["reference"]
    hessian = design.T / (blur() @ result.estimate) @ design
    eigenvalues = linalg.eigh(BEND.T @ BEND, hessian + 1e-9 * np.eye(20), eigvals_only=True)
    by_blobel = np.sum(1 / (1 + result.meta["strength"] * eigenvalues.clip(min=0)))
    assert [by_blobel, result.n_df] == pytest.approx([n_df, n_df], rel=0.01)


def test_n_df_is_how_far_the_fit_follows_the_counts(blur, spectrum):
    counts = blur() @ spectrum

    def fitted(counts):
        return blur() @ run(blur(), counts, 9, tilt=False).estimate

    trace = sum(h @ (fitted(counts + h) - fitted(counts - h)) for h in np.eye(30)) / 2
    assert trace == pytest.approx(9, rel=0.01)


def test_it_finds_the_minimum_that_a_general_optimiser_finds(blur):
    truth = 200 * np.exp(-0.5 * ((np.arange(20) - 8) / 1.5) ** 2)
    counts = np.random.default_rng(0).poisson(blur() @ truth + 1)
    result = run(blur(), counts, 10, background=1)
    reference = np.array(result.meta["reference"])

    def objective(x):
        expected = blur() @ (reference * x) + 1
        penalty = result.meta["strength"] * np.sum((BEND @ x) ** 2)
        return 2 * np.sum(expected - counts * np.log(expected)) + penalty

    best = optimize.minimize(objective, np.ones(20), bounds=[(0, None)] * 20)
    assert objective(result.estimate / reference) <= best.fun + 1e-3
    assert (result.estimate == 0).any()


def test_a_steep_power_law_needs_no_freedom(blur):
    truth = 1e6 * 0.6 ** np.arange(20)
    assert run(blur(), blur() @ truth, 3).estimate == pytest.approx(truth, rel=1e-3)
    assert emd(run(blur(), blur() @ truth, 3, tilt=False).estimate, truth) > 0.1


@given(seed=st.integers(0, 10**6), n_df=st.floats(2, 12), events=st.floats(1, 6))
def test_no_bin_is_negative_and_n_df_is_met(blur, seed, n_df, events):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(blur() @ rng.dirichlet(np.full(20, 0.3)) * 10**events)
    result = run(blur(), counts, n_df)
    assert result.converged
    assert result.estimate.min() >= 0
    assert result.n_df == pytest.approx(n_df, rel=0.01)


@pytest.mark.parametrize(("n_df", "cause"), [(1, "at least 2"), (9, "at most 6"), (30, "at most")])
def test_an_impossible_n_df_is_refused(blur, spectrum, n_df, cause):
    with pytest.raises(ValueError, match=cause):
        run(blur(20, 6), blur(20, 6) @ spectrum, n_df)
