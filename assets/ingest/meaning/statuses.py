"""Gives each row one `status` from its table's vocabulary, whatever columns and words the file has for it."""

from collections import defaultdict

from restock.assets.common.errors import InputError
from restock.assets.ingest.detection.glossary import plain, resembles
from restock.assets.ingest.detection.names import header_key, some
from restock.assets.ingest.parsing.dates import is_date
from restock.assets.ingest.parsing.numbers import parse_flag
from restock.assets.ingest.parsing.parts import Part
from restock.assets.ingest.parsing.sql import among, literal
from restock.assets.ingest.schema.vocabularies import STAGES, UNKNOWN, UNUSABLE_PLACES, Vocabulary
from restock.assets.ingest.sources.discovery import toml

_SHOWN = 12
_VOID = {
    "closed": "closed, cancelled or not yet an order",
    "ignore": "void, or no more than a plan",
    "inactive": "inactive recipe",
}
"""The meanings under which a row does not count, each with the reason that is reported."""


def interpret(part: Part) -> None:
    """Replaces `status` with its meaning, and stops at a status that has none."""
    layout, vocabulary = part.layout, part.layout.table.statuses
    if not vocabulary:
        return
    conditions = defaultdict(list)
    for name in (*layout.each("status"), *layout.each("movement"), *layout.each("type")):
        for status, meaning in _meanings(part, vocabulary, name).items():
            conditions[meaning].append(f"coalesce({name}, '') = {literal(status)}")
    # A place such as Quarantine is a status, and any other place is none.
    for name in (*layout.each("area"), *layout.each("location")) if part.name == "stock" else ():
        if places := _unusable_places(part, vocabulary, name):
            conditions["unusable"].append(among(name, places))
    cases = [
        f"WHEN {' OR '.join(conditions[each])} THEN '{each}'"
        for each in vocabulary.phrases
        if conditions[each]
    ]
    if cases:
        part.redefine(status=f"CASE {' '.join(cases)} END")
        part.meanings = {each for each in conditions if conditions[each]}
    for meaning in part.meanings & _VOID.keys():
        part.ignore(f"status = '{meaning}'", _VOID[meaning])


def _unusable_places(part: Part, vocabulary: Vocabulary, name: str) -> list[str]:
    """The bins or locations in one column whose names, or else the settings, say that their stock is unusable."""
    own, found = {plain(text): meaning for text, meaning in part.settings.statuses.items()}, []
    for place in part.distinct(name):
        by_name = vocabulary.meaning(place) == "unusable" or resembles(place, UNUSABLE_PLACES)
        # QC is quality control, or Quebec.
        if by_name and name == "location" and len(place) <= 2 and plain(place) not in own:
            raise _unknown(part, vocabulary, part.layout.heading(name), [place])
        if own.get(plain(place), "unusable" * by_name) == "unusable":
            found.append(place)
    if found:
        part.notes.append(f"The stock at {some(found, 5)} was taken to be unusable.")
    return found


def _meanings(part: Part, vocabulary: Vocabulary, name: str) -> dict[str, str]:
    """The meaning of each status in one column. A blank one is the empty text."""
    header, statuses = part.layout.heading(name), part.distinct(name)
    listed = part.layout.listing.statuses if part.layout.listing else {}
    own = {plain(text): meaning for text, meaning in (listed | part.settings.statuses).items()}
    flag = vocabulary.flag(header)
    found: dict[str, str | None] = {}
    for status in statuses:
        yes = is_date(status) or parse_flag(status)
        flagged = flag[yes] if flag and yes is not None else None
        if flagged in (None, UNKNOWN) and own.get(plain(status)) in vocabulary.choices:
            found[status] = own[plain(status)]
        else:
            found[status] = flagged or vocabulary.meaning(status)
    # Where a column such as Active has only crosses, a blank may be a no.
    crosses = flag and flag[False] != vocabulary.usual and statuses and all(map(parse_flag, statuses))
    if crosses and part.count(f"{name} IS NULL") and not part.layout.listing:
        found[""] = own[""] if own.get("") in vocabulary.choices else None
    # Two letters under State, such as OK, are more likely a place.
    shortest = 3 if resembles(header, "state") else 1
    if name.startswith("type") and not any(
        meaning and len(text) >= shortest for text, meaning in found.items()
    ):
        return {}

    first_stage = next((stage for stage in STAGES if stage in found.values()), None)
    chosen = header_key(header) in map(header_key, (*part.settings.only, *part.settings.skip))
    meanings, unknown = {}, []
    for status, meaning in found.items():
        if meaning == "reversed" and not name.startswith("status"):
            meaning = "return"
        if meaning and meaning != UNKNOWN and (meaning == first_stage or meaning not in STAGES):
            meanings[status] = meaning
        elif chosen or (not meaning and vocabulary.is_neutral(status)):
            meanings[status] = vocabulary.usual
        else:
            unknown.append(status)
    if unknown:
        raise _unknown(part, vocabulary, header, unknown)
    return meanings


def _unknown(part: Part, vocabulary: Vocabulary, header: str, statuses: list[str]) -> InputError:
    choices = {
        f'statuses.{toml(status)} = "{meaning}"': f"if {says}"
        for status in statuses[:_SHOWN]
        for meaning, says in vocabulary.choices.items()
    }
    listed = some([repr(status[:40]) if status else "a blank" for status in statuses], _SHOWN)
    cause = (
        "it may be that not every row is a sale" if part.name == "demand" else "that could change the plan"
    )
    return part.source.unsettled(
        f"restock does not know what {listed} means in the column {header!r}, and {cause}.",
        choices | ({} if header == part.layout.heading("location") else part.source.as_attribute(header)),
    )
