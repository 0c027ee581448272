"""A sentence's words, however its author or a system tokenised it, and which of them are rude.

`tokenise` gives one spelling for scores and for models that write whole sentences. `find_words`
also tells where each word stands, so that an edit can leave all other bytes alone.
"""

import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

# Scores and cached judges carry this number; raise it with any change to `tokenise`.
TOKENISER_VERSION = 1
LONGEST_SENTENCE = 40  # words that a model reads at once
MAX_SENTENCES = 200_000  # of one corpus, that a model trains on

_PLAIN_MARKS = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"'})
_AUXILIARIES = "do|does|did|is|are|was|were|has|have|had|wo|would|ca|could|should|ai|must|need"
_PRONOUNS = "i|you|we|they|he|she|it|that|there|what|who|here|let"
_CLITICS = "s|re|ve|ll|d|m"
# The published corpora and outputs write "do n't", "don t" and "do n ' t" for one word.
_REPAIRS = [
    (re.compile(rf"\b({_AUXILIARIES}) ?n ?[' ] ?t\b"), r"\1 n't"),
    (re.compile(rf"' ({_CLITICS})\b"), r"'\1"),
    (re.compile(rf"\b({_PRONOUNS}) ({_CLITICS})\b(?![-'])"), r"\1 '\2"),
    (re.compile(r"\bnum _ (num|extend)\b"), r"num_\1"),
    (re.compile(r"_ num _"), "_num_"),
]
_REPAIRABLE = re.compile(rf"[' ](?:t|{_CLITICS})\b|_")  # is part of every match of those
_SPACED_OUT = re.compile(r"[a-z]+(?: [a-z]+| [.,!?])*")  # as most lines of a corpus are
_TOKEN = re.compile(rf"n't\b|'(?:{_CLITICS})\b|\w+|\.{{2,}}|\S")

_LETTER = r"[\w\u0300-\u036f]"  # with accents that are stored apart from their letter
_WORD = re.compile(
    rf"""
      (?P<address> (?:https?://|www\.)\S*[^\s.,!?)]
        | {_LETTER}[\w.+-]{{0,63}}@\w[\w.-]*\w | [@\#]\w+ )
    | (?P<negated> (?:{_AUXILIARIES})\ ?n\ ?['’\ ]\ ?t\b )
    | (?P<split> (?:{_PRONOUNS})\ (?:{_CLITICS})\b(?![-'’]) )
    | {_LETTER}+ (?:(?:[-'’]|(?<=\d)[.,:/](?=\d)){_LETTER}+)* (?:\ ['’](?:{_CLITICS})\b)?
    | \.{{2,}} | [\S\n]
    """,
    re.IGNORECASE | re.VERBOSE,
)
# What the published corpora put for numbers and rare words, and a like word for the backbones.
_PLACEHOLDERS = {"_num_": "3", "num_num": "3", "num_extend": "3rd", "unk": "X"}
_PLAIN = re.compile(r"[a-z]+(?:['-][a-z]+)*")
_CLOSING = re.compile(r"[.,!?;:)%]+")
_SENTENCE_END = re.compile(r"[.!?…\n]+")
_SHORTEST_PIECE_DIVISOR = 3  # a cut at a comma leaves more than a third of the limit
_TITLES = {"mr", "mrs", "ms", "dr", "st", "prof", "vs"}

# The English swear words, slurs and insults that a transfer may keep, but never adds.
_ANYWHERE = "fuck|shit|bitch|cunt|asshole|arsehole|douche|goddam|nigger|faggot|whore|bastard"
_SWEARING = (
    "ass|asses|assed|arse|arses|badass|dumbass|jackass|kickass|smartass|bollocks|bs|bugger|butt|"
    "butthole|crap|crapped|crapping|crappy|crappier|crappiest|damn|damned|dammit|damnit|effing|"
    "fart|farted|fck|fcking|freaking|freakin|fricking|frickin|frigging|friggin|fuk|hell|piss|"
    "pissed|pisses|pissing|pissy|screwed|stfu|suck|sucked|sucker|sucking|sucky|sux|turd|wtf"
)
_OBSCENE = (
    "blowjob|boner|boob|boobies|cock|cocksucker|cum|dick|dickhead|dildo|handjob|horny|jizz|"
    "porn|porno|prick|pussy|pussies|rape|raped|raping|rapist|tit|titty|titties|twat|wank|wanker"
)
_SLURS = (
    "chink|coon|cripple|dyke|fag|gay|ghetto|gook|gyp|gypped|hoe|homo|jap|kike|midget|nazi|negro|"
    "negroes|nigga|paki|raghead|redneck|retard|retarded|skank|skanky|slut|slutty|spastic|spaz|"
    "spic|tard|towelhead|tranny|trannies|wetback|wop"
)
_INSULTS = (
    "bimbo|dumb|dumber|dumbest|idiot|idiotic|imbecile|jerk|loser|moron|moronic|scum|scumbag|"
    "stupid|stupider|stupidest|stupidity|stupidly"
)
# A word that has a harmless sense too is listed: an edit can always do without it.
_RUDE = re.compile(rf"{_ANYWHERE}|\b(?:{_SWEARING}|{_OBSCENE}|{_SLURS}|{_INSULTS})s?\b")


class Word(NamedTuple):
    """`key` is one spelling for all of "Don’t", "do n't" and "don t"."""

    key: str
    start: int
    end: int


def tokenise(sentence: str) -> list[str]:
    """Lower-case words and marks.

    >>> tokenise("It’s good, don't go!") == tokenise("it ' s good , don t go !")
    True
    """
    text = " ".join(unicodedata.normalize("NFKC", sentence).translate(_PLAIN_MARKS).lower().split())
    if _REPAIRABLE.search(text):
        for pattern, replacement in _REPAIRS:
            text = pattern.sub(replacement, text)
    return _TOKEN.findall(text)


def normalise(sentence: str) -> str:
    is_done = _SPACED_OUT.fullmatch(sentence) and not _REPAIRABLE.search(sentence)
    return sentence if is_done else " ".join(tokenise(sentence))


def source_key(sentence: str) -> str:
    """Equal for two tokenisations of one sentence."""
    return "".join(tokenise(sentence))


def find_words(line: str) -> list[Word]:
    words = []
    for match in _WORD.finditer(line):
        key = match[0].lower().replace("’", "'")
        if match["negated"]:
            key = re.sub(r"[' ]", "", key)[:-1] + "'t"
        key = key.replace(" ", "'" if match["split"] else "")
        words.append(Word(_PLACEHOLDERS.get(key, key), *match.span()))
    return words


def keys_of(line: str) -> list[str]:
    return [word.key for word in find_words(line)]


def is_plain(key: str) -> bool:
    """Only such words are removed or written: no number, mark, emoji, accent or placeholder."""
    return bool(_PLAIN.fullmatch(key))


def spaced(key: str) -> str:
    """The word as it follows another in ordinary prose."""
    if _CLOSING.fullmatch(key):
        return key
    return " " + (key.capitalize() if key.partition("'")[0] == "i" else key)


def split_sentences(words: Sequence[Word], longest: int = LONGEST_SENTENCE) -> list[list[Word]]:
    """A sentence over `longest` words is cut at a comma, or failing that at the limit."""
    sentences: list[list[Word]] = [[]]
    ended = False
    for word in words:
        if ended and word.key[0].isalnum():
            sentences.append([])
            ended = False
        current = sentences[-1]
        if _SENTENCE_END.fullmatch(word.key) and current and current[-1].key not in _TITLES:
            ended = True
        if len(current) == longest:
            commas = [at for at, held in enumerate(current, 1) if held.key in ",;"]
            late_enough = commas and commas[-1] > longest // _SHORTEST_PIECE_DIVISOR
            cut = commas[-1] if late_enough else longest
            sentences[-1:] = current[:cut], current[cut:]
        sentences[-1].append(word)
    return [sentence for sentence in sentences if sentence]


def sentences_of(texts: Iterable[str]) -> list[list[str]]:
    """The keys of each sentence in these texts."""
    return [
        [sys.intern(word.key) for word in sentence]
        for text in texts
        for sentence in split_sentences(find_words(text))
    ]


@lru_cache(maxsize=100_000)
def is_rude(word: str) -> bool:
    return bool(_RUDE.search(word.lower()))


def adds_rude(old: Iterable[str], new: Iterable[str]) -> bool:
    """Whether the `new` words have a rude one that the `old` lack.

    >>> adds_rude(["a", "classic"], ["half-assed"]), adds_rude(["damn"], ["damn", "classic"])
    (True, False)
    """
    return any(map(is_rude, set(new).difference(old)))
