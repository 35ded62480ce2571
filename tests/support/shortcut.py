"""A way round litellm for the scripted models, since it takes most of the processor time of a call.

The first request of each kind goes through litellm. If it arrived unchanged, later ones of that kind are
posted as they are, by the same HTTP client.
"""

_SENT = ("messages", "tools", "temperature", "max_tokens")
_OPENING = 40
"""Enough of a prompt to tell which stage it is."""

_passed_unchanged = set()


def take_shortcut(monkeypatch, server):
    from skillkeeper.models.hosted.library import litellm

    through_litellm = litellm.completion

    def completion(**arguments):
        given = {name: value for name, value in arguments.items() if value is not None}
        if given.get("api_base") != server.url or not given["model"].startswith("openai/"):
            return through_litellm(**arguments)
        body = {name: given[name] for name in _SENT if name in given}
        body["model"] = given["model"].removeprefix("openai/")
        if (kind := _kind_of(given)) not in _passed_unchanged:
            response = through_litellm(**arguments)
            if body in server.requests:
                _passed_unchanged.add(kind)
            return response
        url = f"{server.url}/chat/completions"
        reply = litellm.client_session.post(url, json=body, timeout=given["timeout"])
        return litellm.ModelResponse(**reply.raise_for_status().json())

    monkeypatch.setattr(litellm, "completion", completion)


def _kind_of(arguments):
    messages = arguments["messages"]
    shapes = tuple((each["role"], type(each.get("content")), *each) for each in messages)
    return arguments["model"], *arguments, str(messages[0]["content"])[:_OPENING], shapes
