"""A real `pix2g serve` on a free loopback port, and small sites for it."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx

from pix2g_kg.mapping.mapper import Mapper
from pix2g_kg.schema.settings import Settings
from pix2g_kg.store.folder import SiteFolder
from tests.mapping.floors import grid

PIX2G = str(Path(sys.executable).with_name("pix2g"))
NO_TOKENS = {"PIX2G_READ_TOKEN": "", "PIX2G_WRITE_TOKEN": ""}


def mapped(db, *observations):
    """By default three rooms of 4 by 4 m from x = 1 and y = 3, over a corridor."""
    with SiteFolder.open(db, write=True) as folder:
        mapper = Mapper(folder, Settings(segmenter="classical"), online=False)
        for observation in observations or [grid()]:
            mapper.observe(observation)
        mapper.flush()
    return db


def until(holds):
    for _ in range(2400):
        if holds():
            return
        time.sleep(0.05)
    raise AssertionError("waited for two minutes")


@contextmanager
def serving(db, *arguments, command="serve", **environment):
    """The one way in which tests and benchmarks start a server. It must end without a traceback."""
    line = [PIX2G, command, *(["--db", db] if db else []), "--port", "0", *map(str, arguments)]
    with (
        tempfile.NamedTemporaryFile("a") as stderr,
        subprocess.Popen(line, stderr=stderr, env=os.environ | NO_TOKENS | environment) as process,
    ):
        said = Path(stderr.name).read_text

        def wait_for(pattern):
            while True:
                has_ended = process.poll() is not None
                if found := re.search(pattern, said()):
                    return found[0]
                assert not has_ended, said()
                time.sleep(0.01)

        try:
            url = wait_for(r"http://127\.0\.0\.1:\d+(?=\n)")
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
                port = http.base_url.port
                yield SimpleNamespace(url=url, port=port, http=http, process=process, wait_for=wait_for, db=db)
        finally:
            process.terminate()
            process.wait()
        assert "Traceback" not in said(), said()
