"""Measures the coverage of bounds on processes whose true risk is known."""

from seqcert.audit.coverage import Audit, Coverage, run
from seqcert.audit.metric_coverage import run_metrics
from seqcert.audit.processes import PROCESSES, Process, kernel_process

__all__ = ["PROCESSES", "Audit", "Coverage", "Process", "kernel_process", "run", "run_metrics"]
