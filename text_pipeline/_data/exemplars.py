"""The only use that a model makes of labels: after training, to choose exemplars."""

from collections.abc import Sequence

from text_pipeline._data.corpus import Domain, pick
from text_pipeline._data.sentences import Sentence
from theory_checks._common.errors import InputError
from theory_checks._common.log import warn

EXEMPLARS, TUNING_SENTENCES = 100, 500
Exemplars = dict[str, list[str]]  # by domain


def sentiment_exemplars(domains: Sequence[Domain]) -> list[Exemplars]:
    """Validation sentences, by label."""
    exemplars: list[Exemplars] = [{}, {}]
    for domain in domains:
        try:
            labelled = [(row.text, row.sentiment()) for row in domain.valid() if row.label]
        except InputError as error:
            warn(f"{domain.name}'s labels give no exemplars: {error}")
            continue
        for label, found in enumerate(exemplars):
            if texts := [text for text, given in labelled if given == label]:
                found[domain.name] = pick(texts, EXEMPLARS)
    return exemplars


def tuning_sentences(domain: Domain) -> list[Sentence]:
    """The labelled validation sentences on which matte-edit's search weights were chosen."""
    taken = {text for side in sentiment_exemplars([domain]) for text in side.get(domain.name, ())}
    return pick(
        [row for row in domain.valid() if row.label and row.text not in taken], TUNING_SENTENCES
    )
