"""How a completion is steered by the text before it."""

import numpy as np
from irgraph.tools.suggest.completion import steered

LEVEL = np.zeros(10, np.float32)


def test_an_id_gains_with_the_length_of_the_match_before_it():
    assert steered(LEVEL, [1, 2, 7, 3, 2, 8, 1], [2]).tolist() == [0] * 7 + [6, 3, 0]


def test_the_models_own_loop_is_broken():
    assert steered(LEVEL, [9], [1, 2] * 4).tolist() == [0] * 10
    assert steered(LEVEL, [9], [1, 2] * 5).tolist() == [0, -30] + [0] * 8
