"""A written form of be, do or have agrees with its subject, where the sentence shows that."""

from text_pipeline._core.backbone import Keys
from text_pipeline._models.matte_edit.phrases import Phrase, Span

_I, _SINGULAR, _PLURAL = range(3)
_CONJUGATIONS: list[tuple[Phrase, Phrase, Phrase]] = [
    (("am",), ("is",), ("are",)),
    (("am", "not"), ("isn't",), ("aren't",)),
    (("was",), ("was",), ("were",)),
    (("wasn't",), ("wasn't",), ("weren't",)),
    (("do",), ("does",), ("do",)),
    (("don't",), ("doesn't",), ("don't",)),
    (("have",), ("has",), ("have",)),
    (("haven't",), ("hasn't",), ("haven't",)),
]
_FORMS = {form[0]: forms for forms in _CONJUGATIONS for form in forms if len(form) == 1}
# "it" and "you" are missing, as they are often objects: "the people who run it are".
_SUBJECTS = {"i": _I, "he": _SINGULAR, "she": _SINGULAR, "we": _PLURAL, "they": _PLURAL}
_SINGULAR_VERBS = {"is", "isn't", "was", "wasn't", "does", "doesn't", "has", "hasn't"}
_PLURAL_VERBS = {"are", "aren't", "were", "weren't"}
# After these, a pronoun may not decide the verb: "my wife and i were", "does he have".
_BINDING = {"and", "does", "did", "will", "would", "can", "could", "should"}


def agreeing(keys: Keys, span: Span, phrase: Phrase) -> Phrase:
    """The phrase that is to fill `span`, with its first word conjugated if need be."""
    start, end = span
    person = _person(keys[:start], keys[start] if start < end else "")
    if person is None or not phrase or phrase[0] not in _FORMS:
        return phrase
    return (*_FORMS[phrase[0]][person], *phrase[1:])


def _person(before: Keys, replaced: str) -> int | None:
    if replaced in _PLURAL_VERBS:
        return _PLURAL
    if before and before[-1] in _SUBJECTS:
        is_sole_subject = replaced in _SINGULAR_VERBS or _BINDING.isdisjoint(before[-2:])
        return _SUBJECTS[before[-1]] if is_sole_subject else None
    if replaced in _SINGULAR_VERBS and "i" not in before[-2:]:  # "i really was" shows no number
        return _SINGULAR
    return None
