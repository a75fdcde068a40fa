"""Holds a stored certificate against a fresh one from the same inputs.

One of the present format must come out the same. An older one was worded otherwise and could be
looser, so it must only claim no more, and assume no less, than the fresh one.
"""

import re
from collections import Counter
from collections.abc import Iterator

from seqcert.certificate import Assumption, Certificate, Notice
from seqcert.certificate.model import FORMAT_VERSION
from seqcert.certificate.text import limits_of
from seqcert.certification.findings import Finding, same
from seqcert.certification.laws import Claim, families_of
from seqcert.certification.losses import UNNAMED_RIVAL

_OLDER_TOLERANCE = 1e-6  # relative; allowances for rounding have grown
# Every release raises these from the values alone, or from the file that the options name. Others
# depend on how a file is laid out, or are newer than some certificates.
_FROM_VALUES = frozenset(
    {
        *("constant_losses", "drift", "few_episodes", "small_class", "too_short", "vacuous"),
        *("class_balanced", "class_blocks", "duplicates", "unequal_groups"),
        *("estimated_dependence", "similar_labels", "unmatched_labels"),
    }
)
_FROM_FILES = frozenset({"duplicate_times", "row_order", "time_gaps", "unseen_states"})
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?(?:e[+-]\d+)?")


def _is_older(stored: Certificate) -> bool:
    return stored.format_version < FORMAT_VERSION


def _claims(certificate: Certificate) -> list[Claim]:
    return [claim for family in families_of(certificate) for claim in family]


def _no_stronger(stored: Claim, fresh: Claim) -> bool:
    def below(a: float | None, b: float | None) -> bool:
        return a is b if a is None or b is None else a <= b + _OLDER_TOLERANCE * abs(b)

    return below(fresh.bound, stored.bound) and below(stored.lower, fresh.lower)


def _claim_faults(stored: Certificate, fresh: Certificate) -> Iterator[str]:
    for name in ("basis", "predictor", "method", "estimand"):
        if (theirs := getattr(stored, name)) != (ours := getattr(fresh, name)):
            yield f"Its {name} is '{theirs}', but the inputs give '{ours}'."
    if len(_claims(stored)) != len(_claims(fresh)):
        yield "It has other further claims than the inputs give."
        return
    for old, new in zip(_claims(stored), _claims(fresh), strict=True):
        if _is_older(stored):
            agrees = _no_stronger(old, new)
        else:
            agrees = same(*([c.bound, c.lower, c.terms, c.lower_terms] for c in (old, new)))
        if not same([old.n, old.empirical], [new.n, new.empirical]):
            yield "Its number of rows or its observed error is not that of the data."
        elif not agrees:
            differs = limits_of(old) != limits_of(new)
            given = limits_of(new) if differs else "other terms"
            yield f"It says {limits_of(old)}, but the inputs give {given}."


def _name_faults(stored: Certificate, fresh: Certificate) -> Iterator[str]:
    pairs = list(zip(stored.per_class, fresh.per_class, strict=False))
    rivals = stored.against, fresh.against
    if rivals[0] and rivals[1] and UNNAMED_RIVAL not in (rivals[0].name, rivals[1].name):
        pairs.append((rivals[0], rivals[1]))
    for old, new in pairs:
        if old.name != new.name:
            yield f"It says {old.name!r} where the data have {new.name!r}."


def _comparable(stored: Certificate, fresh: Certificate) -> list[list[Assumption]]:
    """Losses that came from predictions need no assumption that they are 0 or 1."""
    alike = stored.evidence.get("from_predictions") == fresh.evidence.get("from_predictions")
    return [
        [item for item in certificate.assumptions if alike or item.code != "binary_loss"]
        for certificate in (stored, fresh)
    ]


def _figures(item: Assumption) -> set[str]:
    return {f"{float(text.replace(',', '')):.5g}" for text in _NUMBER.findall(item.statement)}


def _says_the_same(stored: Certificate, old: Assumption, new: Assumption) -> bool:
    if not _is_older(stored):
        return len({re.sub(r'"[^"]*"', "", item.statement) for item in (old, new)}) == 1
    declares_mixing = stored.evidence["dependence"]["kind"] == "mixing" and new.status != "assumed"
    return not declares_mixing or _figures(old) <= _figures(new)


def _assumption_faults(stored: Certificate, fresh: Certificate) -> Iterator[str]:
    listed, needed = _comparable(stored, fresh)
    counts = [Counter(item.code for item in items) for items in (listed, needed)]
    for item in needed:
        if item.code in counts[1] - counts[0]:
            yield f"It does not list what the bound needs ({item.code}): {item.statement}"
    for item in listed:
        if item.code in counts[0] - counts[1]:
            yield f"It lists what the bound was not computed for ({item.code}): {item.statement}"
    if counts[0] != counts[1]:
        return
    by_code = (sorted(items, key=lambda item: item.code) for items in (listed, needed))
    for old, new in zip(*by_code, strict=True):
        if not _says_the_same(stored, old, new):
            yield f"It says: {old.statement} But the bound needs: {new.statement}"
        if (old.status == "assumed") != (new.status == "assumed"):
            yield f"It marks '{old.code}' as {old.status}, but that is {new.status}."
    if not _is_older(stored) and not same(
        stored.evidence["dependence"], fresh.evidence["dependence"]
    ):
        yield "The dependence that it records is not the one that was given."


def _knew_of_contradiction(stored: Certificate, fresh: Certificate) -> bool:
    """Version 1 tested only the errors, and only against a mixing that it had not to fit."""
    if not _is_older(stored):
        return fresh.contradicted
    tested = not {"fitted chain", "coupling"} & set(stored.budget)
    return tested and "errors" in fresh.evidence["contradicted_by"]


def _required_warnings(stored: Certificate) -> frozenset[str]:
    codes = _FROM_VALUES | (_FROM_FILES if stored.options else frozenset())
    if not _is_older(stored):
        return codes | {"short_groups"}
    with_model = "model" in stored.hashes and stored.evidence["dependence"]["kind"] == "independent"
    newer = {"class_blocks": not with_model, "unequal_groups": stored.data == "training"}
    return codes - {code for code, is_newer in newer.items() if is_newer}


def unlisted_warnings(stored: Certificate, fresh: Certificate) -> list[Notice]:
    listed = {notice.code for notice in stored.warnings}
    return [notice for notice in fresh.warnings if notice.code not in listed]


def rewordings(stored: Certificate, fresh: Certificate) -> list[Notice]:
    """Declarations that are now stated more exactly, which a reader must still be able to sign."""
    listed = {item.statement for item in stored.assumptions}
    return [
        Notice(code="assumption_reworded", message=f"In full, the bound assumes: {item.statement}")
        for item in fresh.assumptions
        if item.status != "assumed" and item.statement not in listed
    ]


def compared(stored: Certificate, fresh: Certificate) -> Iterator[Finding]:
    held = stored.hashes.get("data") == fresh.hashes["data"]
    yield Finding.that("The data are the certified ones.", held)
    if not held:
        return
    tighter = ", or tighter ones" * _is_older(stored)
    yield Finding(
        f"Recomputing from the data gives the same claims{tighter}.",
        list(_claim_faults(stored, fresh)),
    )
    if stored.per_class or stored.against:
        yield Finding("The names are those in the data.", list(_name_faults(stored, fresh)))
    yield Finding(
        "The assumptions are those that the bound needs.", list(_assumption_faults(stored, fresh))
    )
    hidden = _knew_of_contradiction(stored, fresh) and not stored.contradicted
    yield Finding.that("No contradiction was removed.", not hidden)
    required = _required_warnings(stored)
    removed = [str(w) for w in unlisted_warnings(stored, fresh) if w.code in required]
    yield Finding("No warning was removed.", removed)
