"""Training an LSTM model. A step's randomness depends on its number alone."""

from functools import partial

import numpy as np
import torch

from text_pipeline._core import schedules
from text_pipeline._core.checkpoint import LogEntry
from text_pipeline._core.model import Trained, TrainingJob
from text_pipeline._core.trainer import Losses, step_batches, train_steps
from text_pipeline._models.lstm.batch import make_batch
from text_pipeline._models.lstm.corpus import TrainingCorpus
from text_pipeline._models.lstm.network import TextMatte
from text_pipeline._models.lstm.settings import TextSettings
from text_pipeline._models.lstm.validation import loses_content, report_validation, validate
from theory_checks._common.log import say

_SGD_RATE = 0.1
_MAX_GRADIENT_NORM = 5.0
_SCHEDULES = {"constant": schedules.constant, "cosine": schedules.cosine(warm_up=0.02)}


def train_network(job: TrainingJob) -> Trained:
    corpus: TrainingCorpus = job.corpus
    settings: TextSettings = job.settings
    sentences = corpus.train.sentences
    rows_of = step_batches(
        lambda epoch: sentences.batches(
            settings.batch_size, np.random.default_rng([settings.seed, epoch])
        )
    )
    per_epoch = len(sentences.batches(settings.batch_size))
    steps = settings.epochs * per_epoch
    if settings.steps:
        steps = min(steps, settings.steps)

    network = TextMatte(settings, len(corpus.vocabulary), len(corpus.domains))
    if not job.checkpoint.exists():
        say(f"learning word vectors, before {steps / per_epoch:.2g} epochs")
        network.learn_word_vectors(sentences)
    network.to(job.device)

    def loss(step: int) -> Losses:
        epoch, index = divmod(step, per_epoch)
        rows, rng = rows_of(step), np.random.default_rng([settings.seed, epoch, index + 1])
        network.reseed([int(rng.integers(2**63))])
        batch = make_batch(sentences.matrix(rows), job.device, settings.span, rng)
        u = torch.from_numpy(corpus.train.u[rows])[None].to(job.device)
        total = network.training_loss(batch, u, step, steps, job.processes)
        # The few sentences of a rare length must not count as much as a full batch.
        return Losses(total * len(rows) / settings.batch_size, {"total": total})

    state = train_steps(
        network,
        make_optimisers(network, settings),
        loss,
        steps=steps,
        label=f"training {settings.model}",
        schedule=_SCHEDULES[settings.schedule],
        checkpoint=job.checkpoint,
        max_gradient_norm=_MAX_GRADIENT_NORM,
        log_every=settings.check_steps or per_epoch,
        validate=partial(validate, network, corpus.valid),
        report=report_validation,
        stop=partial(has_stalled, patience=settings.patience),
        processes=job.processes,
    )
    extras = {
        "loses_content": job.processes.is_leader and loses_content(network, corpus.valid),
        "vocabulary": corpus.vocabulary.words,
    }
    return Trained(network.state_dict(), extras, state)


def make_optimisers(network: TextMatte, settings: TextSettings) -> list[torch.optim.Optimizer]:
    by_sgd = list(network.decoder.parameters()) if settings.decoder_optimiser == "sgd" else []
    taken = set(by_sgd)
    by_adam = [parameter for parameter in network.parameters() if parameter not in taken]
    adam = torch.optim.Adam(by_adam, settings.learning_rate, fused=True)
    return [adam, torch.optim.SGD(by_sgd, _SGD_RATE)] if by_sgd else [adam]


def has_stalled(log: list[LogEntry], patience: int) -> bool:
    """The paper's early stop: `patience` validations have not improved on the best."""
    if not log or not patience:
        return False
    best = int(np.argmin([entry["reconstruction"] for entry in log]))
    return len(log[best + 1 :]) >= patience
