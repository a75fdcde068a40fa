"""Prove that a net equals an automaton on every string, or find a string on which it does not."""

from seqcert.automata.dfa import DFA
from seqcert.automata.languages import sample_words, tomita
from seqcert.automata.proof import Proof, ProofRejected, verify
from seqcert.automata.verdict import Verdict, prove

__all__ = ["DFA", "Proof", "ProofRejected", "Verdict", "prove", "sample_words", "tomita", "verify"]
