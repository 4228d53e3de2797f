"""A kernel with the methods of `Shell`, so that one test can run in both."""

import textwrap

import nbprof


class Remote:
    def __init__(self, client, folder):
        self._client = client
        self._saved = folder / "last.nbprof"
        self.run("%reset -f\nimport asyncio, nbprof, sys, threading, time")

    def run(self, cell):
        return self._client.run(cell)

    def refusal(self, cell):
        return self._client.attempt(cell).reply.get("evalue")

    def value(self, expression):
        return self._client.evaluate(expression)

    def profile(self, header, body):
        self.run(f"{header}\n{textwrap.dedent(body).lstrip()}")
        self.run(f"nbprof.last().save({str(self._saved)!r})")
        return nbprof.load(self._saved)
