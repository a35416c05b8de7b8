import numpy as np
import pytest

from fitline.linalg.block import TALL, Block, products_of_few_groups


@pytest.mark.parametrize("rows", [TALL - 1, TALL])
@pytest.mark.parametrize("width", [1, 8, 9])
@pytest.mark.parametrize("count", [0, 1, 2, 3])
def test_products_are_the_same_whichever_kernel_takes_them(rows, width, count):
    rng = np.random.default_rng(0)
    columns, recipes = rng.integers(-9, 9, (width, rows)).astype(float), rng.integers(-9, 9, (width, count))
    block, combined = Block.of(columns), recipes.T @ columns
    np.testing.assert_array_equal(block.gram(), columns @ columns.T)
    np.testing.assert_array_equal(block.combine(recipes.astype(float)), combined)
    np.testing.assert_array_equal(block.cross(combined), columns @ combined.T)


def test_a_group_without_rows_has_no_products():
    found = products_of_few_groups(np.array([[1.0, 2, 3]]), np.array([3, 1, 3], np.int8), 5)
    assert found.ravel().tolist() == [0, 4, 0, 10, 0]
