"""Register blocks at ragged edges, and panels whose arrays the nest itself changes."""

import pytest

from tests.python.plan.test_nests import PRODUCT, SQUARE, Program

TERMS = "for (int k = 0; k < n; k++)"
# The size leaves a block that is too low and one that is too narrow, in a second tile of terms.
PRODUCTS = {
    "both transposed": f"{SQUARE} {TERMS} c[i*n+j] += a[k*n+i] * b[j*n+k];",
    "floats, with scattered bytes for a factor": (
        "float *x = (float *)b, *y = (float *)c; unsigned char *w = (unsigned char *)a;"
        " for (int i = 0; i < n * n; i++) x[i] = y[i] = i % 13 / 7.f;"
        f" {SQUARE} {TERMS} y[i*n+j] += w[k*n+i] * x[k*n+j];"
    ),
    "a factor for each sum": f"{SQUARE} {TERMS} c[i*n+j] += a[i*n+j] * b[k*n+j];",
    "a triangle that reads its own columns": (
        "for (int i = 0; i < n; i++) for (int j = i; j < n; j++) { for (int k = 0; k < i; k++)"
        " c[i*n+j] -= c[k*n+i] * c[k*n+j]; c[i*n+j] /= 2 + c[i*n+i]; }"
    ),
    "a triangle that reads its own sums": (
        f"{SQUARE} for (int k = 0; k <= i; k++) c[i*n+j] += a[i*n+k] * c[k*n+j];"
    ),
}


@pytest.mark.parametrize("body", PRODUCTS.values(), ids=PRODUCTS)
def test_a_product_keeps_its_bits(shell, body):
    program = Program(shell, body)
    assert "register blocking" in program.transformations
    assert program.takes_new_order("331")
    program.check("331")


def test_the_spare_lanes_of_an_edge_raise_no_flag(shell):
    """Lanes filled with zeros would multiply one by infinity."""
    body = f"""for (int i = 0; i < n * n; i++) a[i] = b[i] = INFINITY;
    feclearexcept(FE_ALL_EXCEPT);
    {PRODUCT}
    return fetestexcept(FE_ALL_EXCEPT);"""
    program = Program(shell, body, before="#include <fenv.h>")
    assert program.takes_new_order("101")
    program.check("101")
