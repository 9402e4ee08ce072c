"""PyTorch and JAX behind one interface. A test that makes one is skipped if that is not installed."""

import os

import numpy as np
import pytest

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


class Torch:
    def __init__(self, backend):
        self.module, self.device = pytest.importorskip("torch"), "cuda" if backend == "gpu" else "cpu"
        self.vmap, self.jacobian = self.module.vmap, self.module.func.jacrev
        self.forward = self.module.func.jacfwd

    def array(self, values, dtype="f8"):
        return self.module.tensor(np.asarray(values, dtype), device=self.device)

    def numpy(self, array):
        return array.detach().cpu().numpy()

    def hessian(self, function):
        return self.module.func.hessian(function)

    def gradient(self, function, value, compiled=False):
        value = value.clone().requires_grad_()
        (self.module.compile(function, fullgraph=True) if compiled else function)(value).backward()
        return self.numpy(value.grad)

    def check(self, function, values):
        values = [self.array(value).requires_grad_() for value in values]
        assert self.module.autograd.gradcheck(function, values, atol=1e-7, rtol=1e-6, nondet_tol=1e-13)
        assert self.module.autograd.gradgradcheck(
            function, values, atol=1e-5, rtol=1e-5, nondet_tol=1e-11, fast_mode=True
        )


class Jax:
    def __init__(self, backend):
        self.jax = pytest.importorskip("jax")
        self.jax.config.update("jax_enable_x64", True)
        self.module, self.device = self.jax.numpy, self.jax.devices(backend)[0]
        self.vmap, self.numpy = self.jax.vmap, np.asarray
        self.forward = self.jax.jacfwd

    def array(self, values, dtype="f8"):
        return self.jax.device_put(np.asarray(values, dtype), self.device)

    def jacobian(self, function):
        return self.jax.jit(self.jax.jacrev(function))

    def hessian(self, function):
        return self.jax.jit(self.jax.hessian(function))

    def gradient(self, function, value, compiled=False):
        return np.asarray((self.jax.jit if compiled else lambda same: same)(self.jax.grad(function))(value))

    def check(self, function, values):
        from jax.test_util import check_grads

        check_grads(self.jax.jit(function), [self.array(value) for value in values], 2, eps=1e-6, atol=1e-5, rtol=1e-5)
