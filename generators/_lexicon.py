"""The words of the synthetic language. Each is an adjective and a noun, and belongs to one slot."""

GRADES = 4
# For each content latent: its adjectives from low to high, and the nouns of its six slots.
_CONTENT = (
    ("tiny small large huge", "room bar menu patio kitchen queue"),
    ("cheap modest pricey lavish", "wine beer lunch dinner dessert coffee"),
    ("new recent old ancient", "building sign chairs floor music oven"),
)
_OPINIONS = "awful poor good superb"
# For each slot that style can take: its noun where the slot's content latent is low, and high.
_JUDGED = (
    *("nook hall", "burger lobster", "app waiter"),
    *("snack buffet", "soda champagne", "fusion stew"),
    *("cook crew", "fries truffles", "neon fireplace"),
)
SLOTS, CONTENT_DIM, MOST_STYLE_SLOTS = 18, len(_CONTENT), len(_JUDGED)


def slot_words(slot: int, is_style: bool) -> list[str]:
    """By grade. A slot of style has two such lists in a row, one for each noun."""
    if is_style:
        adjectives, nouns = _OPINIONS.split(), _JUDGED[slot].split()
    else:
        grades, names = _CONTENT[slot % CONTENT_DIM]
        adjectives, nouns = grades.split(), [names.split()[slot // CONTENT_DIM]]
    return [f"{adjective} {noun}" for noun in nouns for adjective in adjectives]
