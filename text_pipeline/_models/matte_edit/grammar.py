"""What English grammar gives without any model: forms, negation, and a or an."""

from collections.abc import Container, Iterator, Sequence
from functools import cache

from text_pipeline._core.backbone import Keys
from text_pipeline._data.words import is_plain
from text_pipeline._models.matte_edit.ngrams import Phrase, Span, ends_scope, negates

Change = tuple[Span, Phrase]

ARTICLES = {"a", "an", "the"}
PRONOUNS = {"i", "me", "we", "us", "you", "he", "him", "she", "her", "it", "they", "them"}
LINKS = PRONOUNS | {"there", "that", "what", "or", "if"}
LINKS |= {"of", "to", "in", "on", "at", "for", "with", "as", "about", "from", "by"}
NEGATED = {
    "is": "isn't",
    "are": "aren't",
    "was": "wasn't",
    "were": "weren't",
    "do": "don't",
    "does": "doesn't",
    "did": "didn't",
    "will": "won't",
    "would": "wouldn't",
    "can": "can't",
    "could": "couldn't",
    "should": "shouldn't",
    "has": "hasn't",
    "have": "haven't",
    "had": "hadn't",
}
AFFIRMED = {negated: plain for plain, negated in NEGATED.items()}
AFFIRMED |= {negated.replace("'", ""): plain for negated, plain in AFFIRMED.items()}
AFFIRMED["cannot"] = "can"
_FORMS_OF_DO = ("do", "does", "did")
_PREFIXES = ("un", "in", "im", "dis")  # of an adjective's opposite
_SUBJECTS = ("i", "we", "you", "they")
_CLITICS = ("'s", "'re", "'m", "'ll", "'d", "'ve")
_EMPHATIC = ("definitely", "highly", "always", "certainly", "absolutely", "really", "very", "so")
DEGREE_WORDS = {
    *_EMPHATIC,
    *("too", "way", "super", "extremely", "pretty", "quite", "just", "even", "only", "totally"),
}
_DEGREE_PAIRS = ("a little", "a bit", "kind of", "sort of", "way too", "all that")
# Words that need a negation before them, and what stands in their place without one.
_AFFIRMATIVES: dict[str, list[Phrase]] = {
    "any": [("some",), ()],
    "anything": [("everything",)],
    "anyone": [("everyone",)],
    "ever": [()],
    "either": [("too",), ()],
    "even": [()],
    "anymore": [("again",), ()],
    "nor": [("and",)],
    "or": [("and",)],
}
NEED_NEGATION = {*_AFFIRMATIVES, "all", "whatsoever"}  # "all" only after "at"
_OPPOSITES: dict[str, list[Phrase]] = {
    "not": [(), ("very",), ("definitely",), ("really",)],
    "never": [(), ("always",), ("definitely",)],
    "hardly": [(), ("easily",)],
    "barely": [(), ("easily",)],
    "no": [("some",), ("lots", "of"), ("a",)],
    "nothing": [("everything",), ("something",)],
    "nobody": [("everyone",)],
    "none": [("all",)],
    "without": [("with",)],
    "everything": [("nothing",)],
    "but": [("and",)],
    "favorite": [("least", "favorite")],
    "well": [("not",), ("poorly",)],
    "only": [()],
    "too": [("very",), ()],
}
_OPPOSITES_OF_PAIRS: dict[tuple[str, str], Phrase] = {
    ("at", "all"): (),
    ("no", "one"): ("everyone",),
    ("no", "longer"): ("still",),
    ("lots", "of"): ("no",),
    ("plenty", "of"): ("no",),
    ("all", "of"): ("none", "of"),
    ("least", "favorite"): ("favorite",),
}

_ONE_LETTER_WORDS = ("a", "i")  # other letters are debris of "it s" and the like


@cache
def tags_of(key: str) -> dict[str, str]:
    """The Penn Treebank tags that an open-class word can have, each with its lemma."""
    import lemminflect  # of the text extra, which the LSTM models do without

    found: dict[str, str] = {}
    for part, lemmas in lemminflect.getAllLemmas(key).items():
        for lemma in lemmas:
            forms = lemminflect.getAllInflections(lemma, "VERB" if part == "AUX" else part)
            forms.setdefault("VBN", forms.get("VBD", ()))
            found = {tag: lemma for tag in forms if key in forms[tag]} | found
    return found


def inflected(verb: str, tag: str) -> str:
    import lemminflect

    return lemminflect.getInflection(verb, tag)[0]


def lemma_of(verb: str) -> str:
    """A spelling is taken for the past if it can be: "found" is of "find"."""
    return tags_of(verb).get("VBD") or tags_of(verb).get("VBZ") or tags_of(verb).get("VBP", verb)


def is_auxiliary(key: str) -> bool:
    return key in NEGATED or key in AFFIRMED or key in ("am", "be") or key.endswith(_CLITICS)


def negations(keys: Keys, known: Container[str]) -> Iterator[Change]:
    """Each way to turn one place of the sentence. `known` are the words that may be written."""
    negated = False  # in this clause, so far
    for at, key in enumerate(keys):
        after = keys[at + 1] if at + 1 < len(keys) else "."
        here, with_next = (at, at + 1), (at, at + 2)
        if (key, after) in _OPPOSITES_OF_PAIRS:
            yield with_next, _OPPOSITES_OF_PAIRS[key, after]
        else:
            for phrase in _OPPOSITES.get(key, []) + (_AFFIRMATIVES.get(key, []) if negated else []):
                yield here, phrase
        for prefix in _PREFIXES:
            word = key.removeprefix(prefix) if key.startswith(prefix) else prefix + key
            if word in known and key != "even" and all("JJ" in tags_of(one) for one in (key, word)):
                yield here, (word,)
        if key in AFFIRMED:
            yield from _affirmed(at, AFFIRMED[key], after)
        elif key in _FORMS_OF_DO and after == "not":
            following = keys[at + 2] if at + 2 < len(keys) else "."
            for (_, end), phrase in _affirmed(at + 1, key, following):
                yield (at, end), phrase
        elif not negated and not negates(after):
            yield from _negated(at, key, after)
        negated = negates(key) or (negated and not ends_scope(key))


def degree_length(before: Keys) -> int:
    """How many of the last words only grade what follows, as "very" and "a bit" do."""
    if " ".join(before[-2:]) in _DEGREE_PAIRS:
        return 2
    return sum(word in DEGREE_WORDS for word in before[-1:])


def with_article(keys: Keys, span: Span, phrase: Phrase) -> Change:
    """The change, widened to the "a" or "an" before it if that no longer fits."""
    start, end = span
    rest = [*phrase, *keys[end:]]
    if start and rest and rest[0][0].isalnum() and keys[start - 1] in ("a", "an"):
        article = "an" if rest[0][0] in "aeiou" else "a"
        if article != keys[start - 1]:
            return (start - 1, end), (article, *phrase)
    return span, phrase


def can_stand(before: Sequence[str], phrase: Phrase, after: Sequence[str]) -> bool:
    """Whether a sentence is left that has a word, no empty clause, and "a" or "an" right."""
    rest = [*phrase, *after]
    if not any(map(is_plain, [*before, *rest])):
        return False
    if any(len(word) == 1 and word not in _ONE_LETTER_WORDS for word in phrase):
        return False
    if not before or before[-1] in (",", "and", "but"):
        return bool(rest) and rest[0][0].isalnum()
    if before[-1] in ("a", "an"):
        return bool(rest) and (rest[0][0] in "aeiou") == (before[-1] == "an")
    return True


def _affirmed(at: int, verb: str, after: str) -> Iterator[Change]:
    yield (at, at + 1), (verb,)
    if verb == "do":
        yield (at, at + 1), ()
        yield (at, at + 1), ("really",)
    elif verb in _FORMS_OF_DO and "VB" in tags_of(after):
        yield (at, at + 2), (inflected(after, "VBD" if verb == "did" else "VBZ"),)


def _negated(at: int, key: str, after: str) -> Iterator[Change]:
    if key in NEGATED:
        yield (at, at + 1), (NEGATED[key],)
        if after in _EMPHATIC:
            yield (at, at + 2), (NEGATED[key],)
    elif key == "am" or key.endswith(_CLITICS):
        yield (at + 1, at + 1), ("not",)
    elif key in _EMPHATIC:
        for phrase in ("not",), ("never",), ("don't",), (key, "not"):
            yield (at, at + 1), phrase
    elif key in _SUBJECTS and after.isalpha() and not is_auxiliary(after):
        yield (at + 1, at + 1), ("don't",)
    for tag, verb in ("VBD", "didn't"), ("VBZ", "doesn't"):
        if (stem := tags_of(key).get(tag, "be")) != "be":
            yield (at, at + 1), (verb, stem)
