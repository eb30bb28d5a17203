import base64
import json
import os
import re

import anyio
import jsonschema
import pytest
from mcp import Client, MCPError, StdioServerParameters

from pix2g_kg.service import client
from pix2g_kg.service.catalogue import catalogue
from pix2g_kg.service.operations import ROWS_FOR_A_MODEL
from tests.service.rig import PIX2G, mapped

READING = {name for name, operation in catalogue().items() if not operation.writes}


def stdio(db, *options):
    return Client(StdioServerParameters(command=PIX2G, args=["mcp", "--db", str(db), *options], env=dict(os.environ)))


async def names_of(session):
    return {tool.name for tool in (await session.list_tools()).tools}


def test_a_model_explores_plans_and_repairs_its_query_over_stdio(furnished):
    async def talk():
        async with stdio(furnished.db) as session:
            assert await names_of(session) == READING
            assert "room:4 kitchen" in (await session.call_tool("outline", {})).content[0].text
            found = await session.call_tool("find", {"what": "mug", "near": "robot:1", "limit": 1})
            assert found.structured_content["matches"][0]["name"] in found.content[0].text
            steps = [f"go to {found.structured_content['matches'][0]['uid']}", "inspect mug"]
            assert (await session.call_tool("check_plan", {"steps": steps})).structured_content["possible"]
            for name, arguments, words in (
                ("query", {"cypher": "MATCH (r:Room) RETURN r.aera"}, "Did you mean 'area'"),
                ("route", {"start": "room:2"}, "goal: Field required"),
            ):
                failed = await session.call_tool(name, arguments)
                assert failed.is_error
                assert words in failed.content[0].text
            image, caption = (await session.call_tool("picture", {"uid": "room:2"})).content
            assert (image.mime_type, base64.b64decode(image.data)[1:4]) == ("image/png", b"PNG")
            assert "Room 2" in caption.text
            assert "WINDOW_OF: Window->Room" in (await session.call_tool("schema", {})).content[0].text
            tour = await session.call_tool("tour", {"start": "robot:1", "stops": ["room:4", "room:2"]})
            assert tour.content[0].text.splitlines()[1].startswith("room:2 'Room 2': ")
            assert "'Room 2': new" in (await session.call_tool("changes", {"since": "2h"})).content[0].text
            many = (await session.call_tool("query", {"cypher": "MATCH (a), (b) RETURN 1 AS n"})).structured_content
            assert (len(many["rows"]), many["truncated"]) == (ROWS_FOR_A_MODEL, True)
            (query,) = (tool for tool in (await session.list_tools()).tools if tool.name == "query")
            assert query.input_schema["properties"]["limit"]["default"] == ROWS_FOR_A_MODEL

    anyio.run(talk)


def test_lists_and_objects_may_come_as_json_text_and_other_text_stays_text(furnished):
    async def talk():
        async with stdio(furnished.db) as session:

            async def answer(name, **arguments):
                result = await session.call_tool(name, arguments)
                assert not result.is_error, result.content
                return result.structured_content

            echoed = await answer("query", cypher="RETURN $a AS a", params='{"a": "[1]"}')
            assert echoed["rows"] == [{"a": "[1]"}]
            assert (await answer("check_plan", steps='["go to room:2"]', start="room:1"))["possible"]
            assert await answer("locate", point="[2, 2.5, 0]") == await answer("locate", point=[2, 2.5, 0])
            assert await answer("find", what="cup", near="", limit=None, view="") == await answer("find", what="cup")
            assert "steps: Input should" in (await session.call_tool("check_plan", {"steps": "[go"})).content[0].text

    anyio.run(talk)


def test_two_clients_get_current_answers_while_the_site_is_written(correctable):
    async def name_seen_by(session, **view):
        return (await session.call_tool("locate", {"point": [3, 5], **view})).structured_content["room"]["name"]

    async def talk():
        async with stdio(correctable.db) as first, Client(f"{correctable.url}/mcp") as second:
            before, view = await name_seen_by(first), (await first.call_tool("freeze", {})).structured_content["view"]
            with client.Client(correctable.url) as operator:
                operator.rename(operator.locate([3, 5])["room"]["uid"], "Lab")
            assert [await name_seen_by(each) for each in (first, second)] == ["Lab", "Lab"]
            assert [await name_seen_by(each, view=view) for each in (first, second)] == [before, before]

    anyio.run(talk)


def test_corrections_are_offered_only_at_the_writing_address(correctable):
    async def talk():
        async with Client(f"{correctable.url}/mcp", mode="legacy") as reader:
            assert await names_of(reader) == READING
            uid = (await reader.call_tool("locate", {"point": [3, 5]})).structured_content["room"]["uid"]
            with pytest.raises(MCPError, match="no tool 'mark_no_go'") as refusal:
                await reader.call_tool("mark_no_go", {"uid": uid})
            assert refusal.value.code == -32602
        async with Client(f"{correctable.url}/mcp/write") as writer:
            assert await names_of(writer) == set(catalogue())
            assert (await writer.call_tool("mark_no_go", {"uid": uid})).structured_content["id"]

    anyio.run(talk)


def test_stdio_offers_corrections_if_asked_to(tmp_path, monkeypatch):
    mapped(tmp_path / "site")
    monkeypatch.setenv("HOME", str(tmp_path))

    async def talk():
        async with stdio("~/site", "--write") as session:
            uid = (await session.call_tool("locate", {"point": [3, 5]})).structured_content["room"]["uid"]
            await session.call_tool("rename", {"uid": uid, "name": "Lab"})
            assert "'Lab'" in (await session.call_tool("outline", {})).content[0].text

    anyio.run(talk)


def test_function_schemas_are_valid_and_describe_every_argument(furnished):
    tools = [tool["function"] for tool in furnished.http.get("/v1/tools?writes=true").json()]
    assert [tool["name"] for tool in tools] == list(catalogue())
    for tool in tools:
        jsonschema.Draft202012Validator.check_schema(tool["parameters"])
        assert tool["description"]
        assert "$ref" not in json.dumps(tool)
        assert not re.search(r': "?null', json.dumps(tool))
        assert all(argument["description"] for argument in tool["parameters"]["properties"].values())
