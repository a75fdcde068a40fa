"""JUnit XML: a test case for each requirement and slice, which fails if the gate does."""

from xml.etree import ElementTree

from seqcert._core.text import one_line
from seqcert.certificate.evaluations import text
from seqcert.certificate.evaluations.stored import MetricClaim
from seqcert.report.evaluations import summary
from seqcert.report.evaluations.filing import Filing


def _add(
    parent: ElementTree.Element, tag: str, body: str | None = None, **attributes: object
) -> ElementTree.Element:
    """XML has no way to write most control characters, so they are spelled out."""
    child = ElementTree.SubElement(
        parent, tag, {name: one_line(str(value)) for name, value in attributes.items()}
    )
    child.text = body
    return child


def _add_case(suite: ElementTree.Element, claim: MetricClaim, filing: Filing) -> None:
    result = filing.result
    where = "" if claim.slice is None else f" in {result.asked.roles.by or 'slice'}={claim.slice}"
    case = _add(suite, "testcase", classname=suite.get("name"), name=f"{claim.requirement}{where}")
    numbers = (
        f"Observed {text.number(claim.observed, claim.is_share)}, limit {text.limit_of(claim)} "
        f"({claim.basis}), required {text.requirement_of(claim)}."
    )
    if not claim.lets_pass(result.accepted):
        message = f"{claim.verdict}: {filing.worded(claim.reason or numbers)}"
        _add(
            case, "failure", f"{one_line(message)}\n{numbers}", type=claim.verdict, message=message
        )
    elif claim.verdict != "pass":
        _add(case, "skipped", message="No row of the slice counts, and that was accepted.")
    _add(case, "system-out", "\n".join([numbers, *map(one_line, summary.cautions(filing))]))


def junit(filing: Filing) -> str:
    result, root = filing.result, ElementTree.Element("testsuites")
    suite = _add(root, "testsuite", name=result.name or "seqcert")
    properties = _add(suite, "properties")
    for name, value in (*summary.facts(result), ("Digest", result.digest)):
        _add(properties, "property", name=name.lower(), value=value)
    for claim in result.claims:
        if claim.requirement is not None:
            _add_case(suite, claim, filing)
    if result.passed is None:  # an empty suite is shown as a pass, or as a broken file
        case = _add(suite, "testcase", classname=suite.get("name"), name="requirements")
        _add(case, "skipped", message="No requirement was set.")
    recheck = map(one_line, ("To re-check it:", filing.command, *filing.command_notes))
    _add(suite, "system-out", "\n".join([text.describe(result, True, filing.worded), "", *recheck]))
    counted = {"tests": "testcase", "failures": "testcase/failure", "skipped": "testcase/skipped"}
    counts = {name: str(len(suite.findall(path))) for name, path in counted.items()}
    suite.attrib |= {**counts, "errors": "0", "time": "0"}
    root.attrib |= {"tests": counts["tests"], "failures": counts["failures"], "errors": "0"}
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
