"""The seal: a digest of each baseline image, as the current revision drew it.

`make seal` writes it. From then on, a sealed image can change only together with the
drawing revision, so users' baselines are never held to pixels that rlgg has changed.
"""

import hashlib
import json
import sys
from pathlib import Path

from rlgg.testing.baseline import REVISION

BASELINES = Path(__file__).parents[1] / "baseline_images"
SEAL = BASELINES / "seal.json"
ADVICE = "Raise REVISION in rlgg/testing/baseline.py and run `make baselines`."


def current(folder=BASELINES):
    images = {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes())
        for path in sorted(folder.rglob("*.png"))
    }
    digests = {name: digest.hexdigest()[:16] for name, digest in images.items()}
    return {"revision": REVISION, "images": digests}


def broken(seal, now):
    """The images that have changed while the revision has not."""
    if seal["revision"] < now["revision"]:
        return []
    images = now["images"].items()
    return [name for name, new in images if seal["images"].get(name, new) != new]


if __name__ == "__main__":
    now = current()
    if SEAL.exists() and (changed := broken(json.loads(SEAL.read_text()), now)):
        sys.exit(f"These images have changed: {', '.join(changed)}. {ADVICE}")
    SEAL.write_text(json.dumps(now, indent=1) + "\n")
