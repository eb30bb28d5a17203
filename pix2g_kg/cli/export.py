"""pix2g export"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from pix2g_kg.cli.options import Db, Neo4j, SiteId
from pix2g_kg.queries.answers import ROBOT_WIDTH


def export(
    file: Annotated[Path, typer.Argument(help="The extension picks the format.")],
    schema: Annotated[str, typer.Option(help="IFC4 or IFC2X3.")] = "IFC4",
    measurements: Annotated[
        bool, typer.Option("--measurements", help="Show the measured map in a floor plan.")
    ] = False,
    robot: Annotated[
        str | None,
        typer.Option(help="Whose map frame Nav2 or Open-RMF gets."),
    ] = None,
    min_width: Annotated[float, typer.Option(metavar="M", help="Lanes are clear for a robot this wide.")] = ROBOT_WIDTH,
    db: Db = None,
    neo4j: Neo4j = None,
    site: SiteId = None,
) -> None:
    """Write the graph as IFC, RDF, JSON, a floor plan, a map for Nav2 or Open-RMF, or a point cloud.

    \b
    .ifc .ifczip         BIM model
    .ttl .jsonld         RDF
    .json .geojson       nested JSON, GeoJSON
    .svg .png .dxf       floor plan
    .csv                 room schedule
    .yaml                Nav2 map and keep-out mask
    .graph.geojson       Nav2 route graph
    .building.yaml       Open-RMF building map
    .ply .pcd .las .laz  point cloud coloured by room
    .mcap                bag for RViz and Foxglove
    .dsg.json            spark_dsg scene graph
    """
    from pix2g_kg.exporters.formats import export_from
    from pix2g_kg.queries.reader import Reader

    with Reader(db, neo4j, site) as reader:
        for path in export_from(
            reader, file, schema=schema, measurements=measurements, robot=robot, min_width=min_width
        ):
            typer.echo(path)
