from pathlib import Path
from typing import Annotated

from seqcert.cli import options as o


def command(
    file: Annotated[Path, o.argument("A saved certificate.", "CERT")],
    *,
    output: Annotated[Path, o.option("The page to write.", "-o", "--output", metavar="FILE.html")],
) -> None:
    """Write a self-contained HTML page for a certificate."""
    from seqcert import Certificate
    from seqcert._core.files import write_atomically
    from seqcert.cli import console
    from seqcert.cli.wording import with_flags
    from seqcert.report.page import page

    console.check_request([output], [file])
    write_atomically(output, page(Certificate.load(file), with_flags))
    console.note(f"Wrote {output}.")


def check_format(path: Path) -> Path:
    return path


def write_report(result: object, path: Path, saved_as: Path | None) -> None:
    raise NotImplementedError
