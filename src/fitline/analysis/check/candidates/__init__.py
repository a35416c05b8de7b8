"""The remedies that are worth trying for a concern."""

from fitline.analysis.check.candidates.choice import Candidates
from fitline.analysis.check.candidates.subject import Candidate

__all__ = ["Candidate", "Candidates"]
