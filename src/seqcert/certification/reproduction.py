"""Holds a stored certificate against a fresh one from the same inputs.

One of the present format must come out the same. An older one was worded otherwise and could be
looser, so it must only claim no more, and assume no less, than the fresh one.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator

from seqcert.certificate import Assumption, Certificate, Notice
from seqcert.certificate.model import FORMAT_VERSION
from seqcert.certificate.text import limits_of
from seqcert.certification.findings import Finding, same
from seqcert.certification.laws import Claim, claims_of
from seqcert.certification.losses import OWN_COLUMNS, UNNAMED_RIVAL, WITH_CLASS

_OLDER_TOLERANCE = 1e-6  # relative; allowances for rounding have grown
# These follow from the values alone, or from the file that the options name. The others depend on
# how a file is laid out, or on who calls.
_FROM_VALUES = frozenset(
    {
        *("constant_losses", "drift", "few_episodes", "small_class", "too_short", "vacuous"),
        *("class_balanced", "class_blocks", "duplicates", "short_groups", "unequal_groups"),
        *("estimated_dependence", "similar_labels", "unmatched_labels"),
    }
)
_FROM_FILES = frozenset({"duplicate_times", "row_order", "time_gaps", "unseen_states"})
_FITTED_COLUMN = re.compile(r'(?<=The fitted column, ")[^"]*')
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?(?:e[+-]\d+)?")


def _is_older(stored: Certificate) -> bool:
    return stored.format_version < FORMAT_VERSION


def _no_stronger(stored: Claim, fresh: Claim) -> bool:
    def below(a: float | None, b: float | None) -> bool:
        return a is b if a is None or b is None else a <= b + _OLDER_TOLERANCE * abs(b)

    return below(fresh.bound, stored.bound) and below(stored.lower, fresh.lower)


def _claim_faults(stored: Certificate, fresh: Certificate) -> Iterator[str]:
    for name in ("basis", "predictor", "method", "estimand", "data"):
        if (theirs := getattr(stored, name)) != (ours := getattr(fresh, name)):
            yield f"Its {name} is '{theirs}', but the inputs give '{ours}'."
    if stored.hashes.keys() != fresh.hashes.keys():
        yield "It names a model, but was not computed from one."
    if len(claims_of(stored)) != len(claims_of(fresh)):
        yield "It has other further claims than the inputs give."
        return
    for old, new in zip(claims_of(stored), claims_of(fresh), strict=True):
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


def _figures(item: Assumption) -> list[float]:
    return [float(text.replace(",", "")) for text in _NUMBER.findall(item.statement)]


def _names_its_column(stored: Certificate, item: Assumption) -> bool:
    """Callers name a fitted column differently, but the command's options say which it was."""
    flags, names = stored.options.get("dependence", {}), _FITTED_COLUMN.findall(item.statement)
    if not names or "markov_order" not in flags:
        return True
    if "state" in flags:
        return names == [flags["state"].replace('"', "'")]
    return names[0].removesuffix(WITH_CLASS) in OWN_COLUMNS


def _says_the_same(stored: Certificate, old: Assumption, new: Assumption) -> bool:
    if not _is_older(stored):
        texts = {_FITTED_COLUMN.sub("", item.statement) for item in (old, new)}
        return len(texts) == 1 and _names_its_column(stored, old)
    if stored.evidence["dependence"]["kind"] != "mixing" or new.status == "assumed":
        return True
    # Version 1 printed six digits.
    return all(any(math.isclose(a, b, rel_tol=1e-5) for b in _figures(new)) for a in _figures(old))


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


def _removed_warnings(stored: Certificate, fresh: Certificate) -> list[Notice]:
    required = _FROM_VALUES | (_FROM_FILES if stored.options else frozenset())
    if _is_older(stored):  # it raised these in fewer cases, or not at all
        required -= {"class_blocks", "short_groups"}
        required -= {"unequal_groups"} if stored.data == "training" else set()
        return [notice for notice in unlisted_warnings(stored, fresh) if notice.code in required]
    return [w for w in fresh.warnings if w.code in required and w not in stored.warnings]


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
    other = (
        "They have other rows, another order, or other columns: labels, losses or a second model."
    )
    yield Finding("The data are the certified ones.", [] if held else [other])
    if not held:
        return
    tighter = ", or tighter ones" if _is_older(stored) else ""
    yield Finding(
        f"Recomputing from the data gives the same claims{tighter}.",
        list(_claim_faults(stored, fresh)),
    )
    if stored.per_class or stored.against:
        yield Finding("The names are those in the data.", list(_name_faults(stored, fresh)))
    by_code = ", going by their codes and figures" if _is_older(stored) else ""
    yield Finding(
        f"The assumptions are those that the bound needs{by_code}.",
        list(_assumption_faults(stored, fresh)),
    )
    hidden = _knew_of_contradiction(stored, fresh) and not stored.contradicted
    yield Finding.that("No contradiction was removed.", not hidden)
    removed = list(map(str, _removed_warnings(stored, fresh)))
    yield Finding("No warning about the data's values or order was removed.", removed)
