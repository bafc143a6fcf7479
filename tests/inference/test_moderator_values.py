"""The values of a numeric moderator at which conditional effects are reported."""

import numpy as np
from conftest import generate_table


def test_conditional_effects_use_the_values_of_the_moderator(dslr):
    table = generate_table().assign(dose=np.tile([10, 20, 40], 100))
    options = ["--features", "a,dose", "--interact", "a,dose", "--summary"]

    (effects,) = dslr.train(table, *options)["summary"]["within"].values()

    assert [row["term"] for row in effects] == [f"a where dose={dose}" for dose in (10, 20, 40)]
