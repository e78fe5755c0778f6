"""Run `train` or `distill` for some steps, and print its words a second, start-up seconds and peak megabytes.

python -P benchmarks/train_steps.py train|distill FILE STEP_COUNT

It uses only the public API, so PYTHONPATH can select another release. Times are processor time.
"""

import json
import resource
import sys
import tempfile
import time
from contextlib import redirect_stdout, suppress
from itertools import islice
from unittest.mock import patch

from spacy.training import loop

from spacy_bilstm_crf.training import train
from spacy_bilstm_crf.training.distillation import distill

_WARMUP_STEP_COUNT = 5


def measure_steps(command: str, path: str, step_count: int) -> list[float]:
    """Return the three figures for `command` on `path`. Start-up ends when the first update begins."""
    generate_steps, measurements = loop.train_while_improving, []

    def time_steps(nlp, optimizer, batches, evaluate, **settings):
        next(batches)  # This reads the corpus.
        startup_seconds = time.process_time()
        steps = generate_steps(nlp, optimizer, batches, lambda: (0.0, {}), **settings)
        *_, (_, first_info, _) = islice(steps, _WARMUP_STEP_COUNT)
        start = time.process_time()
        *_, (_, last_info, _) = islice(steps, step_count)
        word_rate = (last_info["words"] - first_info["words"]) / (time.process_time() - start)
        measurements.extend([word_rate, startup_seconds, resource.getrusage(0).ru_maxrss / 1024])
        raise KeyboardInterrupt

    with (
        tempfile.TemporaryDirectory() as directory,
        patch.object(loop, "train_while_improving", time_steps),
        redirect_stdout(sys.stderr),
        suppress(KeyboardInterrupt),
    ):
        if command == "train":
            train(path, directory, base="none", gpu="-1")
        else:
            distill("spacy_bilstm_crf", [path], directory, gpu="-1")
    return measurements


if __name__ == "__main__":
    print(json.dumps(measure_steps(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
