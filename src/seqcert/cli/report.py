from pathlib import Path
from typing import Annotated

from seqcert.cli import options as o


def command(
    file: Annotated[Path, o.argument("A saved certificate.", "CERT")],
    *,
    output: Annotated[Path, o.option("The page to write.", "-o", "--output", metavar="FILE.html")],
) -> None:
    """Write a self-contained HTML page for a certificate."""
    from seqcert import Certificate, report
    from seqcert._core.files import write_atomically
    from seqcert.cli import console

    console.check_request([output], [file])
    write_atomically(output, report.to_html(Certificate.load(file)))
    console.note(f"Wrote {output}.")
