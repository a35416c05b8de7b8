"""The account of a table that lies in several files."""

from collections.abc import Mapping

from fitline.data.account import Account
from fitline.errors import listing


def file_account(accounts: Mapping[str, Account]) -> Account:
    """Line numbers mean nothing without their file, so skipped lines become sentences."""
    doubts = [f"In {title}: {doubt}" for title, one in accounts.items() for doubt in (*one.skipped_note(), *one.doubts)]
    remarks = [f"In {title}: {remark}" for title, one in accounts.items() for remark in one.remarks]
    return Account(f"{len(accounts):,} files ({listing(accounts)})", (), {}, remarks, doubts)
