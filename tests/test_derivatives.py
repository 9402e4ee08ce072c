"""PyTorch and JAX arrays, and the derivatives. .ci/frameworks runs these with both installed."""

import functools
import os
import sys

import exact
import fermisolve
import numpy as np
import pytest
from columns import solve_columns
from frameworks import Jax, Torch
from support import ROOT, SMEARINGS, assert_same_bits, execute

RNG = np.random.default_rng(60)
METAL = RNG.random((2, 7)), RNG.uniform(0.5, 1.5, 7), np.array([2.6, 3.9]), np.array(0.1), np.array([0.21, 0.3])
OUTPUTS = ("mu", "energy", "entropy", "free_energy", "occupations")


def outputs(levels, weights, electrons, excess, kT, **options):
    result = fermisolve.solve(levels, electrons, weights=weights, excess=excess, kT=kT, occupations=True, **options)
    return tuple(getattr(result, name) for name in OUTPUTS)


@pytest.mark.parametrize(("smearing", "order"), SMEARINGS)
def test_metals_against_differences(frame, smearing, order):
    frame.check(functools.partial(outputs, smearing=smearing, order=order), METAL)


@pytest.mark.parametrize("smearing", ["fermi-dirac", "cold"])
def test_a_given_mu_against_differences(frame, smearing):
    def evaluated(levels, weights, electrons, mu, kT):
        got = fermisolve.evaluate(
            levels, mu, weights=weights, electrons=electrons, kT=kT, smearing=smearing, occupations=True
        )
        return tuple(getattr(got, name) for name in (*OUTPUTS, "electrons", "excess", "grand_potential"))

    frame.check(evaluated, METAL)


def test_a_ragged_sweep_against_differences(frame):
    def swept(first, second, temperature, excess):
        got = fermisolve.solve(
            [first, second], [1.3, 2], temperature=temperature[:, None, None] * 1e4, excess=excess[:, None]
        )
        return got.mu, got.free_energy, got.entropy

    frame.check(swept, (METAL[0][0], METAL[0][1, :4], METAL[4], np.array([-0.1, 0, 0.2])))


@pytest.mark.parametrize(
    ("smearing", "condition", "half_gap", "digits"),
    [
        ("fermi-dirac", "root", 1000, 440),
        ("fermi-dirac", "root", 300, 135),
        ("gaussian", "root", 18, 145),
        ("cold", "root", 0.5, 5),
        ("cold", "minimum", 2.8, 5),
        ("methfessel-paxton", "root", 3, 8),
        ("cold", "gaussian", 7, 25),
        ("methfessel-paxton", "gaussian", 17, 130),
    ],
)
def test_gaps_and_each_kind_of_answer_against_mpmath(frame, backend, smearing, condition, half_gap, digits):
    kT = 2.0**-8
    levels, weights = 1 + kT * np.array([-half_gap - 0.25, -half_gap, half_gap + 0.125, half_gap]), [1, 2, 0.5, 1.5]
    variables = (*levels, *weights, 3.0, kT)
    known = solve_columns(backend, ["mu", "condition"], levels, weights, smearing, electrons=3, kT=kT)
    assert ("root", "minimum", "gaussian")[known["condition"]] == condition

    def solved(v):
        *scalars, occupations = outputs(v[:4], v[4:8], v[8], 0.0, v[9], smearing=smearing)
        return frame.module.stack([*scalars, occupations[-1]])

    first = frame.numpy(frame.jacobian(solved)(frame.array(variables)))
    second = frame.numpy(frame.jacobian(frame.jacobian(solved))(frame.array(variables)))
    assert np.isfinite(first).all() and np.isfinite(second[:, :4, :4]).all()
    for along in [(v,) for v in range(10)] + [(1, 1), (1, 3), (2, 9), (9, 9), (3, 8), (8, 3), (5, 1)]:
        right = exactly(smearing, condition, float(known["mu"]), variables, along, digits)
        got = (first if len(along) == 1 else second)[(slice(None), *along)]
        bounded = np.abs(right) < (1e270 if len(along) == 1 else 1e90)
        floor = 1e-9 * (half_gap / kT) ** (len(along) - 1) * (half_gap / kT if 9 in along else 1)
        np.testing.assert_allclose(got[bounded], right[bounded], rtol=1e-7, atol=floor, err_msg=str(along))


exactly = functools.cache(exact.derivative)


@pytest.mark.parametrize("smearing", ["fermi-dirac", "gaussian", "cold"])
def test_a_band_edge_takes_half_and_an_electron_counts_once(frame, smearing):
    levels, weights = frame.array([-1.0, 0.0, 0.0, np.nan, 1.1, 2.0, 3.0]), frame.array([1.0, 1, 3, 0, 0, 2, 2])
    options = {"weights": weights, "kT": 1e-3, "smearing": smearing}
    got = frame.gradient(lambda e: fermisolve.solve(e, 5, **options).mu, levels)
    np.testing.assert_allclose(got, [0, 0.125, 0.375, 0, 0, 0.5, 0], atol=1e-6)
    if smearing != "cold":
        counted = frame.array([1.0, 1, 3, 2, 2])
        got = frame.gradient(
            lambda n: (
                fermisolve.solve(
                    frame.array([-1, 0, 0, 2, 3]), n, **options | {"weights": counted}, occupations=True
                ).occupations
                * counted
            ).sum(),
            frame.array(5),
        )
        assert got == pytest.approx(1, rel=1e-12)


@pytest.mark.parametrize("smearing", ["fermi-dirac", "methfessel-paxton"])
def test_compiled(frame, smearing):
    levels, weights, electrons, _, kT = map(frame.array, METAL)

    def loss(levels):
        got = fermisolve.solve(levels, electrons, weights=weights, kT=kT, smearing=smearing, properties=True)
        return (got.free_energy + got.mu**2).sum() + fermisolve.evaluate(levels, 0.4, temperature=900).electrons.sum()

    np.testing.assert_allclose(frame.gradient(loss, levels, True), frame.gradient(loss, levels), rtol=1e-12)


def test_compiled_first_and_for_any_shape(backend):
    """In a new process, so that the operator is registered while the call is traced."""
    script = f"""
import fermisolve, torch
def loss(levels, kT):
    swept = fermisolve.solve(levels, 2, kT=kT, weights=levels[0] * 0 + 2, excess=levels[:2, :1] / 4)
    return swept.mu.sum() + fermisolve.solve([levels[0], levels[1, :3]], 2, kT=0.1, smearing="cold").free_energy.sum()
compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
for shape, kT in ((2, 5), 0.1), ((3, 7), 0.2), ((4, 9), 0.3):
    levels = torch.rand(shape, dtype=torch.float64, device="{Torch(backend).device}", requires_grad=True)
    torch.testing.assert_close(*(torch.autograd.grad(own(levels, kT), levels) for own in (compiled, loss)))
print("same")
"""
    assert execute(sys.executable, "-c", script).stdout == "same\n"


@pytest.mark.parametrize("mapped", range(5))
def test_mapped(frame, mapped):
    values = [frame.array(value) for value in METAL]
    stack = frame.module.stack([values[mapped] * scale for scale in (1, 1.01, 0.97)])

    def solved(own):
        return outputs(*values[:mapped], own, *values[mapped + 1 :])

    def loss(own):
        return sum((value**2).sum() for value in solved(own))

    for got, *each in zip(frame.vmap(solved)(stack), *map(solved, stack), strict=True):
        np.testing.assert_allclose(frame.numpy(got), [frame.numpy(own) for own in each], rtol=1e-12)
    each = [frame.gradient(loss, own) for own in stack]
    np.testing.assert_allclose(frame.gradient(lambda own: frame.vmap(loss)(own).sum(), stack), each, rtol=1e-10)
    np.testing.assert_allclose(frame.numpy(frame.vmap(frame.jacobian(loss))(stack)), each, rtol=1e-10)


@pytest.mark.filterwarnings("ignore::fermisolve.FermisolveWarning")
def test_the_values_are_the_librarys_own(frame, backend):
    levels, axes = (
        RNG.random((3, 40, 5), dtype="f4"),
        {"kT": np.array([0.02, 0.1])[:, None, None], "excess": [[0.0], [0.5]]},
    )
    wanted = fermisolve.solve(levels, [20, 30, 900], **axes, backend=backend, properties=True)
    got = fermisolve.solve(
        frame.array(levels, "f4"),
        [20, 30, 900],
        **{name: frame.array(own) for name, own in axes.items()},
        backend=backend,
        properties=True,
    )
    assert type(got.mu) is type(frame.array(0)) and got.mu.device == frame.array(0).device
    for name in "mu", "status", "entropy", "n":
        assert_same_bits(frame.numpy(getattr(got, name)), getattr(wanted, name))
    with pytest.raises(fermisolve.RefusedError, match="bad_electrons"):
        fermisolve.solve(frame.array(levels), 900, kT=0.1, check=True)


def test_inside_jaxs_control_flow(backend):
    frame = Jax(backend)
    jax, levels = frame.jax, frame.array(METAL[0])

    def mu(own):
        return fermisolve.solve(own, 3, kT=0.1).mu

    assert frame.gradient(jax.checkpoint(mu), levels[0]).sum() == pytest.approx(1)
    chosen = jax.vmap(lambda own: jax.lax.cond(own[0] > -1, mu, lambda _: 0.0, own))(levels)
    np.testing.assert_allclose(chosen, fermisolve.solve(METAL[0], 3, kT=0.1).mu, rtol=1e-12)
    if backend == "cpu":
        with pytest.warns(fermisolve.FermisolveWarning, match="bad_electrons"):
            jax.jit(mu)(levels[0, :2]).block_until_ready()


def test_single_precision(frame):
    def free_energy(levels):
        return fermisolve.solve(levels, 3, kT=0.1).free_energy.sum()

    right = frame.gradient(free_energy, frame.array(METAL[0]))
    np.testing.assert_allclose(frame.gradient(free_energy, frame.array(METAL[0], "f4")), right, rtol=1e-5)
    if isinstance(frame, Jax):
        with frame.jax.enable_x64(False):
            np.testing.assert_allclose(frame.gradient(free_energy, frame.array(METAL[0], "f4"), True), right, rtol=1e-5)
            gap = frame.gradient(lambda e: fermisolve.solve(e, 1, kT=1e-3).mu, frame.array([0, 2], "f4"))
        np.testing.assert_allclose(gap, [0.5, 0.5], rtol=1e-3)


def test_what_has_no_derivative_raises(frame):
    levels, mesh = frame.array(np.sort(RNG.random((1, 2, 2, 2, 2)))), fermisolve.Mesh(np.eye(3))
    for name, options, cause in (
        ("mu", {"kT": 0}, "kT = 0"),
        ("energy", {"kT": frame.array(0)}, "kT = 0"),
        ("energy", {"mesh": mesh, "smearing": "tetrahedra"}, "tetrahedron"),
        ("heat_capacity", {"kT": 0.1, "properties": True}, "heat_capacity has no derivative"),
    ):

        def loss(levels, name=name, options=options):
            return getattr(fermisolve.solve(levels, 1.5, **options), name).sum()

        assert np.isfinite(frame.numpy(loss(levels)))
        with pytest.raises(Exception, match=cause):
            frame.gradient(loss, levels)
    table = {"name": ["a"], "charge": [1], "energy": [1], "sites": [1]}
    with pytest.raises(ValueError, match="no derivatives"):
        fermisolve.solve_defects(levels, 8, table, volume=1, temperature=300)


@pytest.mark.parametrize("smearing", ["fermi-dirac", "gaussian"])
def test_the_properties_against_differences(frame, smearing):
    def properties(levels, weights, electrons, excess, kT):
        got = fermisolve.solve(
            levels, electrons, weights=weights, excess=excess, kT=kT, smearing=smearing, properties=True
        )
        return got.n, got.p, got.dn_dmu

    frame.check(properties, METAL)


def test_the_gap_and_the_energy_at_zero_kT(frame):
    levels = frame.array([0.3, -1.0, 2.0, 1.1, 1.1])

    def cold(name):
        return frame.gradient(
            lambda e: getattr(fermisolve.solve(e, 4, weights=2, kT=0.0, properties=True), name), levels
        )

    np.testing.assert_allclose(cold("gap"), [-1, 0, 0, 0.5, 0.5])
    np.testing.assert_allclose(cold("energy"), [2, 2, 0, 0, 0])


def test_forward_mode_gives_the_hessian(frame):
    def solved(levels):
        return fermisolve.solve(levels, 3, kT=0.1, occupations=True, properties=True)

    plain = solved(METAL[0][0])
    share = plain.occupations * (1 - plain.occupations) / (0.1 * plain.dn_dmu)
    right = -plain.dn_dmu * (np.diag(share) - np.outer(share, share))
    for twice in frame.hessian, lambda function: frame.forward(frame.forward(function)):
        hessian = twice(lambda levels: solved(levels).free_energy)(frame.array(METAL[0][0]))
        np.testing.assert_allclose(frame.numpy(hessian), right, atol=1e-12)


@pytest.mark.parametrize("smearing", ["fermi-dirac", "gaussian"])
@pytest.mark.parametrize("kind", ["metal", "gap", "ragged", "float32", "long"])
def test_the_gradient_kernel_follows_the_rules(backend, smearing, kind):
    """A gradient that keeps its graph is made by the rules, and a plain one by the kernel."""
    frame, rng = Torch(backend), np.random.default_rng(61)
    torch, length = frame.module, 5001 if kind == "long" else 37
    gap = {"fermi-dirac": 90, "gaussian": 3}[smearing] if kind == "gap" else 0  # where the tails underflow
    values = np.sort(rng.random((40, length))) + (np.arange(length) >= 10) * gap
    levels = frame.array(values, "f4" if kind == "float32" else "f8").requires_grad_()
    electrons, kT = frame.array(np.full(40, 20)).requires_grad_(), frame.array(0.05).requires_grad_()
    options = {"weights": 2, "kT": kT, "smearing": smearing, "occupations": True}
    if kind == "ragged":
        got = fermisolve.solve(levels.flatten(), electrons, offsets=[0, *range(20, 39 * 37, 37), 40 * 37], **options)
    else:
        got = fermisolve.solve(levels, electrons, **options)
    for name in OUTPUTS:
        result = getattr(got, name)
        variables = (levels, kT) if (kind, name) == ("gap", "mu") else (levels, electrons, kT)
        arguments = result, variables, frame.array(rng.normal(size=result.shape))
        by_rules = torch.autograd.grad(*arguments, create_graph=True)
        by_kernel = torch.autograd.grad(*arguments, retain_graph=True)
        torch.testing.assert_close(by_kernel, by_rules, rtol=1e-5 if kind == "float32" else 1e-9, atol=1e-9)


def test_an_exported_model_keeps_its_forces(backend, tmp_path):
    frame = Torch(backend)
    torch, levels = frame.module, frame.array(METAL[0])

    class Model(torch.nn.Module):
        def forward(self, levels):
            return fermisolve.solve(levels, 3, kT=0.1).free_energy.sum() + (levels**2).sum()

    torch.export.save(torch.export.export(Model(), (levels,)), tmp_path / "model.pt2")
    right = fermisolve.solve(METAL[0], 3, kT=0.1, occupations=True).occupations + 2 * METAL[0]
    np.testing.assert_allclose(frame.gradient(torch.export.load(tmp_path / "model.pt2").module(), levels), right)


def test_cuda_graphs_see_new_levels(gpu):
    frame = Torch(gpu)
    compiled = frame.module.compile(
        lambda levels: fermisolve.solve(2 * levels, 3, kT=0.1).free_energy.sum(), mode="reduce-overhead"
    )
    for values in np.random.default_rng(62).random((4, 2, 7)):
        right = 2 * fermisolve.solve(2 * values, 3, kT=0.1, occupations=True).occupations
        np.testing.assert_allclose(frame.gradient(compiled, frame.array(values)), right, rtol=1e-10)


def test_a_sharded_loss_is_counted_once():
    """In a new process, since the number of devices is set before JAX starts."""
    pytest.importorskip("jax")
    script = """
import fermisolve, jax, numpy as np
from jax.sharding import PartitionSpec
jax.config.update("jax_num_cpu_devices", 2)
jax.config.update("jax_enable_x64", True)
def loss(levels, kT):
    return fermisolve.solve(levels, 3, kT=kT).free_energy.sum()
sharded = jax.shard_map(
    lambda levels, kT: jax.lax.psum(loss(levels, kT), "batch"),
    mesh=jax.sharding.Mesh(np.array(jax.devices("cpu")), ("batch",)),
    in_specs=(PartitionSpec("batch"), PartitionSpec()),
    out_specs=PartitionSpec(),
)
values = np.random.default_rng(63).random((4, 7)), 0.1
for got, right in zip(*(jax.jit(jax.grad(own, (0, 1)))(*values) for own in (sharded, loss))):
    np.testing.assert_allclose(got, right, rtol=1e-12)
print("same")
"""
    assert execute(sys.executable, "-c", script, env=os.environ | {"JAX_PLATFORMS": "cpu"}).stdout == "same\n"


def test_cpu_tensors_leave_the_gpu_alone(gpu):
    """Only a machine with a GPU can tell, by the last bits."""
    torch, levels = Torch("cpu").module, np.random.default_rng(64).random((50, 500))
    right = fermisolve.solve(levels, 200.3, kT=0.01, backend="cpu").entropy
    for kT in 0.01, torch.full((50,), 0.01, dtype=torch.float64):
        assert_same_bits(fermisolve.solve(torch.tensor(levels), 200.3, kT=kT).entropy.numpy(), right)


def test_an_old_jax_is_named(monkeypatch):
    frame = Jax("cpu")
    monkeypatch.setattr(frame.jax, "__version_info__", (0, 4, 30))
    monkeypatch.setattr(frame.jax, "__version__", "0.4.30")
    with pytest.raises(ImportError, match="JAX 0.9 or later, and this is 0.4.30"):
        fermisolve.solve(frame.array(METAL[0]), 3, kT=0.1)


def test_the_fitting_example():
    pytest.importorskip("torch")
    done = execute(sys.executable, ROOT / "bindings" / "examples" / "fit_tight_binding.py")
    assert done.stdout == "hoppings: 1.000000, -0.200000\n"
