"""How a model is doing on held-out sentences, and whether its posterior has collapsed."""

from collections import defaultdict

import torch

from text_pipeline._core.collapse import has_collapsed
from text_pipeline._models.lstm.batch import make_batch
from text_pipeline._models.lstm.beam import beam_search
from text_pipeline._models.lstm.corpus import Split
from text_pipeline._models.lstm.network import TextMatte
from theory_checks._common.log import say

_BATCH = 256
_ACTIVE_VARIANCE = 0.01  # of a posterior mean across sentences (Burda et al., 2016)
_MIN_NATS = 0.1
_TRIAL_SENTENCES = 64


@torch.no_grad()
def validate(network: TextMatte, split: Split) -> dict[str, float]:
    """Nats a sentence, and active units. `gain` is what the decoder loses under another's z."""
    network.eval()
    network.reseed([0])
    sums: dict[str, float] = defaultdict(float)
    device, count = network.device, len(split.u)
    batches = [
        (make_batch(split.sentences.matrix(rows), device), torch.tensor(split.u[rows]).to(device))
        for rows in split.sentences.batches(_BATCH)
    ]
    blocks = [network.encode(batch) for batch, _ in batches]
    for (batch, u), (c, s) in zip(batches, blocks, strict=True):
        terms = network.losses(batch, u[None], jacobian_scale=0)
        z = network.decoder_input(c, s)
        own, other = (network.decoder.negative_log_likelihood(v, batch) for v in (z, z.roll(1, 1)))
        terms["gain"] = (other - own).mean()
        for name in ("reconstruction", "kl_content", "kl_style", "gain"):
            sums[name] += terms[name].item() * len(u) / count
    network.train()
    content, style = (
        int((torch.cat(means, dim=1).var(dim=1, correction=0) > _ACTIVE_VARIANCE).sum())
        for means in zip(*blocks, strict=True)
    )
    return {**sums, "active_content": content, "active_style": style}


@torch.no_grad()
def loses_content(network: TextMatte, split: Split) -> bool:
    """Whether sentences come out alike when all are given one style, as transfer gives them.

    A decoder that reads all it needs from s passes every other check.
    """
    network.eval()
    rows = max(split.sentences.batches(_TRIAL_SENTENCES), key=len)
    sources = split.sentences.matrix(rows)
    u = torch.tensor(split.u[rows]).to(network.device)[None]
    c, s = network.encode(make_batch(sources, network.device))
    z = network.intervene(c, u, network.exogenous_style(c, s, u).mean(dim=1, keepdim=True))
    outputs = beam_search(network.decoder, z[0], 1, network.text_settings.max_length)
    return has_collapsed(list(map(tuple, sources.tolist())), list(map(tuple, outputs)))


def report_validation(entry: dict[str, float]) -> None:
    say(
        "step {step:,}, validation: reconstruction {reconstruction:.1f}; content: KL "
        "{kl_content:.1f}, {active_content} active; style: KL {kl_style:.1f}, {active_style} "
        "active".format(**entry)
    )
    for sign in collapse_warnings(entry):
        say(f"  so far, {sign}")


def ignores_z(check: dict[str, float]) -> bool:
    return check["gain"] < _MIN_NATS


def collapse_warnings(check: dict[str, float]) -> list[str]:
    warnings = [
        f"posterior collapse: {block} carries nothing about the sentence; try a lower beta-{block}"
        for block in ("content", "style")
        if not check[f"active_{block}"] or check[f"kl_{block}"] < _MIN_NATS
    ]
    if ignores_z(check):
        warnings.append("posterior collapse: the decoder ignores z; try more steps or lower betas")
    return warnings
