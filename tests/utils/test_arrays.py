import numpy as np
import pytest

from lib.utils.arrays import sample_by_size


@pytest.mark.parametrize("seed", range(5))
def test_sample_by_size_includes_the_largest_rows_and_estimates_the_total(seed):
    sizes = np.random.default_rng(seed + 1).lognormal(0, 4, 50_000)
    row_indices, inclusion_probabilities = sample_by_size(sizes, 1000)
    assert len(row_indices) == 1000
    assert set(np.argsort(sizes)[-100:]) <= set(row_indices)
    assert (sizes[row_indices] / inclusion_probabilities).sum() == pytest.approx(
        sizes.sum(), rel=0.01
    )
