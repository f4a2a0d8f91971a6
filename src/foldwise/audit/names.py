"""What the name of a column suggests that it holds."""

import re

KEYS = frozenset({"id", "uid", "uuid", "guid", "key", "rownames", "row", "idx", "serial", "#"})
NUMBERINGS = frozenset({"no", "nr", "num", "number", "index", "code", "ref"})
TIMES = frozenset(
    {"year", "yr", "date", "day", "week", "month", "quarter", "period", "timestamp", "time", "t"}
)
SUBJECTS = frozenset(
    {"subject", "patient", "participant", "person", "individual", "respondent", "user", "customer", "client"}
    | {"account", "household", "child", "pupil", "student", "employee", "animal", "speaker", "device", "firm"}
)
PLACES = frozenset({"school", "store", "site", "family"})
_RECORDS = frozenset({"row", "record", "order", "case", "item", "product", "sample", "transaction", "loan"})


def head_word(name: str) -> str:
    """The last word of a name in snake or camel case, or "id" for the likes of `id_client` and `userid`."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W_]+|#", name)] or [""]
    joined = words[-1].endswith("id") and words[-1][:-2] in SUBJECTS | PLACES | _RECORDS
    # pandas reads its own unnamed index back as "Unnamed: 0".
    return "id" if joined or words[0] == "id" or name == "Unnamed: 0" else words[-1]
