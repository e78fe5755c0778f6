"""A linear probe on the LSTM's states, which rules out tokens that are very unlikely to be in an entity."""

import numpy as np

# With fewer tokens, the cutoff cannot be validated, so the model gets no probe.
MIN_PROBE_TOKENS = 10_000
# The cutoff misses this fraction of the entity tokens in the sample, and is then lowered by the margin.
_MAX_MISS_RATE = 0.0003
_LOGIT_MARGIN = 0.1
# In an easily separated sample, the lowest entity logit says little about new text. This is about 5%.
_MAX_CUTOFF = -3.0
_ENTITY_PROBABILITY = 0.3  # above which a token counts as an entity token
_L2_PENALTY = 1.0
_NEWTON_STEPS = 8


def fit_probe(states: np.ndarray, probabilities: np.ndarray) -> np.ndarray | None:
    """Return (width + 1,) weights and bias. A token is a candidate where their logit is positive.

    states: (token_count, width) LSTM states.
    probabilities: (token_count,) the model's own probability that each token is in an entity.
    """
    is_entity = probabilities > _ENTITY_PROBABILITY
    if len(states) < MIN_PROBE_TOKENS or not is_entity.any():
        return None
    inputs = np.column_stack([states, np.ones(len(states), np.float32)])
    weights, penalty = np.zeros(inputs.shape[1]), _L2_PENALTY * np.eye(inputs.shape[1])
    for _ in range(_NEWTON_STEPS):
        predicted = (1 + np.tanh(inputs @ weights.astype(np.float32) / 2)) / 2
        scaled = inputs * np.sqrt(predicted * (1 - predicted))[:, None]
        gradient = (predicted - probabilities).astype(np.float32) @ inputs + penalty @ weights
        weights -= np.linalg.solve(scaled.T @ scaled + penalty, gradient)
    cutoff = np.quantile(inputs[is_entity] @ weights, _MAX_MISS_RATE, method="lower")
    weights[-1] -= min(cutoff - _LOGIT_MARGIN, _MAX_CUTOFF)
    return weights.astype(np.float32)
