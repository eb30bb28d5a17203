"""Prometheus metrics: requests by route, the graph's size, and how the mapper keeps up."""

from __future__ import annotations

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pix2g_kg.schema.model import LABELS
from pix2g_kg.service.operations import Operations


class _SiteCollector(Collector):
    def __init__(self, operations: Operations) -> None:
        self._operations = operations

    def collect(self) -> Iterator[Metric]:
        status = self._operations.status()
        yield GaugeMetricFamily("pix2g_last_delta", "Number of the last delta", status["last_delta"])
        nodes = GaugeMetricFamily("pix2g_nodes", "Nodes in the graph", labels=["label"])
        graph = self._operations.reader.graph() if status["site"] else None
        for label in LABELS:
            nodes.add_metric([label], len(graph.labelled(label)) if graph else 0)
        yield nodes
        if mapping := status["mapping"]:
            yield GaugeMetricFamily("pix2g_lag_seconds", "How long the latest observation waited", mapping["lag"])
            yield GaugeMetricFamily("pix2g_queued", "Observations that wait for the mapper", mapping["queued"])
            held = sum(visit["held"] for visit in mapping["visits"])
            yield GaugeMetricFamily("pix2g_held", "Observations that wait for their place in the site", held)
            for name, counts in ("received", mapping["received"]), ("skipped", mapping["skipped"]):
                counter = CounterMetricFamily(f"pix2g_observations_{name}", f"Observations {name}", labels=["kind"])
                for kind in dict.fromkeys(("scans", "frames", *counts)):
                    counter.add_metric([kind], counts.get(kind, 0))
                yield counter
            if mapping["neo4j_delta"] is not None:
                yield GaugeMetricFamily("pix2g_neo4j_delta", "The last delta that Neo4j has", mapping["neo4j_delta"])


def registry_of(operations: Operations) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_SiteCollector(operations))
    ProcessCollector(registry=registry)
    if mapper := operations.mapper:
        ProcessCollector("pix2g_mapper", lambda: mapper.process.pid, registry=registry)
    return registry


class Stopwatch:
    """ASGI middleware. It labels by route and not by path, so that clients cannot make the series grow."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "pix2g_request_seconds",
            "Time until the reply starts",
            ["route", "status"],
            buckets=(0.002, 0.005, 0.02, 0.1, 0.5, 2, 10),
            registry=registry,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = time.perf_counter()

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "other")
                self._seconds.labels(route, message["status"]).observe(time.perf_counter() - start)
            await send(message)

        await self._app(scope, receive, timed)
