from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.io import FortranFile

import lyaviz
from lyaviz import io, physics
from tests import spectrum_files as files

TAU = np.random.default_rng(0).lognormal(size=(9, 32)).astype("f4")


def fortran(path, order="<", tau=TAU):
    with FortranFile(path, "w", f"{order}u4") as file:
        for value, kind in ((9, "i"), (32, "i"), (3, "f"), (3200, "f"), (25_000, "f")):
            file.write_record(np.array([value], f"{order}{kind}4"))
        for row in tau:
            file.write_record(row.astype(f"{order}f4"))
    return path


def sherwood(folder):
    header = np.array([3.0, 0.3, 0.7, 0.05, 0.7, 40_000, 0.76]).tobytes()
    (folder / "los32_n9_z3.000.dat").write_bytes(header + np.int32([32, 9]).tobytes() + bytes(99))
    TAU.astype(float).tofile(folder / "tauH1_v32_n9_z3.000.dat")
    return folder / "tauH1_v32_n9_z3.000.dat"


@pytest.mark.parametrize("order", "<>")
def test_deep_forest_file_replaces_faulty_values(tmp_path, order):
    tau = TAU.copy()
    tau[0, 0] = 1e9
    lines = lyaviz.read_sightlines(fortran(tmp_path / "taured.dat", order, tau))
    assert (lines.pixel_kms, lines.z, lines.box_mpc_h, lines.grid) == (100, 3, 25, (3, 3))
    assert lines.tau[0, 0] == TAU.ravel()[1:].max()
    np.testing.assert_array_equal(lines.tau[1:], TAU[1:])


def test_nyx(tmp_path):
    box = files.table({"z": [4.5], "Ng": [32], "Lbox": [100.0], "VSIDE": [12_800.0]})
    path = files.write(tmp_path / "skewers.fits", box, files.table({"TAU": TAU.astype(float)}))
    lines = lyaviz.read_sightlines({"up.fits": path.read_bytes()})
    assert (lines.pixel_kms, lines.z, lines.box_mpc_h) == (400, 4.5, 100)
    assert io.holds_sightlines(path) and not io.holds_sightlines(files.sdss(tmp_path / "s.fits"))
    with pytest.raises(ValueError, match="read_sightlines"):
        lyaviz.read_spectra(path)


@pytest.mark.parametrize("extra", [{}, {"Hz": 70 * np.sqrt(0.3 * 64 + 0.7)}, {"box": 25.0}])
def test_fake_spectra(tmp_path, extra):
    with h5py.File(tmp_path / "spectra.hdf5", "w") as file:
        file["tau/H/1/1215"], file["temperature/H/1"] = TAU, TAU * 1e4
        file["colden/H/-1"] = TAU * 1e17
        facts = {"redshift": 3, "hubble": 0.7, "box": 25_000, "omegam": 0.3, "omegal": 0.7}
        file.create_group("Header").attrs.update(facts | extra)
    lines = lyaviz.read_sightlines(tmp_path / "spectra.hdf5")
    assert lines.pixel_kms == pytest.approx(25 / 0.7 * 70 * np.sqrt(0.3 * 64 + 0.7) / 4 / 32)
    np.testing.assert_array_equal(lines.tau, TAU)
    np.testing.assert_allclose(lines.fields["density"], TAU / TAU.mean(), rtol=1e-5)
    np.testing.assert_allclose(lines.fields["temperature"], TAU * 1e4, rtol=1e-5)


def test_a_box_that_fits_no_unit_is_asked_about(tmp_path):
    with h5py.File(tmp_path / "spectra.hdf5", "w") as file:
        file["tau/H/1/1215"] = TAU
        file.create_group("Header").attrs.update(redshift=3, hubble=0.7, box=7.7e25, Hz=310)
    with pytest.raises(ValueError, match="does not say its pixel_kms"):
        lyaviz.read_sightlines(tmp_path / "spectra.hdf5")
    assert lyaviz.read_sightlines(tmp_path / "spectra.hdf5", pixel_kms=9).pixel_kms == 9


def test_density_and_temperature_are_kept(tmp_path):
    box = files.table({"z": [4.5], "Lbox": [100.0], "VSIDE": [12_800.0]})
    skewers = files.table({"TAU": TAU, "ODEN": 2 * TAU, "T": 3 * TAU})
    cube = TAU.reshape(3, 3, -1)
    np.savez(tmp_path / "a.npz", tau=cube, density=2 * cube, Temperature=3 * cube, z=3, pixel_kms=9)
    depths, los = sherwood(tmp_path), tmp_path / "los32_n9_z3.000.dat"
    gas = np.float64([2 * TAU, 0 * TAU, 3 * TAU, 0 * TAU]).tobytes()
    los.write_bytes(los.read_bytes()[:64] + bytes(28 * 9 + 16 * 32) + gas)
    for path in files.write(tmp_path / "nyx.fits", box, skewers), tmp_path / "a.npz", depths:
        fields = lyaviz.read_sightlines(path).fields
        assert fields["density"].mean() == pytest.approx(2 * TAU.mean())
        assert np.corrcoef(fields["temperature"].ravel(), TAU.ravel())[0, 1] > 0.6
    lump = np.tile(1.0 + 50 * (np.arange(32) == 10), (9, 1))
    moving = files.table({"TAU": TAU, "ODEN": lump, "VEL_Z": 0 * lump + 3 * 400})
    density = lyaviz.read_sightlines(files.write(tmp_path / "b.fits", box, moving)).fields[
        "density"
    ]
    assert (density.argmax(axis=1) == 13).all()


def test_sherwood_from_either_file(tmp_path):
    for path in (sherwood(tmp_path), tmp_path / "los32_n9_z3.000.dat"):
        lines = lyaviz.read_sightlines(path)
        np.testing.assert_array_equal(lines.tau, TAU)
        assert lines.pixel_kms == pytest.approx(40 * 100 * np.sqrt(0.3 * 64 + 0.7) / 4 / 32)
    path.unlink()
    with pytest.raises(ValueError, match="header is in a file los"):
        lyaviz.read_sightlines(tmp_path / "tauH1_v32_n9_z3.000.dat")


def test_bare_array_needs_its_scale_and_can_be_rebinned_and_rescaled(tmp_path):
    np.save(tmp_path / "tau.npy", TAU.reshape(3, 3, 32))
    with pytest.raises(ValueError, match=r"tau\.npy: .*pixel_kms or z"):
        lyaviz.read_sightlines(tmp_path / "tau.npy")
    lines = lyaviz.read_sightlines(tmp_path / "tau.npy", pixel_kms=10, z=3, pixels=8)
    assert (lines.shape, lines.pixel_kms, lines.grid) == ((9, 8), 40, (3, 3))
    lines = lyaviz.read_sightlines(tmp_path / "tau.npy", pixel_kms=10, z=3, mean_flux="observed")
    assert np.exp(-lines.tau).mean() == pytest.approx(physics.mean_flux(3), rel=1e-3)


def test_round_trip_never_overwrites(tmp_path):
    lines = lyaviz.Sightlines(TAU, 50, 2.5, (3, 3), 17)
    lyaviz.write_sightlines(lines, tmp_path / "a.npz")
    back = lyaviz.read_sightlines(tmp_path / "a.npz")
    assert (back.pixel_kms, back.z, back.grid, back.box_mpc_h) == (50, 2.5, (3, 3), 17)
    np.testing.assert_array_equal(back.tau, TAU)
    with pytest.raises(ValueError, match="already exists"):
        lyaviz.write_sightlines(lines, tmp_path / "a.npz")


def test_saved_versions_open_and_a_later_one_is_refused(tmp_path):
    lines = lyaviz.read_sightlines(Path(__file__).parents[1] / "saved" / "sightlines-v1.npz")
    assert (lines.shape, lines.grid, lines.z) == ((4, 32), (2, 2), 3)
    later = lyaviz.read_sightlines(Path(__file__).parents[1] / "saved" / "sightlines-v2.npz")
    np.testing.assert_allclose(later.fields["density"], lines.tau**0.5)
    np.savez(tmp_path / "new.npz", tau=TAU, format_version=3)
    with pytest.raises(ValueError, match="newer lyaviz"):
        lyaviz.read_sightlines(tmp_path / "new.npz")


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "tau.npy", np.array([{}], object))
    with pytest.raises(ValueError, match="allow_pickle=False"):
        lyaviz.read_sightlines(tmp_path / "tau.npy", pixel_kms=1, z=3)


def test_truncated_files_are_named(tmp_path):
    np.savez(tmp_path / "a.npz", tau=TAU, z=3, pixel_kms=9)
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file["tau/H/1/1215"] = TAU
    for path in (fortran(tmp_path / "a.dat"), sherwood(tmp_path), *tmp_path.glob("a.[nh]*")):
        path.write_bytes(path.read_bytes()[:-200])
        with pytest.raises(ValueError, match=f"{path.name}: truncated"):
            lyaviz.read_sightlines(path)


def test_real_nyx_skewers(real_data):
    lines = lyaviz.read_sightlines(real_data / "hydro" / "rand_skewers_z45_ovt_tau.fits")
    assert lines.shape == (10, 4096)
    assert np.exp(-lines.tau).mean() == pytest.approx(0.014, abs=0.002)
