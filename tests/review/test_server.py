import json

import pytest
from fastapi.testclient import TestClient

from cosegnet.review.server import build_app
from tests.review.conftest import DiscOutliner

CLICK = {"kind": "outline", "view": "thermal", "clicks": [[12, 12, True]]}


@pytest.fixture
def client(session):
    app = build_app(session, DiscOutliner(), "secret")
    return TestClient(app, base_url="http://127.0.0.1:8000/secret/api/")


def test_the_page_gets_frames_pictures_and_its_edit_back(client, session):
    run = client.get("run").json()
    assert len(run["frames"]) == len(session.states) and run["views"] == ["color", "thermal"]
    assert client.get("frames/3/color.jpg").content.startswith(b"\xff\xd8")
    before = client.get("frames/3").json()
    answer = client.post("frames/3/edits", json=CLICK).json()
    assert len(answer["frame"]["people"]) == len(before["people"]) + 1
    assert answer["frame"]["people"][-1]["views"]["thermal"]["box"] == [2, 2, 21, 21]
    assert client.get("frames/3").json() == answer["frame"]
    assert client.get("states").json()[2:5] == ["new", "edited", "new"]


@pytest.mark.parametrize(
    ("address", "headers"),
    [
        ("/", {}),
        ("/api/run", {}),
        ("/secreT/api/frames/0/color.jpg", {}),
        ("/secret/api/run", {"Host": "example.test:8000"}),
        ("/secret/api/run", {"Host": "127.0.0.1.example.test"}),
        ("/secret/api/run", {"Origin": "http://example.test"}),
        ("/secret/api/run", {"Origin": "http://127.0.0.1:9000"}),
        ("/secret/api/run", {"Origin": "null"}),
    ],
)
def test_other_tokens_hosts_and_origins_are_refused(client, address, headers):
    assert client.get(f"http://127.0.0.1:8000{address}", headers=headers).status_code == 403


def test_a_tunnel_may_use_another_port(client):
    headers = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    answer = client.post("frames/0/edits", json=CLICK, headers=headers)
    assert answer.status_code == 200
    assert answer.headers["content-security-policy"].startswith("default-src 'self'")


@pytest.mark.parametrize(
    "address", ["frames/-1", "frames/999/color.jpg", "%2e%2e/%2e%2e/server.py"]
)
def test_nothing_but_the_runs_frames_is_served(client, address):
    assert client.get(address).status_code == 404


def test_a_bad_or_huge_edit_changes_nothing(client, folder):
    assert client.post("frames/0/edits", json=CLICK | {"view": "depth"}).status_code == 422
    assert client.post("frames/0/edits", content=json.dumps(CLICK) + " " * 2**20).status_code == 413
    assert not (folder / "corrections").exists()


def test_a_failed_save_is_reported_and_not_shown(client, folder):
    (folder / "corrections").write_text("in the way")
    before, answer = client.get("frames/0").json(), client.post("frames/0/edits", json=CLICK)
    assert answer.status_code == 500 and "corrections" in answer.json()["detail"]
    assert client.get("frames/0").json() == before


def test_a_tab_cannot_accept_what_it_has_not_seen(client):
    seen = client.get("frames/0").json()["revision"]
    client.post("frames/0/edits", json=CLICK)
    answer = client.post("frames/0/edits", json={"kind": "accept", "revision": seen})
    assert answer.status_code == 409 and client.get("frames/0").json()["state"] == "edited"
