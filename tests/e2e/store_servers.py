"""A bucket and a Hugging Face Hub on loopback, with two keys to each page of a listing."""

import json
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit
from xml.sax.saxutils import escape

from web_server import WebServer


def refuse(handler, status, code, **headers):
    handler.answer(status, f"<Error><Code>{code}</Code></Error>".encode(), **headers)
    return True


class Bucket(WebServer):
    """It is named "data", in the path or in the host."""

    def __init__(self, objects):
        super().__init__(
            {f"{root}/{key}": body for key, body in objects.items() for root in ("", "/data")}
        )
        self.keys, self.fault = sorted(objects), self.list

    def list(self, handler, _):
        query = dict(parse_qsl(urlsplit(handler.path).query))
        if query.get("list-type") != "2":
            return False
        prefix, after = query.get("prefix", ""), query.get("continuation-token", "")
        keys = [key for key in self.keys if key.startswith(prefix) and key > after]
        if "delimiter" in query:
            keys = [key for key in keys if "/" not in key[len(prefix) :]]
        entry = "<Contents><Key>{}</Key><Size>{}</Size></Contents>"
        body = "".join(entry.format(escape(key), len(self.files["/" + key])) for key in keys[:2])
        if keys[2:]:
            body += "<IsTruncated>true</IsTruncated>"
            body += f"<NextContinuationToken>{escape(keys[1])}</NextContinuationToken>"
        handler.answer(200, f"<ListBucketResult>{body}</ListBucketResult>".encode())
        return True


class Hub(WebServer):
    """It has the dataset me/data, which was me/old, and sends readers on to `storage`."""

    def __init__(self, objects, storage, revision="main"):
        super().__init__()
        self.objects, self.storage, self.fault = objects, storage, self.route
        self.revision, self.signature = quote(revision, safe=""), "s3cr3t-1"
        storage.files |= {f"/{key}": body for key, body in objects.items()}

    def route(self, handler, _):
        url = urlsplit(handler.path)
        tree = f"/api/datasets/me/data/tree/{self.revision}"
        files = f"/datasets/me/data/resolve/{self.revision}/"
        if "/me/old/" in url.path:
            handler.answer(307, Location=handler.path.replace("/me/old/", "/me/data/"))
        elif url.path.startswith(files):
            target = f"{self.storage.url}/{url.path.removeprefix(files)}?sig={self.signature}"
            handler.answer(302, b"Found", Location=target)
        elif url.path.startswith(tree):
            self.list(handler, url, unquote(url.path.removeprefix(tree))[1:])
        else:
            handler.answer(401, **{"X-Error-Code": "RepoNotFound"})
        return True

    def list(self, handler, url, folder):
        query, start = dict(parse_qsl(url.query)), folder and folder + "/"
        keys = sorted(key for key in self.objects if key.startswith(start))
        if not keys:
            handler.answer(404, **{"X-Error-Code": "EntryNotFound"})
            return
        if query["recursive"].lower() != "true":
            keys = [key for key in keys if "/" not in key[len(start) :]]
        entries = [{"type": "directory", "path": start + "a.jpg", "size": 0, "oid": ""}] + [
            {"type": "file", "path": key, "size": len(self.objects[key]), "oid": ""} for key in keys
        ]
        first = int(query.get("cursor", 0))
        link = f'<{self.url}{url.path}?{urlencode(query | {"cursor": first + 2})}>; rel="next"'
        headers = {"Link": link} if entries[first + 2 :] else {}
        handler.answer(200, json.dumps(entries[first : first + 2]).encode(), **headers)
