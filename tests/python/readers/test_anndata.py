"""AnnData objects and .h5ad files."""

import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import flashsom
from flashsom import SOM, SOMClassifier, read
from flashsom.som_access import source_for
from flashsom.sources import sizes

anndata = pytest.importorskip("anndata")


@pytest.fixture(autouse=True)
def _strings_of_pandas_3():
    with anndata.settings.override(allow_write_nullable_strings=True):
        yield


def cells(form=np.asarray):
    rng = np.random.default_rng(0)
    X = (rng.gamma(1, 100, (120, 4)) * (rng.random((120, 4)) < 0.7)).astype(np.float32)
    obs = pd.DataFrame({"sample": pd.Categorical(["a", "b", "b"] * 40)}, [*map(str, range(120))])
    var = pd.DataFrame(index=["CD3", "CD4", "CD8", "CD19"])
    layers, obsm = {"root": form(np.sqrt(X))}, {"X_pca": rng.normal(size=(120, 3))}
    return anndata.AnnData(form(X), obs, var, layers=layers, obsm=obsm)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize(
    "options",
    [{}, {"layer": "root", "columns": ["CD8", "CD3"]}, {"obsm": "X_pca"}, {"cofactor": 5}],
)
def test_a_map_reads_later_cells_as_it_read_its_own(tmp_path, monkeypatch, form, options):
    adata, path = cells(form), tmp_path / "cells.h5ad"
    before = adata.copy()
    SOM((3, 3)).fit(read(adata, **options)).save(tmp_path / "m.som")
    som, plain = flashsom.load(tmp_path / "m.som"), cells()
    expected = som.predict(read(plain, **options))
    adata[:, ::-1].copy().write_h5ad(path)
    monkeypatch.setattr(sizes, "CHUNK_ROWS", 50)
    backed = anndata.read_h5ad(path, backed="r")
    for X in (adata, adata[:, ::-1], path, backed):
        assert_array_equal(som.predict(X), expected)
        assert som.hits(X, by="sample").sum(axis=1).tolist() == [40, 80]
    backed.file.close()
    assert_array_equal(adata.to_df(), before.to_df())


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_files_stay_on_disk_and_train_the_map_of_their_matrix(tmp_path, form):
    paths = [tmp_path / "a.h5ad", tmp_path / "b.h5ad"]
    adata = cells(form)
    adata[:70].copy().write_h5ad(paths[0])
    adata[70:, ::-1].copy().write_h5ad(paths[1])
    assert not flashsom.readers.open_rows(paths[0]).X.in_memory
    som = SOM((3, 3)).fit(paths)
    assert_allclose(som.weights_, SOM((3, 3)).fit(adata.X).weights_, rtol=1e-4)
    assert list(som.feature_names_in_) == list(adata.var_names)
    assert source_for(som, paths).file_starts == [0, 70]
    assert sparse.issparse(read(paths).X) == sparse.issparse(adata.X)


def test_a_classifier_takes_its_classes_from_obs():
    adata, som = cells(), SOM((4, 4), random_state=0)
    model = SOMClassifier(som).fit(adata, "sample")
    plain = SOMClassifier(som).fit(adata.X, adata.obs["sample"])
    assert_array_equal(model.predict(adata[:, ::-1]), plain.predict(adata.X))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_impute_fills_a_copy_in_its_own_units_and_order(form):
    som = SOM((3, 3)).fit(read(cells(), columns=["CD8", "CD4"], cofactor=5))
    adata = cells()
    adata.X[7, 2] = np.nan
    adata.X = form(adata.X)
    filled, expected = som.impute(adata).to_df(), adata.to_df().copy()
    assert np.isnan(expected.iloc[7, 2])
    expected.iloc[7, 2] = 5 * np.sinh(som.map_.flat_weights[som.predict(adata)[7], 0])
    assert_allclose(filled, expected, rtol=1e-5)


def test_what_is_absent_is_named(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match=r"no layer 'counts'\. It has root"):
        read(cells(), layer="counts")
    with pytest.raises(ValueError, match="no column 'CD19'"):
        SOM((2, 2)).fit(cells()).predict(cells()[:, :3])
    with pytest.raises(ValueError, match="layer='root'"):
        SOM((2, 2)).fit(read(cells(), layer="root")).predict(read(cells()))
    (tmp_path / "a.h5ad").write_bytes(b"not HDF5")
    with pytest.raises(ValueError, match="damaged"):
        read(tmp_path / "a.h5ad")
    monkeypatch.setitem(sys.modules, "anndata", None)
    with pytest.raises(ImportError, match="extra 'anndata'"):
        read(tmp_path / "a.h5ad")
