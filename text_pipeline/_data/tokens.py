"""One spelling of a sentence, however its author or a system tokenised it."""

import re
import unicodedata

# Scores and cached judges carry this number; raise it with any change to `tokenise`.
TOKENISER_VERSION = 1

_PLAIN_MARKS = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"'})
AUXILIARIES = "do|does|did|is|are|was|were|has|have|had|wo|would|ca|could|should|ai|must|need"
PRONOUNS = "i|you|we|they|he|she|it|that|there|what|who|here|let"
CLITICS = "s|re|ve|ll|d|m"
# The published corpora and outputs write "do n't", "don t" and "do n ' t" for one word.
_REPAIRS = [
    (re.compile(rf"\b({AUXILIARIES}) ?n ?[' ] ?t\b"), r"\1 n't"),
    (re.compile(rf"' ({CLITICS})\b"), r"'\1"),
    (re.compile(rf"\b({PRONOUNS}) ({CLITICS})\b(?![-'])"), r"\1 '\2"),
    (re.compile(r"\bnum _ (num|extend)\b"), r"num_\1"),
    (re.compile(r"_ num _"), "_num_"),
]
_TOKEN = re.compile(rf"n't\b|'(?:{CLITICS})\b|\w+|\.{{2,}}|\S")


def tokenise(sentence: str) -> list[str]:
    """Lower-case words and marks.

    >>> tokenise("It’s good, don't go!") == tokenise("it ' s good , don t go !")
    True
    """
    text = " ".join(unicodedata.normalize("NFKC", sentence).translate(_PLAIN_MARKS).lower().split())
    for pattern, replacement in _REPAIRS:
        text = pattern.sub(replacement, text)
    return _TOKEN.findall(text)


def normalise(sentence: str) -> str:
    return " ".join(tokenise(sentence))


def source_key(sentence: str) -> str:
    """Equal for two tokenisations of one sentence."""
    return "".join(tokenise(sentence))
