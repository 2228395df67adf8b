"""The server as the official Python client sees it. `.ci/mcp` runs this."""

import json
import logging
import os
import subprocess
import unittest
from contextlib import AsyncExitStack, asynccontextmanager

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client

TEST_SERVER = os.environ["TEST_SERVER"]
SUPPORT = os.environ["SUPPORT"]
MODES = {"2026-07-28": "auto", "2025-11-25": "legacy"}


class User:
    """Gives one answer to every question."""

    def __init__(self, action, content=None):
        self.answer = types.ElicitResult(action=action, content=content)
        self.questions = []

    async def __call__(self, _context, question):
        self.questions.append(question.message)
        return self.answer


def text(result):
    assert not result.is_error, result
    return result.content[0].text


def code(result):
    assert result.is_error, result
    return json.loads(result.content[0].text)["error"]


class Scenarios:
    revision: str

    @asynccontextmanager
    async def connect(self, user=None, server=None):
        async with AsyncExitStack() as stack:
            stack.enter_context(anyio.fail_after(60))
            server = server or await self.start(stack)
            client = Client(server, mode=MODES[self.revision], elicitation_callback=user)
            await stack.enter_async_context(client)
            self.assertEqual(client.protocol_version, self.revision)
            yield client

    async def test_listing(self):
        async with self.connect() as client:
            self.assertEqual((client.server_info.name, client.server_info.version), ("till", "1.2.3"))
            self.assertEqual(client.instructions, "Count twice.")
            tools = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
            for name, expected in {
                "add": (True, False, True, False),
                "fetch": (True, False, True, True),
                "save": (False, False, True, False),
                "pay": (False, True, False, False),
            }.items():
                it = tools[name]
                hints = (it.read_only_hint, it.destructive_hint, it.idempotent_hint, it.open_world_hint)
                self.assertEqual(hints, expected)

    async def test_results_and_failures(self):
        async with self.connect() as client:
            self.assertEqual(text(await client.call_tool("add", {"a": 2, "b": 3})), "5")
            self.assertEqual(text(await client.call_tool("whoami")), "ann")
            self.assertEqual(text(await client.call_tool("roll", {"input": "2d6"})), "rolled 2d6")
            self.assertEqual(code(await client.call_tool("add", {"a": "2"})), "invalid_arguments")
            self.assertEqual(code(await client.call_tool("fail", {"panics": False})), "internal_error")
            with self.assertRaisesRegex(MCPError, "Did you mean `fetch`"):
                await client.call_tool("fecth")

    async def test_progress_and_attachments(self):
        messages, reported = [], anyio.Event()

        async def on_progress(_progress, _total, message):
            messages.append(message)
            if len(messages) == 2:
                reported.set()

        async with self.connect() as client:
            result = await client.call_tool("report", progress_callback=on_progress)
            await reported.wait()
        self.assertEqual(messages, ["drawing", "printing"])
        kinds = [block.type for block in result.content]
        self.assertEqual(kinds, ["text", "image", "resource", "audio", "resource_link", "text"])

    async def test_each_destructive_call_is_confirmed(self):
        user = User("accept", {"approve": True})
        async with self.connect(user) as client:
            for _ in range(2):
                self.assertEqual(text(await client.call_tool("pay", {"payee": "Bo"})), "paid")
            self.assertEqual(await self.history(client), ["paid Bo 100"] * 2)
        self.assertEqual(user.questions, ['Pay Bo\n\nTool: pay\nArguments: {"payee":"Bo","cents":100}'] * 2)

    async def test_nothing_runs_without_a_yes(self):
        for user, expected in [(User("decline"), "denied"), (User("cancel"), "not_run"), (None, "not_allowed")]:
            async with self.connect(user) as client:
                self.assertEqual(code(await client.call_tool("pay", {"payee": "Bo"})), expected)
                self.assertEqual(await self.history(client), [])

    async def test_cancelling_stops_a_read(self):
        async with self.connect() as client:
            async with anyio.create_task_group() as calls:
                calls.start_soon(client.call_tool, "hang")
                await self.wait_for(client, ["began"])
                calls.cancel_scope.cancel()
            await self.wait_for(client, ["began", "dropped"])

    async def history(self, client):
        return json.loads(text(await client.call_tool("history")))

    async def wait_for(self, client, events):
        while await self.history(client) != events:
            await anyio.sleep(0.01)


class OverStdio(Scenarios):
    async def start(self, _stack):
        return StdioServerParameters(command=TEST_SERVER)

    async def test_the_support_example(self):
        user = User("accept", {"approve": True})
        async with self.connect(user, StdioServerParameters(command=SUPPORT, args=["mcp"])) as client:
            self.assertIn("TCK-1", text(await client.call_tool("get_ticket", {"ticket_id": "TCK-1"})))
            refund = {"invoice_id": "INV-1003", "amount_cents": 4900}
            text(await client.call_tool("refund_invoice", refund))
            # The preview refuses a second refund, so nobody is asked.
            self.assertTrue((await client.call_tool("refund_invoice", refund)).is_error)
        [question] = user.questions
        self.assertIn("Refund $49.00", question)


class OverHttp(Scenarios):
    async def start(self, stack):
        process = stack.enter_context(subprocess.Popen([TEST_SERVER, "http"], stdout=subprocess.PIPE, text=True))
        stack.callback(process.kill)
        http = httpx2.AsyncClient(headers={"authorization": "Bearer ann"}, timeout=60, trust_env=False)
        await stack.enter_async_context(http)
        return streamable_http_client(process.stdout.readline().strip(), http_client=http)


class NewestOverStdio(OverStdio, unittest.IsolatedAsyncioTestCase):
    revision = "2026-07-28"


class NewestOverHttp(OverHttp, unittest.IsolatedAsyncioTestCase):
    revision = "2026-07-28"


class PreviousOverStdio(OverStdio, unittest.IsolatedAsyncioTestCase):
    revision = "2025-11-25"


class PreviousOverHttp(OverHttp, unittest.IsolatedAsyncioTestCase):
    revision = "2025-11-25"


if __name__ == "__main__":
    # unittest turns on asyncio's debug mode, which warns of every slow step.
    logging.getLogger("asyncio").setLevel(logging.ERROR)
    unittest.main()
