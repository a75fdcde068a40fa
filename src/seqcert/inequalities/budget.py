"""The failure probability, which can only be split."""

from collections.abc import Sequence
from dataclasses import dataclass

from seqcert._core.errors import GuardFailed, failure_probability


@dataclass
class _Account:
    name: str
    left: float
    spent: float = 0.0


class Budget:
    """A chance of being wrong. What a part or a rule is given is gone from the whole.

    All parts of one budget share a `ledger`, which says under which names it has ended up.
    """

    def __init__(self, failure_probability: float) -> None:
        self._account = _Account("", failure_probability)
        self._accounts = [self._account]

    @classmethod
    def of(cls, confidence: float, candidates: int = 1) -> "Budget":
        """For one of `candidates` that were tried on the same rows."""
        budget = cls(failure_probability(confidence))
        budget.keep(1 / candidates, "other candidates")
        return budget

    @property
    def left(self) -> float:
        return self._account.left

    @property
    def ledger(self) -> dict[str, float]:
        totals: dict[str, float] = {}
        for account in self._accounts:
            if account.name:
                totals[account.name] = totals.get(account.name, 0) + account.left + account.spent
        return totals

    def _opened(self, name: str, amount: float) -> "Budget":
        part = Budget(amount)
        part._account.name, part._accounts = name, self._accounts
        self._accounts.append(part._account)
        return part

    def take(self, amount: float, name: str | None = None) -> "Budget":
        """Split that much off, under a name of its own or else under this one's."""
        if not 0 <= amount <= self.left:
            raise GuardFailed(f"a failure probability of {amount:g} was taken from {self.left:g}")
        self._account.left -= amount
        return self._opened(name or self._account.name, amount)

    def keep(self, share: float, others: str) -> None:
        """Give up all but that share."""
        if share != 1:
            kept = self.left * share
            self.take(self.left - kept, others)
            self._account.left = kept  # the subtraction loses digits of a small share

    def split(self, parts: int | Sequence[str]) -> list["Budget"]:
        """All that is left, in equal parts: that many, or one under each name."""
        names = [self._account.name] * parts if isinstance(parts, int) else parts
        amount, self._account.left = self.left / len(names), 0.0
        return [self._opened(name, amount) for name in names]

    def spend(self) -> float:
        """All that is left, for one rule."""
        if not (amount := self.left) > 0:
            raise GuardFailed("a failure probability was spent twice")
        self._account.left, self._account.spent = 0.0, amount
        return amount

    def separate(self) -> "Budget":
        """As much again, outside the ledger: for a claim that stands alone, or for a what-if."""
        return Budget(self.left)
