"""These tests run under `aclguard run --mock --stub-kernels`, from tools/layer/tests/run/python.rs."""

from __future__ import annotations

from typing import Iterator

import pytest

import acl


@pytest.fixture(scope="session", autouse=True)
def device() -> Iterator[None]:
    assert (acl.init(), acl.rt.set_device(0)) == (0, 0)
    yield
    assert (acl.rt.reset_device(0), acl.finalize()) == (0, 0)


@pytest.fixture
def stream() -> Iterator[int]:
    handle, result = acl.rt.create_stream()
    assert result == 0
    yield handle
    assert (acl.rt.synchronize_stream(handle), acl.rt.destroy_stream(handle)) == (0, 0)


@pytest.fixture
def memory() -> Iterator[int]:
    """64 bytes on the device."""
    address, result = acl.rt.malloc(64, 0)
    assert result == 0
    yield address
    assert (acl.rt.synchronize_device(), acl.rt.free(address)) == (0, 0)
