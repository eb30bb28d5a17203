"""A real Neo4j from its makers' Maven artefact. By hand: `python -m tests.server.launcher [PORT]`."""

import hashlib
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "pix2g-kg"
LIGHT = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
"""Starts in a fraction of the CPU time, but runs hot code more slowly than a production server."""
SETTINGS = """
server.bolt.enabled=true
server.bolt.listen_address=127.0.0.1:{port}
server.bolt.advertised_address=127.0.0.1:{port}
server.memory.pagecache.size=256m
db.transaction.bookmark_ready_timeout=1s
db.tx_log.preallocate=false
dbms.security.auth_enabled=true
dbms.usage_report.enabled=false
"""


def missing_tools():
    return [tool for tool in ("java", "javac", "mvn") if not shutil.which(tool)]


def class_path():
    """Fetches the server and compiles the launcher, the first time."""
    sources = (HERE / "pom.xml").read_bytes() + (HERE / "Server.java").read_bytes()
    build = CACHE / hashlib.sha256(sources).hexdigest()[:12]
    jars = build / "jars.txt"
    if not ((build / "Server.class").exists() and all(map(os.path.exists, jars.read_text().split(os.pathsep)))):
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath"
        subprocess.run(["mvn", "-q", "-B", "-f", HERE / "pom.xml", goal, f"-Dmdep.outputFile={jars}"], check=True)
        subprocess.run(["javac", "-proc:none", "-cp", jars.read_text(), "-d", build, HERE / "Server.java"], check=True)
    return f"{build}{os.pathsep}{jars.read_text()}"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Neo4jServer:
    """`kill` is kill -9, and `start` after it comes back with the same port, password and data."""

    def __init__(self, home, *, port=None, password=None, java_options=LIGHT):
        self.home = Path(home)
        self.port = port or free_port()
        self.uri = f"bolt://127.0.0.1:{self.port}"
        self.auth = ("neo4j", password or secrets.token_hex(8))
        self.environment = {"NEO4J_USERNAME": self.auth[0], "NEO4J_PASSWORD": self.auth[1]}
        self._java_options = java_options
        self._process = None

    def start(self):
        self.home.mkdir(parents=True, exist_ok=True)
        (self.home / "neo4j.conf").write_text(SETTINGS.format(port=self.port))
        java = ["java", "-Xmx1g", *self._java_options, "-cp", class_path()]
        with (self.home / "errors.txt").open("w") as errors:
            self._process = subprocess.Popen(
                [*java, "Server", self.home, self.auth[1]],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
        if "ready\n" not in self._process.stdout:
            raise RuntimeError(f"Neo4j did not start:\n{(self.home / 'errors.txt').read_text()}")

    def run(self, cypher, **params):
        import neo4j

        with neo4j.GraphDatabase.driver(self.uri, auth=self.auth) as driver, driver.session() as session:
            return session.run(cypher, params).data()

    def kill(self):
        with self._process:
            self._process.kill()

    def restart(self):
        self.kill()
        self.start()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


if __name__ == "__main__":
    port = int(sys.argv[1]) if sys.argv[1:] else 7687
    with (
        tempfile.TemporaryDirectory() as home,
        Neo4jServer(home, port=port, password=os.environ.get("NEO4J_PASSWORD")) as server,
    ):
        print(f"export PIX2G_NEO4J={server.uri} NEO4J_USERNAME=neo4j NEO4J_PASSWORD={server.auth[1]}", flush=True)
        try:
            server._process.wait()
        except KeyboardInterrupt:
            print("Stopped; the data is gone.")
