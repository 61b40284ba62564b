import pytest


def missed(*values):
    """The right answer, which the packaged model does not give. The test fails once it does."""
    return pytest.param(*values, marks=pytest.mark.xfail(strict=True, reason="a weakness in the model card"))
