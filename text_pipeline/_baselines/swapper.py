"""The untrained word swapper: the backbone's own guesses, tilted by each word's style weight."""

from collections.abc import Sequence

import numpy as np

from text_pipeline._data.spans import find_words, is_plain
from text_pipeline._data.surface import applied, edits_of
from text_pipeline._models.matte_edit.drafts import Draft, Fill
from text_pipeline._models.matte_edit.features import with_gaps
from text_pipeline._models.matte_edit.model import EditModel, Style
from text_pipeline._models.matte_edit.ngrams import RARE

_TILT, _MOST_WORDS, _LEAST_WEIGHT = 10.0, 3, 0.25


def swap_words(model: EditModel, style: Style, sentences: Sequence[str]) -> list[str]:
    """It shares matte-edit's backbone and word weights, and none of its trained networks."""
    weights, decoder = style.reader.of_words(model.lexicon)[0], model.network.decoder
    tilt = _TILT * model.tensor(weights[[model.lexicon.numbers[word] for word in decoder.words]])
    outputs = []
    for sentence in sentences:
        words = find_words(sentence)
        draft = Draft.of([word.key for word in words])
        against = [-weights[model.lexicon.numbers.get(key, RARE)] for key in draft.keys]
        order = [int(at) for at in np.argsort(against)[::-1] if is_plain(draft.keys[at])]
        places = order[:1] + [at for at in order[1:_MOST_WORDS] if against[at] > _LEAST_WEIGHT]
        spans = [(at, at + 1) for at in sorted(places)]
        states = model.backbone.read([with_gaps(draft.keys, spans)]).gaps
        best = (decoder.guess(states) + tilt).argmax(dim=1).tolist()
        fills = [Fill(span, (decoder.words[n],), 0.0) for span, n in zip(spans, best, strict=True)]
        outputs.append(applied(sentence, edits_of(sentence, words, draft.edited(fills))))
    return outputs
