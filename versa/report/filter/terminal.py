"""What a filter removed and kept, as the terminal shows it."""

import math

from rich.table import Column

from versa.analysis.filter.selection import Amount, Selection
from versa.report.terminal import compact_table, plain_console, print_line, printable

_LABELS = {"unmet": "{}", "no value": "no value for {}", "failed": "{} failed"}
_HEADINGS = ("Clips", "Hours", "Clips by\nthis only", "Hours by\nthis only")


def print_selection(selection: Selection) -> None:
    whole = Amount.of(selection.rows)
    decimals = min(4, max(1, 3 - math.floor(math.log10(whole.hours or 1))))

    def cells(amount: Amount) -> tuple[str, str]:
        hours = f"{amount.hours:,.{decimals}f}" + ("+" if amount.untimed else "")
        return f"{amount.clips:,}", "?" if amount.untimed == amount.clips > 0 else hours

    numbers = (Column(heading, justify="right", no_wrap=True) for heading in _HEADINGS)
    table = compact_table(Column("Removed by", overflow="fold"), *numbers)
    for cause in selection.every_cause():
        alone, only = (Amount.of(selection.removed_by(cause, only)) for only in (False, True))
        label = printable(_LABELS[cause.kind].format(cause.subject))
        table.add_row(label, *cells(alone), *cells(only))
    table.add_section()
    table.add_row("Removed in all", *cells(Amount.of(selection.kept(False))))
    table.add_row("Kept", *cells(Amount.of(selection.kept())))
    table.add_row("Scored", *cells(whole))
    console = plain_console()
    console.print(table)
    if whole.untimed:
        print_line(
            console,
            f"The hours leave out the clips whose rows give no length: {whole.untimed:,} of "
            f"{whole.clips:,}.",
        )
    if others := selection.failed_elsewhere:
        step, reason = next(iter(others[0].errors.items()))
        print_line(
            console,
            f"Met every condition, but removed because another metric failed: {len(others):,}, "
            f"such as {others[0].key} ({step}: {reason}). To keep them, score without that metric.",
        )
