"""A hosted backend on the loopback provider, for each way of reaching one."""

import pytest

from skillkeeper.config import ModelSpec
from skillkeeper.models.catalogue import _openrouter_list
from skillkeeper.models.chat import Request
from skillkeeper.models.hosted import HostedBackend
from support.providers import ProviderServer

CHAT, OPENROUTER, OLLAMA = "openai/scripted", "openrouter/maker/model", "ollama/scripted"
ANTHROPIC, RESPONSES = "anthropic/claude-sonnet-5", "openai/responses/gpt-6.1-terra"
GEMINI = "gemini/gemini-3.8-flash"
HELLO = ({"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello."})
TOOLS = (
    {"type": "function", "function": {"name": "shell", "parameters": {"type": "object", "properties": {}}}},
)


class Provider(ProviderServer):
    def spec(self, name=CHAT, **settings):
        return ModelSpec(name=name, api_base=self.site, **settings)

    def backend(self, name=CHAT, **settings):
        return HostedBackend(self.spec(name, **settings))

    def answer(self, reply, name=CHAT, **settings):
        self.script = lambda request: reply
        return self.backend(name, **settings).complete(Request(HELLO, 8192))


@pytest.fixture(scope="module")
def running_provider():
    yield (running := Provider())
    running.close()


@pytest.fixture
def provider(running_provider):
    running_provider.reset()
    _openrouter_list.cache_clear()
    return running_provider
