"""How a model is doing on held-out sentences, and whether its posterior has collapsed."""

from collections import defaultdict

import torch

from text_pipeline._models.lstm.batch import make_batch
from text_pipeline._models.lstm.corpus import Split
from text_pipeline._models.lstm.network import TextMatte

_BATCH = 256
_ACTIVE_VARIANCE = 0.01  # of a posterior mean across sentences (Burda et al., 2016)
_MIN_NATS = 0.1


@torch.no_grad()
def validate(network: TextMatte, split: Split) -> dict[str, float]:
    """Nats a sentence, and active units. `gain` is what the decoder loses under another's z."""
    network.eval()
    network.restart_noise(0)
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


def describe(check: dict[str, float]) -> str:
    return (
        "reconstruction {reconstruction:.1f}; content: KL {kl_content:.1f}, {active_content} "
        "active; style: KL {kl_style:.1f}, {active_style} active".format(**check)
    )


def collapse_warnings(check: dict[str, float]) -> list[str]:
    warnings = [
        f"posterior collapse: {block} carries nothing about the sentence; try a lower beta-{block}"
        for block in ("content", "style")
        if not check[f"active_{block}"] or check[f"kl_{block}"] < _MIN_NATS
    ]
    if check["gain"] < _MIN_NATS:
        warnings.append("posterior collapse: the decoder ignores z; try more steps or lower betas")
    return warnings
