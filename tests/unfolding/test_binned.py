"""What IBU and RUN must both do."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lyaviz.unfolding import emd, ibu, run

both = pytest.mark.parametrize("method", [ibu, run])


@both
def test_defaults_converge_to_the_truth_and_a_wrong_response_does_not(method, blur, spectrum):
    counts = np.random.default_rng(0).poisson(blur(20, 20) @ spectrum)
    result = method(blur(20, 20), counts)
    assert result.converged
    assert emd(result.estimate, spectrum) < 0.05
    wrong = method(np.roll(blur(20, 20), 1, axis=0), counts, check_fit=False)
    assert emd(wrong.estimate, spectrum) > 0.3 and wrong.fit.p_value < 1e-6 < result.fit.p_value


@both
def test_error_bars_match_the_scatter(method, blur, spectrum):
    rng, response, background = np.random.default_rng(1), 0.7 * blur(), np.full(30, 200.0)
    results = [
        method(
            response,
            rng.poisson(response @ spectrum + background),
            8,
            background=rng.poisson(4 * background) / 4,
            background_variance=background / 4,
        )
        for _ in range(300)
    ]
    scatter = np.std([result.estimate for result in results], axis=0)
    assert np.mean([result.scatter for result in results], 0) == pytest.approx(scatter, rel=0.2)
    assert np.sqrt(results[0].covariance.diagonal()) == pytest.approx(results[0].errors)


@both
def test_errors_can_include_the_noise_of_the_response(method, blur, spectrum):
    rng, response = np.random.default_rng(2), blur()
    counts, results = response @ spectrum, []
    for _ in range(200):
        estimated = rng.multinomial(300, response.T).T / 300
        results.append(method(estimated, rng.poisson(counts), 8, simulated=300))
    scatter = np.std([result.estimate for result in results], axis=0)
    assert np.mean([result.scatter for result in results], 0) == pytest.approx(scatter, rel=0.25)
    assert np.median(method(response, counts, 8).scatter / scatter) < 0.6


@both
def test_half_the_efficiency_doubles_the_estimate(method, blur, spectrum):
    counts = blur() @ spectrum
    whole, half = method(blur(), counts), method(blur() / 2, counts)
    assert half.estimate == pytest.approx(2 * whole.estimate, rel=1e-6)
    assert half.errors == pytest.approx(2 * whole.errors, rel=1e-6)


@both
def test_background_is_taken_out(method, blur, spectrum):
    background = np.linspace(0, 3000, 30)
    result = method(blur(), blur() @ spectrum + background, background=background)
    assert emd(result.estimate, spectrum) < 0.06
    assert result.estimate.sum() == pytest.approx(spectrum.sum(), rel=0.01)


@both
def test_a_bin_that_is_never_observed_is_unconstrained(method, blur, spectrum):
    response = blur()
    response[:, 4] = 0
    result = method(response, response @ spectrum)
    assert result.unconstrained.nonzero()[0].tolist() == [4]
    assert np.isnan(result.estimate[4])
    assert result.errors[4] == result.covariance[4, 4] == np.inf
    assert np.delete(result.estimate, 4) == pytest.approx(np.delete(spectrum, 4), rel=0.25)
    assert "1 unconstrained" in repr(result)


@both
@pytest.mark.parametrize(
    ("response", "counts", "cause"),
    [
        ([[80, 10], [20, 90]], [5, 5], "raw counts"),
        ([[0.8, 0.2], [0.4, 0.6]], [5, 5], "transposed"),
        ([[0.5, 0.3, 0.2], [0.1, 0.3, 0.6]], [5, 5, 5], "transposed"),
        ([[1, 0], [0, 1], [0, 0]], [5, 5, 3], "observed bin 2 has 3 counts"),
        ([[1, 0], [0, 1]], [0, 0], "all counts are zero"),
        ([[1, 0], [0, 1]], [5, -1], "entry 1 is -1"),
        ([[1, 0], [0, 1]], [5, np.nan], "finite"),
        ([[1, 0], [0, 1]], np.ma.array([5, 5], mask=[0, 1]), "masked"),
        ([[1, -0.1], [0, 1]], [5, 5], "negative"),
        ([1, 0], [5, 5], "shape"),
    ],
)
def test_bad_input_names_its_cause(method, response, counts, cause):
    with pytest.raises(ValueError, match=cause):
        method(response, counts)


@both
def test_any_array_layout_gives_the_same_result(method, blur, spectrum):
    response, counts = blur(), np.round(blur() @ spectrum)
    expected = method(response, counts).estimate
    frozen = counts.astype(">i4")[::-1].copy()[::-1]
    frozen.flags.writeable = False
    for inputs in ((response.tolist(), counts.tolist()), (response.astype(">f8", "F"), frozen)):
        assert method(*inputs).estimate == pytest.approx(expected, rel=1e-9)


@both
@given(seed=st.integers(0, 10**6), bins=st.integers(1, 15), level=st.floats(-1, 6))
def test_sparse_problems_give_finite_results(method, seed, bins, level):
    rng = np.random.default_rng(seed)
    response = rng.dirichlet(np.full(rng.integers(1, 25), 0.3), bins).T * rng.uniform(0.1, 1, bins)
    truth = 10**level * rng.random(bins) * (rng.random(bins) < 0.6)
    counts = rng.poisson(response @ truth)
    counts[response.sum(axis=1).argmax()] += 1
    result = method(response, counts)
    assert result.converged or result.iterations == 2000
    assert (result.estimate >= 0).all()
    assert np.isfinite(result.covariance).all()
    assert np.linalg.eigvalsh(result.covariance).min() > -1e-8 * result.covariance.max()
