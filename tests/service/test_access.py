import pytest
from starlette.datastructures import Headers

from pix2g_kg.schema.errors import InputError
from pix2g_kg.service.access import Access
from pix2g_kg.service.catalogue import catalogue
from tests.service.rig import mapped, serving

READS = "/v1/schema", "/v1/changes", "/v1/export?name=a.csv", "/v1/scene", "/v1/trails", "/metrics", "/openapi.json"
WRITES = "/v1/observations", "/mcp/write", *(f"/v1/{name}" for name, each in catalogue().items() if each.writes)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_reading_and_writing_need_their_own_tokens(tmp_path):
    with serving(mapped(tmp_path / "site"), PIX2G_READ_TOKEN="reader", PIX2G_WRITE_TOKEN="writer") as server:
        http = server.http
        assert {http.get(path, headers=given).status_code for path in READS for given in ({}, bearer("x"))} == {401}
        assert {http.post(path).status_code for path in (*WRITES, "/mcp", "/v1/query")} == {401}
        assert {http.post(path, headers=bearer("reader")).status_code for path in WRITES} == {403}
        assert {http.get("/v1/schema", headers=bearer(token)).status_code for token in ("reader", "writer")} == {200}
        uid = http.post("/v1/locate", json={"point": [3, 5]}, headers=bearer("reader")).json()["room"]["uid"]
        for path in ("/v1/rename/", "/v1//rename", "/v1/rename%0A", "/v1/%72ename"):
            reply = http.post(path, json={"uid": uid, "name": "No"}, headers=bearer("reader"), follow_redirects=True)
            assert reply.status_code in (403, 404)
        assert http.post("/v1/rename", json={"uid": uid, "name": "Yes"}, headers=bearer("writer")).json() == {"id": 1}
        assert {http.get(path).status_code for path in ("/healthz", "/", "/page/main.js")} == {200}


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example", "Origin": "http://rebound.example", "Sec-Fetch-Site": "same-origin"},
        {"Host": "localhost.rebound.example:8765"},
    ],
)
def test_another_origin_can_neither_read_nor_write(correctable, headers):
    replies = [correctable.http.get(path, headers=headers) for path in READS]
    replies += [correctable.http.post(path, headers=headers) for path in (*WRITES, "/mcp", "/v1/query")]
    assert {reply.status_code for reply in replies} == {403}
    assert not any("access-control-allow-origin" in reply.headers for reply in replies)


@pytest.mark.parametrize("host", ["localhost:8765", "127.0.0.1", "[::1]:8765"])
def test_every_name_of_loopback_is_served(host):
    assert Access().refusal(Headers({"host": host, "origin": f"http://{host}"}), "write") is None


def test_another_address_needs_tokens_that_differ(monkeypatch):
    monkeypatch.delenv("PIX2G_READ_TOKEN", raising=False)
    monkeypatch.delenv("PIX2G_WRITE_TOKEN", raising=False)
    for host in ("0.0.0.0", "", "::", "robot.example"):
        with pytest.raises(InputError, match="needs tokens"):
            Access.from_environment(host)
    monkeypatch.setenv("PIX2G_WRITE_TOKEN", "secret")
    assert Access.from_environment("0.0.0.0").refusal(Headers({"host": "localhost"}), "read")[0] == 401
    assert "secret" not in repr(Access.from_environment("0.0.0.0"))
    monkeypatch.setenv("PIX2G_READ_TOKEN", "secret")
    with pytest.raises(InputError, match="Make them differ"):
        Access.from_environment("0.0.0.0")


def test_a_read_token_alone_lets_nobody_write():
    for given in ({}, bearer("reader"), bearer("")):
        assert Access(read_token="reader").refusal(Headers({"host": "localhost", **given}), "write")
