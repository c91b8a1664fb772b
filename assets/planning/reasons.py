"""Why each series is or is not ordered, in a planner's words. The numbers in a reason add up."""

import polars as pl

col = pl.col
DEMAND = col("expected_demand") + col("sends")


def units(value: str | pl.Expr, decimals: int = 1) -> pl.Expr:
    exact = col(value) if isinstance(value, str) else value
    text = (exact.cast(pl.Float64).round(decimals) + 0.0).cast(pl.String).str.strip_suffix(".0")
    return text.replace("-0", "0")


def money(value: str | pl.Expr) -> pl.Expr:
    return units(value, 2)


def when(test: pl.Expr, text: str, *values: str | pl.Expr) -> pl.Expr:
    return pl.when(test).then(pl.format(text, *values) if values else pl.lit(text))


def _usage() -> pl.Expr:
    """What was made of a series' recorded demand, where others also use it."""
    share, stated = col("own_share"), col("includes_usage")
    what = pl.when("component").then(pl.lit("what its parents use")).otherwise(pl.lit("what it ships on"))
    taken = pl.when(stated.is_null()).then(pl.lit("is taken to be")).otherwise(pl.lit("is"))
    return pl.when(col("recorded_to_used") > 0).then(
        pl.coalesce(
            when(share == 1, "Its recorded demand {} on top of {}.", taken, what),
            when(share == 0, "Its recorded demand {} {}, and is not counted again.", taken, what),
            pl.format("Its recorded demand {} {} plus {}% of its own.", taken, what, units(share * 100, 0)),
        )
    )


def _position() -> list[pl.Expr]:
    later, counted = col("on_order") - col("in_time") - col("placed"), col("counted")
    stock = (
        pl.when(counted.is_null())
        .then(pl.lit("No stock count"))
        .otherwise(pl.format("{} on hand", units("on_hand")))
    )
    fed = col("required_by").is_not_null() | col("component") | col("supplies")
    use = pl.when(fed).then(pl.lit("be needed")).otherwise(pl.lit("sell"))
    return [
        pl.format(
            "{} and {} on order, against {} expected to {} by {}.",
            *(stock, units("in_time"), units(DEMAND), use, "covers_until"),
        ),
        when(col("required_by").is_not_null(), "Of that, {} are for {}.", units("required"), "required_by"),
        when(col("supplies"), "The locations that it supplies will ask for {} of that.", units("sends")),
        _usage(),
        when(col("booked") > 0, "Customers have booked {} of that.", units("booked")),
        when(col("backlog") > 0, "{} more are overdue to customers.", units("backlog")),
        when(counted < 0, "The stock count is negative ({}).", units(counted)),
        when(
            counted - col("on_hand") > 0.05,
            "{} more in stock expire unsold.",
            units(counted - col("on_hand")),
        ),
        when(col("short_dated") > 0.05, "{} of those on hand will expire first.", units("short_dated")),
        when(col("overdue") > 0, "{} on order are overdue.", units("overdue")),
        when(later > 1e-6, "{} more on order come later.", units(later)),
        when(col("rescheduled"), "The dates follow the supplier's order days and closures."),
    ]


def _proposal() -> list[pl.Expr]:
    need, proposed = col("need"), col("proposed") + col("netted")
    spare = col("on_hand") + col("in_time") - col("short_dated") - col("backlog") - DEMAND
    margin = spare + col("missed") + need
    # With a cost per order, what lies above the reorder point is there to make the order last.
    batch = (
        (margin - (col("reorder_point") + col("netted") - DEMAND).clip(0)).clip(0, need)
        * (col("order_cost") > 0)
    ).fill_null(0)
    lasting = when(batch >= 0.05, " and {} to spread the order cost", units(batch)).fill_null("")
    raised, capped = proposed > need + 0.05, (proposed < need - 1e-4) & col("max_stock").is_not_null()
    lot = pl.coalesce(
        when(need < col("min_order"), " (the minimum order is {})", units("min_order", 4)),
        when(col("pack_size") != 1, " (packs of {})", units("pack_size", 4)),
        pl.lit(""),
    )
    return [
        when(
            (need > 0) & (col("missed") >= 0.05),
            "{} will be missed before this order arrives.",
            units("missed"),
        ),
        when(
            need > 0,
            "With a safety margin of {}{}, the need is {}.",
            units(margin - batch),
            lasting,
            units(need.clip(0.1)),
        ),
        when(
            (need > 0) & (col("late_margin") >= 0.5),
            "Late deliveries raise the reorder point by about {}.",
            units("late_margin", 0),
        ),
        when(raised, "Rounded up to {}{}.", units(proposed, 4), lot),
        when(
            capped & (proposed > 0),
            "Cut to {}, as no more fits under max_stock of {}.",
            units(proposed, 4),
            units("max_stock"),
        ),
        when(
            capped & (proposed == 0),
            "The smallest order does not fit under max_stock of {}.",
            units("max_stock"),
        ),
        when(
            (col("netted") > 0) & (col("proposed") > 0),
            "Cut to {}, which lasts until the later open orders arrive.",
            units("proposed", 4),
        ),
        when(
            (col("netted") > 0) & (col("proposed") == 0),
            "A second lot would cost more than the shortage until the open order arrives, so expedite that instead.",
        ),
        when((need <= 0) & (spare >= 0), "That leaves a margin of {}, so no order is needed.", units(spare)),
        when(
            (need <= 0) & (spare < 0),
            "That is {} short, but the {} policy orders nothing today.",
            units(-spare),
            "policy",
        ),
        when(
            (need > 0) & (col("expected_waste") > 0),
            "The smallest order is more than sells before expiry: expect to waste {}.",
            units("expected_waste"),
        ),
    ]


def _rules() -> list[pl.Expr]:
    fixed, packs = col("order_override"), col("order_override") / col("pack_size")
    odd = ((packs - packs.round()).abs() > 1e-6) | (fixed < col("min_order"))
    full = col("on_hand") + col("on_order") - col("placed") + fixed > col("max_stock")
    return [
        when(fixed.is_not_null(), "Override: order {}.", units(fixed, 4)),
        when((fixed > 0) & (odd | full), "That breaks the pack size, minimum order or max_stock."),
        when(
            col("top_up") > 0,
            "Topped up by {} to reach the supplier's minimum of {}.",
            units("top_up", 4),
            money("min_order_value"),
        ),
        when(
            col("waiting"),
            "Waits, as the supplier's minimum of {} is not yet worth reaching.",
            money("min_order_value"),
        ),
        when(col("cut") > 0, "The budget cuts {}, as other units return more.", units("cut", 4)),
        when(col("rationed") > 0, "Rationed: {}", "rationing"),
        when(col("placed") > 0, "{} were already ordered today.", units("placed", 4)),
    ]


def _joined(parts: list[pl.Expr]) -> pl.Expr:
    return pl.concat_str(parts, separator=" ", ignore_nulls=True).replace("", None)


def rationing() -> pl.Expr:
    """Why a transfer is less than was asked, for the columns of `proposals`."""
    own = when(col("source_own") >= 0.05, " and {} expected by its own customers", units("source_own"))
    return when(
        col("rationed") > 0,
        "{} has {} free against requests for {}{}, so this transfer is {} short.",
        *("source", units("source_free"), units("source_asked"), own.fill_null(""), units("rationed", 4)),
    )


def reason() -> pl.Expr:
    """For the columns of `decisions`."""
    barred = pl.coalesce(
        when(col("stopped"), "Override: orders are stopped."),
        when(col("replaced_by").is_not_null(), "Not ordered, as {} replaces it.", "replaced_by"),
        when(~col("order_day"), "Not ordered today: the supplier next takes orders on {}.", "order_date"),
        when(~col("reviewed"), "Not ordered today: its next review is on {}.", "next_review"),
    )
    parts = [
        *_position(),
        when(col("override").str.contains("forecast"), "Override: the forecast is the planner's."),
        pl.coalesce(barred, _joined(_proposal() + _rules())),
        when(col("override_note").is_not_null(), "Note: {}", "override_note"),
    ]
    unknown = pl.format(
        "The stock is not known, so there is no order. {} are expected to sell by {}.",
        units("expected_demand"),
        "covers_until",
    )
    return pl.when("stock_known").then(_joined(parts)).otherwise(unknown)
