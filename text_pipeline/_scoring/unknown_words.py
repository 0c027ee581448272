"""Sources in which a system wrote <unk> for the words outside its vocabulary."""

import re
from collections import Counter
from collections.abc import Sequence

from text_pipeline._data.outputs import Transfer
from text_pipeline._data.sentences import Sentence
from text_pipeline._data.tokens import normalise, source_key

# <unk>, [UNK], _UNK, unk and <oov>, as `normalise` spells them.
_PLACEHOLDER = re.compile(r"(?<!\S)(?:[<\[] (?:unk|unknown|oov) [>\]]|_*unk_*)(?!\S)")
_ONE_WORD = r"\S+(?: [-'./:,] \S+){0,3}"  # `normalise` splits well-known and 3.50


def restore_sources(rows: Sequence[Transfer], sentences: Sequence[Sentence]) -> list[Transfer]:
    """Give each source with a placeholder the text of a sentence that fits, and that no row has.

    Where several fit, rows take them in order, as outputs usually follow their test set.
    """
    masked = [index for index, row in enumerate(rows) if _PLACEHOLDER.search(normalise(row.source))]
    if not masked:
        return list(rows)
    keys = [source_key(sentence.text) for sentence in sentences]
    unclaimed = Counter(keys)
    unclaimed.subtract(source_key(row.source) for row in rows)
    free = [place for place, key in enumerate(keys) if unclaimed[key] > 0]
    texts = {place: normalise(sentences[place].text) for place in free}
    by_word: dict[str, list[int]] = {}
    for place, text in texts.items():
        for word in set(text.split()):
            by_word.setdefault(word, []).append(place)

    def fitting(row: Transfer) -> list[int]:
        parts = _PLACEHOLDER.split(normalise(row.source))
        pattern = re.compile(_ONE_WORD.join(map(re.escape, parts)))
        having = (by_word.get(word, []) for part in parts for word in part.split())
        return [
            place
            for place in min(having, key=len, default=free)
            if pattern.fullmatch(texts[place])
            and (not sentences[place].label or sentences[place].sentiment() != row.target)
        ]

    known = set(keys)  # IMDB's own sentences hold "unk"
    options = {i: fitting(rows[i]) for i in masked if source_key(rows[i].source) not in known}
    restored = list(rows)
    for index in sorted(options, key=lambda index: len(options[index])):
        taken = next((place for place in options[index] if unclaimed[keys[place]] > 0), None)
        if taken is not None:
            unclaimed[keys[taken]] -= 1
            restored[index] = rows[index]._replace(source=sentences[taken].text)
    return restored
