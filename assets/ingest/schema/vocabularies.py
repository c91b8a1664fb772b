"""What the statuses of each table mean. A status that is not listed here stops the run.

Phrases are separated by commas and compared by their terms (see `glossary`), so word order and language do not
matter. One that ends in `*` may have more words.
"""

from dataclasses import dataclass, field
from functools import lru_cache

from restock.assets.ingest.detection.glossary import Terms, terms

UNKNOWN = "unknown"
"""The meaning of words that show that a column matters, but do not say how."""
_EMPTY_WORDS = {"fully", "full", "status", "flag", "indicator", "at", "on", "for", "and"}
_QUALIFIERS = {"not", "non", "nicht", "partial", "pending", "request", "requested"}
"""Words that keep a longer status from meaning what a phrase within it does."""


@lru_cache(maxsize=10_000)
def _key(text: str) -> Terms:
    return frozenset(term for term in terms(text) - _EMPTY_WORDS if not term.isdigit())


def _find(text: str, phrases: dict[str, str]) -> str | None:
    key = _key(text)
    listed = [(meaning, each) for meaning, all_ in phrases.items() for each in all_.split(",") if each]
    exact = (meaning for meaning, each in listed if key == _key(each))
    within = (meaning for meaning, each in listed if each.endswith("*") and key >= _key(each))
    return next(exact, None) or (next(within, None) if key.isdisjoint(_QUALIFIERS) else None)


@dataclass(frozen=True)
class Vocabulary:
    choices: dict[str, str]
    """The meanings that a user may give a status, each with what it says. The last is that of a row without one."""
    phrases: dict[str, str]
    """The statuses of each meaning. Of a row's several statuses, the one listed first holds."""
    if_yes: dict[str, str] = field(default_factory=dict)
    """Headers of columns of yes and no, by the meaning of a yes."""
    if_no: dict[str, str] = field(default_factory=dict)
    neutral: str = ""
    """Words that have the usual meaning, but also occur in columns that are no status."""

    @property
    def usual(self) -> str:
        """The meaning of a row that has no status."""
        return list(self.choices)[-1]

    def meaning(self, status: str) -> str | None:
        return _find(status, self.phrases)

    def is_neutral(self, status: str) -> bool:
        return bool(_find(status, {self.usual: self.neutral}))

    def flag(self, header: str) -> dict[bool, str] | None:
        """The meanings of yes and no under a header such as `Discontinued`, or None if it is no such header."""
        yes, no = _find(header, self.if_yes), _find(header, self.if_no)
        return {True: yes or self.usual, False: no or self.usual} if yes or no else None


_VOID = "cancelled, cancelled date, void, voided, voided date, deleted, deleted date, storno, gelöscht"
_NOT_YET = (
    "draft, quote, quote sent, quoted, rfq, rfq sent, request for quote, proposal, proposed, pro forma, proforma, "
    "requisition, suggested, to approve, pending approval, awaiting approval, pending supervisor approval, "
    "not approved, unapproved, unreleased"
)
_FAILED = "rejected, declined, denied, lost, expired, failed, abandoned"
_ENDED = (
    "closed, closed short, finally closed, force closed, manually closed, closed for receiving, complete, done, "
    "finished, archived, received, received complete, partial received closed, invoiced, to bill, to invoice, "
    "pending bill, pending billing, returned, refunded"
)
_GOING = (
    "open, active, new, order, purchase order, po, sale order, placed, issued, sent, submitted, released, approved, "
    "authorised, authorized, confirmed, order confirmed, unconfirmed, awaiting confirmation, due, "
    "acknowledged, accepted, booked, firm, locked, "
    "purchase, pending, outstanding, expected, scheduled, processing, in process, in progress, started, "
    "in production, transit, tránsito, unterwegs, en cours, en curso, open order, backorder, back order, "
    "backordered, on time, late, delayed, overdue, not received, pending receipt, pending delivery, awaiting delivery, "
    "awaiting receipt, to receive, to receive and bill, to deliver, to deliver and bill, not shipped, unfulfilled, "
    "pending fulfillment, awaiting shipment, allocated, picked, picking, packed, not invoiced, unpaid"
)
_IN_PART = (
    "partial, partial received, part received, partial delivery, partial receipt, "
    "pending billing partial received"
)

ITEMS = Vocabulary(
    {"discontinued": "it is not to be bought again", "active": "it is still bought"},
    {
        "discontinued": "discontinued *, disc, obsolete *, inactive, not active, disabled, archived, deleted, "
        "delisted, dead, retired, withdrawn, blocked, purchase blocked, stopped, "
        "cancelled, end of life, eol, phase out, phased out, phasing out, "
        "run out, sell through, do not reorder, do not order, do not buy, auslauf, auslaufartikel, fin de vie, baja",
        "active": "active, live, current, enabled, released, approved, ok, published, out of stock, low stock, alta",
    },
    if_yes={
        "discontinued": "discontinued, obsolete, inactive, disabled, archived, deleted, delisted, blocked, "
        "purchase blocked, purchase stopped, end of life, eol, phase out, do not reorder, do not order, do not buy, "
        "deletion, auslauf, auslaufartikel, löschvormerkung"
    },
    if_no={
        "discontinued": "active, item active, enabled",
        # What cannot be bought may be made.
        UNKNOWN: "can be purchased, purchasable, purchase item, allow purchase",
    },
    neutral="new, normal, regular, standard, core, seasonal, mature, growth, launch, available, stocked, in stock",
)

_HELD_BACK = (
    "blocked, quarantine, damaged, expired, hold, on hold, at subcontractor, "
    "held, qc hold, qa hold, quality hold, quality inspection, "
    "under inspection, restricted, restricted use, unusable, unsellable, unavailable, recalled, non nettable, "
    "subcontractor, subcontracting, subcontracted, with subcontractor, at supplier, with supplier, lohnbearbeiter, "
    "sous traitant, subcontratista"
)
_GONE = (
    "destroyed, scrap, scrapped, rejected, lost, missing, written off, faulty, broken, failed, not available, "
    "abgelaufen, périmé, caducado, blocked warehouse, at customer, customer consignment"
)
_CHECKED = "qc, qi, inspection"
_SET_ASIDE = "reserved, allocated, committed, picked"


def _with_stock(phrases: str) -> str:
    return ", ".join(f"{phrase}, {phrase} stock" for phrase in phrases.split(", "))


STOCK = Vocabulary(
    {
        "unusable": "it cannot be sold or used",
        "reserved": "it is set aside for orders",
        "usable": "it is free",
    },
    {
        "unusable": _with_stock(f"{_HELD_BACK}, {_GONE}, {_CHECKED}"),
        "reserved": _with_stock(_SET_ASIDE),
        UNKNOWN: "transit, consignment, returned, return",
        "usable": _with_stock(
            "ok, good, available, usable, sellable, saleable, free, unrestricted, unrestricted use, released, "
            "approved, accepted, passed, active, on hand, low, out, reorder, overstock, excess, "
            "nettable, frei, frei verwendbar, libre"
        ),
    },
    if_yes={"unusable": _HELD_BACK, "reserved": _SET_ASIDE},
    if_no={"unusable": "available, usable, sellable, nettable"},
    neutral="new, normal, standard, own, internal, in stock",
)
UNUSABLE_PLACES = "blocked|quarantine|damaged|expired|scrap|rejected|subcontractor|subcontracting"
"""Terms that show a place to hold no usable stock, whatever else its name says."""
UNUSABLE_QUANTITIES = ", ".join(
    f"{phrase}, {phrase} quantity, {phrase} stock" for phrase in f"{_HELD_BACK}, {_CHECKED}".split(", ")
)


def _orders(ended: str, going: str) -> Vocabulary:
    return Vocabulary(
        {"closed": "nothing more is to come, or it is not yet an order", "open": "the rest is still to come"},
        {
            "closed": f"{_VOID}, cancel, cancelled *, {_NOT_YET}, {_FAILED}, {_ENDED}, {ended}",
            "partial": _IN_PART,
            UNKNOWN: "return *, credit *, blanket *, planned, hold",
            "open": f"{_GOING}, {going}",
        },
        if_yes={
            "closed": f"{_VOID}, closed, closed date, closed short, complete, received, "
            f"delivery complete, deletion, {ended}"
        },
        if_no={"closed": "open, active, approved"},
        neutral="standard, normal, regular, item, goods, stock",
    )


# What a supplier has shipped is still to come, and what the firm has shipped to a customer is not.
PURCHASES = _orders("endlieferung, löschkennzeichen", "shipped, partial shipped")
BOOKINGS = _orders("shipped", "partial shipped, paid")

SALES = Vocabulary(
    {"ignore": "no goods were sold", "return": "goods came back", "sale": "goods were sold or used"},
    {
        UNKNOWN: "purchase *, transfer *, adjustment *, adjust *, scrap *, blanket *, receipt, stock, hold, "
        "r, ret, rtn, cm, cn, cr",
        "ignore": f"{_VOID}, {_NOT_YET}, {_FAILED}, cancel, quote *, cancelled *, void *, voided *, deleted *, "
        "ignore, draft *, lost *, pro forma *, proforma *, forecast *, budget *, value, sale value, net value",
        "reversed": "returned, refunded",
        "return": "return *, refund *, returned order, credit, credit memo *, credit note *, crn, rma, gutschrift, "
        "avoir, abono, nota de crédito",
        "invoice": "invoice, inv, sale invoice, tax invoice, customer invoice, posted invoice, pos invoice, "
        "out invoice, cash sale, sale receipt",
        "order": "order, sale order, customer order",
        "shipment": "shipment, sale shipment, delivery, delivery note, lieferschein, bon de livraison, albarán",
        "sale": "sale *, sold, usage, consumption, demand, actual, actuals, quantity, units, units sold, "
        "closed, complete, done, posted, final, invoiced, paid, unpaid, partial paid, partial refunded, overdue, "
        "open, new, active, pending, processing, in process, in progress, confirmed, approved, released, authorized, "
        f"submitted, sent, shipped, not shipped, unfulfilled, partial shipped, transit, received, {_IN_PART}, "
        "part paid, late, on time, backorder, backordered, ok, success",
    },
    if_yes={
        "ignore": _VOID,
        "reversed": "returned, returned date, return date, refunded",
        "return": "return, refund, credit note",
    },
    neutral="standard, normal, regular, item, goods, retail, wholesale, online, web, store, pos, cash, card, "
    "pickup, collection, takeaway, dine in",
)
STAGES = ("invoice", "shipment", "order")
"""Documents of one and the same sale. A file that has several counts the first, and asks about the others."""

EVENTS = Vocabulary(
    {"ignore": "it did not or will not take place", "active": "it did or will"},
    {
        "ignore": f"{_VOID}, ignore, draft, proposed, rejected, inactive",
        "active": "active, live, running, planned, scheduled, upcoming, approved, confirmed, complete, done, "
        "finished, ended, expired, closed",
    },
    if_yes={"ignore": _VOID},
)

RECEIPTS = Vocabulary(
    {"ignore": "no goods came", "received": "the goods came"},
    {
        "ignore": f"{_VOID}, ignore, draft",
        "received": f"received, posted, submitted, accepted, complete, done, closed, invoiced, to bill, ok, {_IN_PART}",
    },
    if_yes={"ignore": _VOID},
)

RECIPES = Vocabulary(
    {"inactive": "it is not used", "phantom": "it is never stocked", "active": "it is made this way"},
    {
        "inactive": f"{_VOID}, inactive, not active, obsolete, superseded, archived, closed, expired, disabled, "
        "discontinued, draft, under development, old",
        "phantom": "phantom *, kit, sale kit, bundle, fantôme, fantasma, bausatz",
        UNKNOWN: "by item, co item, byproduct, coproduct, alternative, alternate, substitute, virtual",
        "default": "default",
        "active": "active, current, released, approved, certified, submitted, valid, live, "
        "manufacture this item",
    },
    if_yes={
        "inactive": "inactive, obsolete, discontinued, disabled, archived",
        "phantom": "phantom, phantom item, phantom bom, phantom component, phantom line, kit",
        "default": "default, default bom",
    },
    if_no={"inactive": "active, bom active, current"},
    neutral="normal, standard, item, component, material, stock, make, manufacture, manufacturing, production, "
    "production bom, assembly, subcontract, subcontracting",
)
