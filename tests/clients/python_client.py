"""Have the official Python client use winze, in both protocol versions and over both transports.

Usage: python_client.py WINZE
"""

import asyncio
import sys
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.client.oauth import BearerAuth
from mcp.types import TextContent, TextResourceContents

from project import indexed_project, serving

VERSIONS = {"auto": "2026-07-28", "legacy": "2025-11-25"}


async def call(client: Client, tool: str, shown: str, **arguments: Any) -> Any:
    """The structured form of a reply whose text form holds `shown`."""
    result = await client.call_tool(tool, arguments)
    [text] = result.content
    assert not result.is_error and isinstance(text, TextContent) and shown in text.text, result
    return result.structured_content


async def check(client: Client, version: str) -> None:
    async with asyncio.timeout(60), client:
        assert client.protocol_version == version, client.protocol_version
        assert client.instructions
        tools = [tool.name for tool in (await client.list_tools()).tools]
        assert tools == ["search_code", "read_code", "list_repos"], tools

        while (await call(client, "list_repos", "app"))["repos"][0]["state"] != "ready":
            await asyncio.sleep(0.1)
        listed = await call(client, "list_repos", "app: ready")
        assert listed["repos"][0]["files"] == 1, listed
        found = await call(client, "search_code", "1: def greet(name):", query="greet")
        assert found["results"][0]["path"] == "greet.py", found
        read = await call(client, "read_code", "def greet", path="greet.py", end_line=1)
        assert read["text"] == "1: def greet(name):", read
        assert (await client.call_tool("search_code", {"query": "x", "unknown": 1})).is_error

        [contents] = (await client.read_resource("winze://app/greet.py")).contents
        assert isinstance(contents, TextResourceContents) and "hello" in contents.text, contents
        assert (await client.get_prompt("investigate", {"question": "Who is greeted?"})).messages


async def main(winze: str) -> None:
    with indexed_project(winze) as project, serving(project) as port:
        program, *arguments = project.command
        stdio = StdioServerParameters(command=program, args=[*arguments, "mcp"])
        url, auth = f"http://127.0.0.1:{port}/mcp", BearerAuth(project.token)
        for mode, version in VERSIONS.items():
            await check(Client(stdio, mode=mode), version)
            print(f"ok  {version} over stdio")
            await check(Client(url, mode=mode, auth=auth), version)
            print(f"ok  {version} over HTTP")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    asyncio.run(main(sys.argv[1]))
