"""How our own processes speak on stderr. A program that imports pix2g sets up its own logging."""

import logging


def log_to_stderr() -> None:
    logging.basicConfig(format="pix2g: %(message)s")
    # The driver logs each lost connection in its own terms, and then raises what we report with a remedy.
    logging.getLogger("neo4j").setLevel(logging.CRITICAL)
