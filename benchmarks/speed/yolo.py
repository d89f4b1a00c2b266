"""Times Ultralytics' nano segmenter on both images of each pair that standard input names.

Ultralytics is under the AGPL, so this runs in its own environment, without our code.
Built from its YAML, the model finds nobody, which spares it the masks.
"""

import json
import os
import sys
import tempfile
import time

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as settings:
        # Offline, it sends no usage events.
        os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_CONFIG_DIR=settings)
        answers, sys.stdout = sys.stdout, sys.stderr
        import torch
        from ultralytics import YOLO

        model = YOLO("yolo26n-seg.yaml")
        for paths in map(json.loads, sys.stdin):
            torch.set_num_threads(os.process_cpu_count())  # it would leave one core idle
            start = time.perf_counter()
            for path in paths:
                model.predict(path, device="cpu", verbose=False)
            print(1000 * (time.perf_counter() - start), file=answers, flush=True)
