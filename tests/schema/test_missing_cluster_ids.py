"""Rows with a missing cluster ID are independent of each other."""

import numpy as np
import pytest
from conftest import read_csv_table, write_csv

from lib.schema.clusters import cluster_by_column


@pytest.mark.parametrize(("first_id", "second_id"), [("p", "q"), (17, 4)])
def test_cluster_by_column_assigns_each_missing_id_a_singleton_cluster(
    tmp_path, first_id, second_id
):
    content = f"g,y / {first_id},0 / ,1 / {second_id},0 / ,0 / {first_id},1 / ,1 / {second_id},1"
    clusters = cluster_by_column(read_csv_table(write_csv(content, tmp_path / "data.csv")), "g")
    np.testing.assert_array_equal(clusters.cluster_ids, [0, 1, 2, 3, 0, 4, 2])
    assert clusters.cluster_count == 5
