from dataclasses import replace

import numpy as np
import pytest
import torch

from generators import Generator, GeneratorSettings
from identify.estimators import ESTIMATORS, TrainingSettings
from identify.estimators._ica import put_style_last
from identify.estimators._models import Shape, build_model
from identify.estimators._refinement import style_last
from identify.estimators._stacked_fit import Problem, fit_stack, train_model
from identify.fit import fit
from identify.matte import Stack
from identify.score import score_latents

SHAPE = Shape(observed_dim=10, content_dim=2, style_dim=1, domains=2)
BRIEF = TrainingSettings(steps=20, refine_steps=10, starts=2, restarts=2)
CPU = torch.device("cpu")


def problem(seed):
    rng = np.random.default_rng(seed)
    x = np.tanh(rng.normal(size=(300, 3)) @ rng.normal(size=(3, 10)))
    return Problem(x, rng.integers(2, size=300), seed)


def latents(name, problems, index, device=CPU, training=BRIEF):
    model = fit_stack(name, problems, SHAPE, training, device)[index]
    return np.hstack(list(vars(model.encode(problems[index].x, problems[index].u)).values()))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_run_does_not_depend_on_its_stack_mates(name):
    broken = replace(problem(2), x=np.full((300, 10), np.nan))
    alone = latents(name, [problem(0)], 0)
    assert np.isfinite(alone).all()
    np.testing.assert_array_equal(latents(name, [problem(0), problem(1)], 0), alone)
    np.testing.assert_array_equal(latents(name, [problem(3), broken, problem(0)], 2), alone)


def test_every_estimator_and_seed_gives_its_own_result():
    results = [latents(name, [problem(0)], 0) for name in ESTIMATORS]
    results.append(latents("vae", [replace(problem(0), seed=1)], 0))
    assert len({result.tobytes() for result in results}) == len(results)


@pytest.mark.parametrize("name", ["beta-vae", "matte", "matte-refined", "ivae"])
def test_training_stays_on_its_device(name):
    x, u = torch.empty(2, 300, 10, device="meta"), torch.zeros(2, 300, device="meta").long()
    training = TrainingSettings(steps=2, refine_steps=1, starts=1, restarts=1)
    model = train_model(name, x, u, [0, 1], SHAPE, training)
    assert all(tensor.is_meta for tensor in model.state_dict().values())


@pytest.mark.gpu
@pytest.mark.parametrize("name", ESTIMATORS)
def test_cuda_agrees_with_cpu(name):
    training = TrainingSettings(steps=5, refine_steps=3, starts=1, restarts=1, learning_rate=1e-3)
    on_cpu, on_cuda = (
        latents(name, [problem(0), problem(1)], 1, torch.device(device), training)
        for device in ("cpu", "cuda")
    )
    np.testing.assert_allclose(on_cuda, on_cpu, atol=0.05)


def test_eq_4_breaks_a_tie_in_eq_3():
    """Counterexample X1, with the style column first."""
    columns = torch.tensor([[[0, 0, 0, 1, 1], [1, 1, 0, 0, 0], [1, 0, 1, 0, 0]]]) / 2
    assert style_last(columns, style_dim=1).tolist() == [[1, 2, 0]]


def test_refinement_recovers_what_a_vae_entangles():
    generator = Generator(GeneratorSettings(content_dim=2, style_dim=1, observed_dim=16), seed=100)
    data, test = generator.sample(5000), generator.sample(1500, stream=1)
    training = TrainingSettings(steps=1200, refine_steps=300, starts=2)
    scores = {}
    for name in ("vae", "matte-refined"):
        result = fit(data.x, data.u, content_dim=2, style_dim=1, estimator=name, training=training)
        found = result.model.encode(test.x, test.u)
        scores[name] = score_latents(test.c, test.s, found.c, found.s)
    assert scores["vae"]["r2_style"] < 0.8
    assert min(scores["matte-refined"]["r2_content"], scores["matte-refined"]["r2_style"]) > 0.95
    assert abs(np.corrcoef(found.s_exogenous[:, 0], test.s_exogenous[:, 0])[0, 1]) > 0.95


def test_fastica_calls_its_sparsest_source_style():
    rng = np.random.default_rng(0)
    z, mixing = rng.laplace(size=(4000, 3)), rng.normal(size=(3, 10))
    mixing[0, 2:] = 0
    x, u = z @ mixing, np.zeros(4000, dtype=int)
    for model in fit_stack("fastica", [Problem(x, u, s) for s in range(4)], SHAPE, BRIEF, CPU):
        found = model.encode(x, u)
        assert abs(np.corrcoef(found.s[:, 0], z[:, 0])[0, 1]) > 0.99
        np.testing.assert_allclose(model.decode(found.c, found.s), x, atol=1e-3)


@torch.no_grad()
def test_ivae_has_a_gaussian_for_each_domain_which_the_split_keeps():
    torch.manual_seed(0)
    model = build_model("ivae", SHAPE, BRIEF, Stack([0]))
    prior, x, u = model.prior, torch.randn(1, 50, 10), torch.randint(2, (1, 50))
    for parameter in prior.parameters():
        parameter.normal_()
    model.decoder.network.hidden[0].weight[0, 0] = model.decoder.network.skip[0, 0, 1:] = 0
    c, s = model.encode(x)
    gaussian = torch.distributions.Normal(prior.mean[0, u], prior.log_std[0, u].exp())
    density = gaussian.log_prob(torch.cat([c, s], dim=2)).sum(dim=2)
    decoded = model.decoder(model.decoder_input(c, s))

    put_style_last(model.encoder, model.decoder, prior, x, style_dim=1)
    new_c, new_s = model.encode(x)
    torch.testing.assert_close(new_s, c[..., :1])
    torch.testing.assert_close(sum(prior.log_density(new_c, new_s, u)), density)
    z = model.intervene(new_c, u, model.exogenous_style(new_c, new_s, u))
    torch.testing.assert_close(model.decoder(z), decoded)
