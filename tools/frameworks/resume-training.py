"""Has the real Keras go on from files that thaw trained and wrote, against an unbroken Keras run.

Usage, with thaw installed: python tools/frameworks/resume-training.py [PATTERN]
"""

import json
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "fixtures"))
from keras_optimizers import ARCHIVE, api_of, train  # noqa: E402

# Keras itself cannot resume these: it forgets a state, ends a fit on the averages, or fails.
BROKEN_BY_KERAS = "^(2-9-Nadam|2-legacy[.]keras|[23]-14-SGD|3-18-Adam|3-Adam[.]h5)"
# A file, and the optimizer and settings that take the place of its own, along with a Huber loss.
REPLACED: list[tuple[str, str, dict[str, Any]]] = [
    ("3-uncompiled.keras", "Adam", {}), ("3-4-Adam.keras", "Muon", {"ns_steps": 3}),
    ("3-0-SGD.keras", "RMSprop", {"centered": True}), ("3-scaled.keras", "Adagrad", {}),
    ("2-uncompiled.h5", "SGD", {"momentum": 0.5}), ("2-4-Adam.h5", "Lion", {}),
    ("2-1-SGD.keras", "Adafactor", {}), ("2-3-RMSprop.keras", "Adadelta", {}),
    ("2-legacy-4-Adam.h5", "AdamW", {"clipnorm": 0.1})]

THAW = """
library(thaw)
keras <- jsonlite::read_json("answers.json", simplifyVector = TRUE)
for (job in jsonlite::read_json("jobs.json")) {
  data <- list(read_model(job$file), keras$tokens, keras$targets, batch_size = 2, shuffle = FALSE)
  write_model(do.call(fit, c(data, job$arguments)), job$written)
}
"""


def unbroken_run(file: Path, name: str, settings: dict[str, Any]) -> list[float]:
    api = api_of(file)
    model = api.models.load_model(file, compile=False)
    model.compile(getattr(api.optimizers, name)(0.02, **settings), "huber")
    return train(model, 2)["weights"]


def main(pattern: str = "") -> int:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        with tarfile.open(ARCHIVE) as archive:
            archive.extractall(folder, filter="data")
        cases = json.loads((folder / "answers.json").read_text())["cases"]
        jobs = [{"file": file, "arguments": {}, "wanted": case["weights"]}
                for file, case in cases.items()
                if re.search(pattern, file) and not re.search(BROKEN_BY_KERAS, file)]
        jobs += [{"file": file, "wanted": unbroken_run(folder / file, name, settings),
                  "arguments": {"optimizer": name, "learning_rate": 0.02, "loss": "huber",
                                **settings}}
                 for file, name, settings in REPLACED if re.search(pattern, file)]
        for i, job in enumerate(jobs):
            job["written"] = f"{job['file'][0]}-written-{i}{Path(job['file']).suffix}"
        (folder / "jobs.json").write_text(json.dumps(jobs))
        subprocess.run(["Rscript", "-e", THAW], cwd=folder, check=True)
        gaps = []
        for job in jobs:
            written = folder / job["written"]
            weights = train(api_of(written).models.load_model(written), 1)["weights"]
            gaps.append(np.abs(np.subtract(weights, job["wanted"])).max())
            print(f"{job['file']:34} {job['arguments'].get('optimizer', ''):10} {gaps[-1]:.1e}")
    return int(not np.max(gaps) < 2e-5)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
