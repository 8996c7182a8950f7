"""Puts a sample of old crawl state in place. Each is its release's own: never write one anew.

Those of format 2 were made with ROUTES_2 and HTMLQ_MAX_DEPTH=2, by OldCheck and by Old2 with
deny="denied". Only the folder of their feed was changed, to /project.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

SAMPLES = Path(__file__).with_name("samples")


def restore_folder(name, folder):
    """Gives the JOBDIR. The sample's feed is in `folder` beside it."""
    name = "format-1-with-failures" if name == "format-1" else name
    (state := folder / "state").mkdir()
    script = (SAMPLES / f"{name}.sql").read_text().replace("/project", str(folder))
    with closing(sqlite3.connect(state / "htmlq.sqlite3")) as database:
        database.executescript(script)
    _restore_feed(name, folder)
    return state


def restore_redis(name, folder, client):
    """Gives the crawl's name."""
    client.flushall()
    for key, dump in json.loads((SAMPLES / f"{name}-redis.json").read_text()).items():
        client.restore(key, 0, bytes.fromhex(dump))
        if key.endswith(":files"):
            for field, note in client.hgetall(key).items():
                client.hset(key, field, note.replace(b"/project", bytes(folder)))
    _restore_feed(f"{name}-redis", folder)
    return key.split(":")[1]


def _restore_feed(name, folder):
    if (feed := SAMPLES / f"{name}-feed.jsonl").exists():
        (folder / "items.jsonl").write_bytes(feed.read_bytes())
