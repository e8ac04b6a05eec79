"""forward.py PORT SOCKET: passes loopback connections to a Unix socket, for the routes that the port refuses."""

import asyncio
import contextlib
import sys


async def copy(source, sink):
    with contextlib.suppress(ConnectionError), contextlib.closing(sink):
        while data := await source.read(65536):
            sink.write(data)
            await sink.drain()


async def forward(from_client, to_client):
    from_daemon, to_daemon = await asyncio.open_unix_connection(sys.argv[2])
    await asyncio.gather(copy(from_client, to_daemon), copy(from_daemon, to_client))


async def main():
    server = await asyncio.start_server(forward, "127.0.0.1", int(sys.argv[1]))
    await server.serve_forever()


asyncio.run(main())
