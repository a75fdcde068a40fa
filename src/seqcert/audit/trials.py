"""One run of a scenario: its rows go through `evaluate`, and through the usual methods."""

from dataclasses import dataclass
from typing import Any

from seqcert._core.reading import Columns
from seqcert.audit.runs import generator
from seqcert.audit.scenarios import Judged, Scenario
from seqcert.audit.sources import Rows
from seqcert.certificate.evaluations.stored import Asked, Roles
from seqcert.designs.resolve import Declaration
from seqcert.evaluation.case import Case
from seqcert.evaluation.gate import evaluation
from seqcert.io.tables.evaluated import read_evaluated


@dataclass(frozen=True)
class Outcome:
    judged: Judged
    warnings: frozenset[str] = frozenset()
    blocked_by: frozenset[str] = frozenset()


def _case(columns: Rows, declaration: Declaration, **request: Any) -> Case:
    """As `evaluate` builds it, which lies in a layer above."""

    def named(*roles: str) -> dict[str, Any]:
        return {role: role for role in roles if role in columns}

    asked = Asked(
        columns=Columns(**named("truth", "pred", "time")),
        roles=Roles(score=tuple(named("score")), **named("baseline", "cutoff")),
        **request,
    )
    return Case.of(*read_evaluated(None, columns, asked, declaration))


@dataclass(frozen=True)
class Trial:
    scenario: Scenario
    confidence: float
    seed: int
    proved_runs: int

    def outcomes(self, number: int) -> dict[str, Outcome]:
        """By method."""
        scenario, rng = self.scenario, generator(self.seed, self.scenario.process, number)
        rows = scenario.source.simulate(rng)
        ours, usual = {}, {}
        for method, declaration in scenario.source.declarations(rows).items():
            proved = method == "proved"
            if proved and (number >= self.proved_runs or scenario.metric == "average_precision"):
                continue
            request = scenario.request(proved)
            case = _case(scenario.columns(rows), declaration, confidence=self.confidence, **request)
            result = evaluation(case, None)
            ours[method] = Outcome(
                scenario.ours(result),
                frozenset(notice.code for notice in result.warnings),
                frozenset(code for claim in result.claims for code in claim.blocked_by),
            )
            if not proved:
                usual = scenario.usual(rows, case, rng)
        return ours | {method: Outcome(judged) for method, judged in usual.items()}
