"""Category names: one spelling for folder names, ShapeNet synset ids and typed labels."""

import re
from collections.abc import Collection
from functools import cache
from unicodedata import normalize

UNCATEGORIZED = "uncategorized"
SYNSETS = {  # ShapeNetCore v2, and the bicycles and boats of v1
    "02691156": "airplane",
    "02747177": "trash bin",
    "02773838": "bag",
    "02801938": "basket",
    "02808440": "bathtub",
    "02818832": "bed",
    "02828884": "bench",
    "02834778": "bicycle",
    "02843684": "birdhouse",
    "02858304": "boat",
    "02871439": "bookshelf",
    "02876657": "bottle",
    "02880940": "bowl",
    "02924116": "bus",
    "02933112": "cabinet",
    "02942699": "camera",
    "02946921": "can",
    "02954340": "cap",
    "02958343": "car",
    "02992529": "cellphone",
    "03001627": "chair",
    "03046257": "clock",
    "03085013": "keyboard",
    "03207941": "dishwasher",
    "03211117": "display",
    "03261776": "earphone",
    "03325088": "faucet",
    "03337140": "file cabinet",
    "03467517": "guitar",
    "03513137": "helmet",
    "03593526": "jar",
    "03624134": "knife",
    "03636649": "lamp",
    "03642806": "laptop",
    "03691459": "loudspeaker",
    "03710193": "mailbox",
    "03759954": "microphone",
    "03761084": "microwave",
    "03790512": "motorbike",
    "03797390": "mug",
    "03928116": "piano",
    "03938244": "pillow",
    "03948459": "pistol",
    "03991062": "flowerpot",
    "04004475": "printer",
    "04074963": "remote",
    "04090263": "rifle",
    "04099429": "rocket",
    "04225987": "skateboard",
    "04256520": "sofa",
    "04330267": "stove",
    "04379243": "table",
    "04401088": "telephone",
    "04460130": "tower",
    "04468005": "train",
    "04530566": "watercraft",
    "04554684": "washer",
}
SYNONYMS = {  # a kind of thing -> its other names
    "bathtub": ["bath", "bath tub", "tub"],
    "bed": ["crib", "cot"],
    "bookshelf": ["book shelf", "bookcase", "book case", "shelf", "shelving"],
    "cabinet": ["cupboard", "sideboard", "credenza", "tv stand"],
    "chair": ["armchair", "recliner", "seating"],
    "display": ["tv", "television", "monitor"],
    "dresser": ["chest of drawer", "commode"],
    "file cabinet": ["filing cabinet"],
    "flowerpot": ["flower pot", "planter", "plant"],
    "lamp": ["light", "lighting"],
    "loudspeaker": ["speaker"],
    "night stand": ["nightstand", "bedside table", "night table"],
    "ottoman": ["pouf", "pouffe", "puff"],
    "pillow": ["cushion"],
    "refrigerator": ["fridge"],
    "sink": ["basin", "washbasin", "lavatory"],
    "sofa": ["couch", "settee", "loveseat", "love seat", "futon"],
    "stool": ["barstool"],
    "stove": ["cooker", "oven"],
    "telephone": ["phone"],
    "toilet": ["wc", "toilet unit"],
    "trash bin": ["trash can", "trashcan", "garbage can", "bin", "dustbin", "wastebasket"],
    "wardrobe": ["armoire"],
    "washer": ["washing machine"],
}
KINDS = {name: kind for kind, names in SYNONYMS.items() for name in (kind, *names)}
PLURALS = (("ies$", "y"), ("lves$", "lf"), ("knives$", "knife"), ("(ch|sh|ss|x)es$", r"\1"))
BREAK = re.compile(r"[_-]|(?<=[a-z])(?=[A-Z][a-z])")
QUALIFIER = re.compile(r" (?:with|on|under|and|for|in|of)\b.*| \d.*|[,(].*|(?<=[a-z])\d+$")


def is_synset(name: str) -> bool:
    return name.zfill(8) in SYNSETS


def canonical(name: str) -> str:
    """The name that a category is known by: "03001627" is "chair", "Night_Stand" "night stand"."""
    words = " ".join(BREAK.sub(" ", normalize("NFKC", name)).lower().split()).rstrip(".")
    return SYNSETS.get(words.zfill(8), words)


def spelling(name: str) -> str:
    """The same for names that differ only in letter case, spaces and number."""
    return _singular(name).replace(" ", "")


@cache
def kind_of(name: str) -> str:
    """What a name is the name of: "Folding chairs" and "Armchair with cushion" are a "chair"."""
    whole = _singular(name)
    words = _singular(QUALIFIER.sub("", whole)).split() or [whole]
    known = (KINDS[key] for key in (whole, " ".join(words[-2:]), words[-1]) if key in KINDS)
    return next(known, words[-1])


def synonym(name: str) -> str:
    """The usual name for just the same thing."""
    return KINDS.get(_singular(name), _singular(name))


def of_kind(kind: str, categories: Collection[str]) -> list[str]:
    return [category for category in sorted(categories) if kind_of(category) == kind]


@cache
def _singular(name: str) -> str:
    words = canonical(name).split()
    for plural, singular in (*PLURALS, ("(?<=.[^sui])s$", "")):
        words = [re.sub(plural, singular, word) for word in words]
    return " ".join(words)
