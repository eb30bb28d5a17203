"""The pix2g command."""

import gc
import os

# Our matrices are small, so the threads that OpenBLAS starts as NumPy loads would only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# By default, Python looks for cycles after every 700 new objects, which takes a tenth of a short command.
gc.set_threshold(50_000)
