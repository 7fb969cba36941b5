"""The headers with which a browser saves a file, and never shows it as a page."""

from urllib.parse import quote

from atende_server.edge.call import Call


async def send_as_download(call: Call, filename: str) -> None:
    name = quote(filename)
    headers = {
        "content-disposition": f"attachment; filename=\"{name}\"; filename*=UTF-8''{name}",
        "cache-control": "no-store",
        "x-content-type-options": "nosniff",
        "content-security-policy": "default-src 'none'; sandbox",
    }
    await call.context.send_initial_metadata(tuple(headers.items()))
