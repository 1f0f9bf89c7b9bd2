import numpy as np
import pytest

from lyaviz import io, physics
from lyaviz.mocks.quasar import simulate_quasar


def test_a_seed_gives_one_quasar_at_the_asked_snr():
    quasar = simulate_quasar(3.0, 12, seed=4, log_column=None)
    np.testing.assert_array_equal(quasar.raw.flux, simulate_quasar(3.0, 12, 4, None).raw.flux)
    spectra = io.prepare(quasar.raw, continuum=quasar.continuum).spectra
    assert spectra.snr[0] == pytest.approx(12, rel=0.02)
    good = ~spectra.mask
    assert spectra.flux[good].mean() == pytest.approx(physics.mean_flux(spectra.z.mean()), abs=0.12)
    assert np.corrcoef(np.exp(-quasar.truth(spectra, 1))[good], spectra.flux[good])[0, 1] > 0.7


def test_the_damped_absorber_has_the_width_of_its_column_density():
    quasar = simulate_quasar(3.0, log_column=21)
    rest_width = np.trapezoid(1 - quasar.damped, np.log(quasar.raw.wavelength)) * physics.LYA
    assert rest_width == pytest.approx(7.3 * 10**0.5, rel=0.05)


def test_an_unserved_redshift_is_refused():
    with pytest.raises(ValueError, match="z_qso must lie between"):
        simulate_quasar(1.5)
