"""The layout of what is said about the data themselves."""

from fitline.data.account import Account
from fitline.data.describe import Description
from fitline.data.row_labels import labelled_row
from fitline.data.sources.source import Source
from fitline.errors import LISTED, counted, listing, quoted
from fitline.fit.audit import Audit
from fitline.render.privacy import Privacy
from fitline.render.table import Document, Table, confidential, notes


def _account(account: Account, privacy: Privacy) -> Document:
    document: Document = [privacy.origin(f"Read {account.origin}."), *map(privacy.remark, account.remarks)]
    for reason, count in account.counts.items():
        lines = [one for one in account.skipped if one.reason == reason]
        start = f", starting {quoted(lines[0].text)}" if lines[0].text else ""
        skipped = f"Skipped line {listing((one.line for one in lines), count)}: {reason}"
        document.append(confidential(f"{skipped}{start}.", f"{skipped}."))
    return document


def audit(value: Audit, source: Source, *, labelled: bool = False) -> Document:
    """`labelled` adds the rows' labels in a pandas index, which a page for other readers does without."""

    def listed(numbers: list[int], total: int) -> str:
        return listing((labelled_row(source, number) if labelled else number for number in numbers[:LISTED]), total)

    tally, privacy = value.tally, Privacy(source, value.profiles)
    document = [*_account(value.account, privacy), f"Used {tally.used:,} of {counted(tally.read, 'row')}."]
    found = [(name, "missing", profile.missing) for name, profile in value.profiles.items() if profile.missing.count]
    for name, profile in value.profiles.items():
        found += [(name, f"{code:g}, a code for missing? (used)", places) for code, places in profile.suspects.items()]
    rows = [(name, what, f"{at.count:,}", listed(at.rows, at.count)) for name, what, at in found]
    if value.weightless:
        rows.append(("(weights)", "zero", f"{tally.weightless:,}", listed(value.weightless, tally.weightless)))
    if value.excluded:
        rows.insert(
            0, ("(subset)", f"outside {value.subset}", f"{tally.excluded:,}", listed(value.excluded, tally.excluded))
        )
    if rows:
        document += ["", Table(["Column", "Value", "Count", "Rows"], list(zip(*rows, strict=True)), "<<><")]
    return document + notes([privacy.doubt(doubt) for doubt in value.account.doubts])


def description(value: Description, source: Source) -> Document:
    columns, privacy = value.columns(), Privacy(source, source.names)
    rows = max((profile.rows for profile in value.profiles.values()), default=0)
    cells = [columns["column"], columns["type"], [f"{count:,}" for count in columns["missing"]], columns["values"]]
    return [
        *_account(value.account, privacy),
        f"{counted(rows, 'row')}, {counted(len(value.profiles), 'column')}.",
        "",
        Table(["Column", "Type", "Missing", "Values"], cells, "<<><"),
        *notes([*map(privacy.doubt, value.account.doubts), *map(privacy.origin, value.problems.values())]),
    ]
