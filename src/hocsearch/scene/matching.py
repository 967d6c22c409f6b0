"""Whether the best model is a match at all."""

import numpy as np

from hocsearch.scene.evidence import Evidence
from hocsearch.scene.misfit import Misfit

# What each fault counts for in the mismatch.
PER_UNEXPLAINED, PER_INTRUSION, PER_STRETCH = 0.5, 1.5, 0.4
PER_ODDNESS, PER_REFUTED, PER_ATYPICAL = 6.0, 0.8, 0.2
VIRTUAL = 0.5  # of the weight of empty space: virtual cameras see through what was not scanned
UNSCANNED = 1.5  # times the share of the points missed, beyond which what they see is put to that
FACADE, MOST_ATYPICAL = 1.7, 3.0  # beyond which they count no more: a lone front squashes any model
MISMATCH, VOUCHED_MISMATCH = 0.9, 0.8  # that rejects a model; the same if a label names its kind
DOUBT = 0.08  # of mismatch, over which the odds of the right kind fall by a factor of e


def mismatch(misfit: Misfit, evidence: Evidence) -> str | None:
    """Why the best model is nothing like the object, if it is not."""
    faults, limit = _faults(misfit, evidence), VOUCHED_MISMATCH if evidence.vouched else MISMATCH
    if sum(faults.values()) < limit:
        return None
    worst = " and ".join(text for text, weight in faults.items() if weight >= limit / len(faults))
    return f"The library holds nothing like it: the best model {worst}."


def chance_of_kind(misfit: Misfit, evidence: Evidence) -> float:
    """That the model is of the object's kind. It is even where a model is only just accepted."""
    if evidence.vouched:
        return 1.0
    excess = sum(_faults(misfit, evidence).values()) - MISMATCH
    return float(np.exp(-np.logaddexp(0, excess / DOUBT)))


def _faults(misfit: Misfit, evidence: Evidence) -> dict[str, float]:
    vouched, virtual = evidence.vouched, evidence.target.cameras.sensor is None
    unexplained, intruding, stretch = misfit.unexplained, misfit.intruding_far, misfit.stretch
    if vouched and virtual:
        space = PER_INTRUSION * min(intruding, UNSCANNED * unexplained)
    else:
        space = PER_INTRUSION * intruding + (0 if vouched else PER_REFUTED * misfit.refuted)
    faults = {
        f"misses {unexplained:.0%} of the object": PER_UNEXPLAINED * unexplained,
        f"has {intruding:.0%} of its surface in empty space": space * (VIRTUAL if virtual else 1),
        f"is distorted {np.exp(stretch):.1f} times": PER_STRETCH * min(stretch, FACADE),
    }
    if not vouched:
        faults["has a size that its kind never has"] = PER_ODDNESS * misfit.oddness
        faults["has unusual proportions"] = PER_ATYPICAL * min(misfit.atypical, MOST_ATYPICAL)
    return faults
